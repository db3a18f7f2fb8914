"""The bridge's and the binder's parts, on an API server whose priority and fairness throttles them.

The tests with whole processes are in test_cluster.py. Here the pauses are noted, and not waited out.
"""

import asyncio
import json
import time
from contextlib import aclosing, asynccontextmanager
from types import SimpleNamespace

import msgspec
import pytest
from aiohttp import web

from streams.demo.processes import LOOPBACK, free_ports
from streams.kafka.topics import Topics
from streams.kube import watching
from streams.kube.api import ApiError, ApiServer, read_status
from streams.kube.backoff import Backoff
from streams.kube.binder.dispatcher import Dispatcher, Tools
from streams.kube.binder.events import EventWriter
from streams.kube.binder.metrics import BinderMetrics
from streams.kube.binder.node_check import NodeCheck
from streams.kube.binder.nodes import Nodes
from streams.kube.binder.orders import Order
from streams.kube.binder.pacing import Pacing
from streams.kube.binder.pods import Pods
from streams.kube.binder.records import Decision, Eviction
from streams.kube.service import Service, Settings
from streams.kube.watching import Relist, Watch, Watcher, pages
from streams.model.records import PodReference
from tests.kube.fixtures import rbac_control_plane
from tests.kube.installation import Installation, node, path, pod
from tests.kube.throttle import Throttle

MANY = 10  # more than the tries after which any other error is final
NODES = "/api/v1/nodes"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with rbac_control_plane(tmp_path_factory) as plane, Installation(plane, None, "") as site:
        site.create(*(node(f"n{index}", "all") for index in range(5)))
        yield site


@pytest.fixture
def pauses(monkeypatch):
    """`seconds` has each Retry-After. `after_many` is called in each pause from the MANYth on."""
    pauses = SimpleNamespace(seconds=[], after_many=lambda: None)

    async def wait(_, retry_after_seconds=0):
        pauses.seconds.append(retry_after_seconds)
        if len(pauses.seconds) >= MANY:
            pauses.after_many()
        await asyncio.sleep(0.01)

    monkeypatch.setattr(Backoff, "wait", wait)
    return pauses


@pytest.fixture
def throttle(site, pauses):
    """Throttles the binder's account for MANY pauses. Its role has all that these tests need."""
    with Throttle(site.plane, "moorline-binder") as throttle:
        pauses.after_many = throttle.close
        yield throttle


@pytest.fixture
def service(site):
    kubeconfig = site.plane.write_kubeconfig("binder", {"token": site.token("moorline-binder")})
    return Service("binder", Settings(None, Topics(), "default", str(kubeconfig), None, (LOOPBACK, 0), 6))


def run(api, work):
    async def bounded():
        try:
            return await asyncio.wait_for(work, 60)
        finally:
            await api.close()

    return asyncio.run(bounded())


def assert_retry_after_was_honoured(pauses):
    assert len(pauses.seconds) >= MANY
    assert min(pauses.seconds) >= 1


async def watch_until_ended(api, version, names, end_at=None):
    async def note(events):
        names.extend(json.loads(bytes(event.object))["metadata"].get("name") for event in events)
        if end_at in names:
            raise Relist

    with pytest.raises(Relist):
        await Watch(api, NODES, version, Watcher(lambda: None, note, lambda _: None)).run()


async def carry_out(service, record, nodes=None):
    """The refusal with which a binder answers the record, or None. It may make one eviction a minute."""
    answers = asyncio.Queue()
    pods, pacing, metrics = Pods(service.api), Pacing(1, 1), BinderMetrics(service)
    node_check = NodeCheck(nodes or Nodes(service.api), pods, ignores_taints=False)
    tools = Tools(pods, node_check, pacing, EventWriter(pods, pacing, metrics), metrics)
    term = SimpleNamespace(be_sure=lambda: asyncio.sleep(0))
    answering = SimpleNamespace(add=lambda _, refusal: answers.put_nowait(refusal))
    async with asyncio.TaskGroup() as tasks:
        Dispatcher(tools, term, None, answering, tasks).start(Order(record, 0, time.time_ns() // 1_000_000))
    return answers.get_nowait()


def reference(site, manifest):
    return PodReference("default", manifest["metadata"]["name"], site.get(manifest)["metadata"]["uid"])


def placement(site, manifest, node_name):
    about = reference(site, manifest)
    return Decision(pod=about, scheduler_name="moorline", status="Scheduled", node=node_name, message="")


def test_a_list_goes_on_from_the_page_that_was_throttled(service, throttle, pauses, monkeypatch):
    monkeypatch.setattr(watching, "_PAGE_OBJECTS", 2)

    async def read():
        async with aclosing(pages(service.api, NODES)) as listing:
            first = await anext(listing)
            throttle.start(["list"], ["nodes"])
            return [first, *[page async for page in listing]]

    listed = [json.loads(bytes(item))["metadata"]["name"] for page in run(service.api, read()) for item in page.items]
    assert listed[:5] == [f"n{index}" for index in range(5)]
    assert len(listed) == len(set(listed))
    assert_retry_after_was_honoured(pauses)


def test_a_throttled_watch_misses_nothing(site, service, throttle, pauses):
    version, names = json.loads(site.plane.call("GET", NODES))["metadata"]["resourceVersion"], []
    throttle.start(["watch"], ["nodes"])
    site.create(node("unwatched", "all"))
    run(service.api, watch_until_ended(service.api, version, names, end_at="unwatched"))
    assert list(filter(None, names)) == ["unwatched"]
    assert_retry_after_was_honoured(pauses)


@pytest.mark.parametrize("resource", ["pods/binding", "nodes"])
def test_a_throttled_bind_is_repeated(site, service, throttle, pauses, resource):
    waiting = pod(f"throttled-{resource.replace('/', '-')}", "all")
    site.create(waiting)
    throttle.start(["get", "create"], [resource])
    assert run(service.api, carry_out(service, placement(site, waiting, "n0"))) is None
    assert site.node_of(waiting) == "n0"
    assert_retry_after_was_honoured(pauses)


def test_a_node_that_is_cordoned_while_a_bind_is_throttled_does_not_get_the_pod(site, service, throttle, pauses):
    waiting, closing = pod("too-late", "all"), node("too-late", "all")
    site.create(waiting, closing)
    throttle.start(["create"], ["pods/binding"])
    pauses.after_many = lambda: site.plane.call("PATCH", path(closing), {"spec": {"unschedulable": True}})
    refusal = run(service.api, carry_out(service, placement(site, waiting, "too-late")))
    assert (refusal, site.node_of(waiting)) == ("node too-late has been cordoned", None)


def test_a_throttled_eviction_is_not_refused_and_takes_one_turn(site, service, throttle, pauses):
    victim = pod("victim", "all", nodeName="n0")
    site.create(victim)
    about = reference(site, victim)
    fields = {"pod": about, "schedulerName": "moorline", "node": "n0", "reason": "", "message": "", "for": about}
    eviction = msgspec.json.decode(msgspec.json.encode(fields), type=Eviction)
    throttle.start(["create"], ["pods/eviction"])
    assert run(service.api, carry_out(service, eviction)) is None
    assert "deletionTimestamp" in site.get(victim)["metadata"]
    assert_retry_after_was_honoured(pauses)


@pytest.mark.parametrize("change", ["created", "uncordoned"])
def test_a_watch_that_is_behind_refuses_no_pod(site, service, monkeypatch, change):
    waiting, target = pod(change, "all"), node(change, "all") | {"spec": {"unschedulable": True}}
    site.create(waiting, *([target] if change == "uncordoned" else []))
    monkeypatch.setattr(Nodes, "_on_events", lambda *_: asyncio.Future())  # its first event never arrives

    async def bind():
        nodes = Nodes(service.api)
        following = asyncio.create_task(nodes.follow())
        while nodes.watched_taints("n0") is None:
            await asyncio.sleep(0.01)
        if change == "created":
            site.create(target)
        site.plane.call("PATCH", path(target), {"spec": {"unschedulable": False}})
        assert nodes.watched_taints(change) != ()
        try:
            return await carry_out(service, placement(site, waiting, change), nodes)
        finally:
            following.cancel()

    assert run(service.api, bind()) is None
    assert site.node_of(waiting) == change


def test_the_watch_on_nodes_follows_each_change_and_vouches_for_nothing_once_it_has_ended(site, service):
    followed, taint = node("followed", "all"), {"key": "k", "effect": "NoExecute"}

    async def follow():
        async def await_taints(keys):
            while (taints := nodes.watched_taints("followed")) is None or [each.key for each in taints] != keys:
                await asyncio.sleep(0.01)

        nodes = Nodes(service.api)
        following = asyncio.create_task(nodes.follow())
        site.create(followed)
        await await_taints([])
        site.plane.call("PATCH", path(followed), {"spec": {"taints": [taint]}})
        await await_taints(["k"])
        site.delete(followed)
        while nodes.watched_taints("followed") is not None:
            await asyncio.sleep(0.01)
        during = nodes.watched_taints("n0")
        following.cancel()
        await asyncio.wait([following])
        return during, nodes.watched_taints("n0")

    assert run(service.api, follow()) == ((), None)


@asynccontextmanager
async def scripted_server(folder, *answers):
    """For the answers that a real server cannot be made to give on demand. Yields its client, and the queries."""
    script, queries, (port,) = iter(answers), [], free_ports(1)

    async def answer(request):
        queries.append(dict(request.query))
        return next(script)

    kubeconfig = {
        "clusters": [{"name": "c", "cluster": {"server": f"http://{LOOPBACK}:{port}"}}],
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    api, runner = ApiServer(str(folder / "kubeconfig"), "c"), web.ServerRunner(web.Server(answer))
    await runner.setup()
    try:
        await web.TCPSite(runner, LOOPBACK, port).start()
        yield api, queries
    finally:
        await api.close()
        await runner.cleanup()


def test_a_watch_that_is_throttled_in_mid_stream_resumes_after_its_last_event(tmp_path, pauses):
    def stream(name, version, **status):
        added = {"type": "ADDED", "object": {"metadata": {"name": name, "resourceVersion": version}}}
        return web.Response(text=f"{json.dumps(added)}\n{json.dumps({'type': 'ERROR', 'object': status})}\n")

    async def watch(names):
        throttled = stream("a", "2", code=429, message="later", details={"retryAfterSeconds": 7})
        async with scripted_server(tmp_path, throttled, stream("b", "3", code=410)) as (api, queries):
            await watch_until_ended(api, "1", names, end_at="never")
        return names, [query["resourceVersion"] for query in queries]

    assert asyncio.run(watch([])) == (["a", "b"], ["1", "2"])
    assert pauses.seconds == [7]


def test_a_page_is_repeated_after_a_server_error_with_retry_after_but_not_for_ever(tmp_path, pauses):
    def unavailable():
        return web.Response(status=503, text="busy", headers={"Retry-After": "3"})

    async def read():
        first = web.json_response({"metadata": {"continue": "second"}})
        async with scripted_server(tmp_path, unavailable(), first, *(unavailable() for _ in range(6))) as (
            api,
            queries,
        ):
            with pytest.raises(ApiError, match="busy"):
                [page async for page in pages(api, NODES)]
        return [query.get("continue") for query in queries]

    assert asyncio.run(read()) == [None, None, *["second"] * 6]
    assert pauses.seconds == [3] * 6


@pytest.mark.parametrize(
    ("body", "header", "is_throttling", "seconds"),
    [
        ("Too many requests, please try again later.", "4", True, 4),
        ("<html>a proxy's page</html>", None, True, 0),
        ("", "soon", True, 0),
        ("", "-1", True, 0),
        ("", "86400", True, 300),
        ('{"message": "no", "details": {"causes": [{"reason": "DisruptionBudget"}]}}', "10", False, 10),
        ('{"message": "admission webhook \\"a.b\\" denied the request"}', None, False, 0),
    ],
)
def test_a_429_is_throttling_unless_the_request_was_judged(body, header, is_throttling, seconds):
    error = read_status(429, body.encode(), header)
    assert (error.is_throttling, error.retry_after_seconds) == (is_throttling, seconds)


def test_no_pause_is_shorter_than_retry_after(monkeypatch):
    slept = []

    async def sleep(seconds):
        slept.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    asyncio.run(Backoff().wait(30))
    assert 30 <= slept[0] < 31
