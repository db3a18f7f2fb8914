"""/metrics and /readyz, under many callers and while Kafka is in trouble."""

import asyncio
from types import SimpleNamespace

from aiohttp import ClientSession, TCPConnector, web
from aiohttp.test_utils import TestServer

from streams.demo.manifests import node, pod
from streams.engine.base.step import Gauge
from streams.pipeline.owner.health import KafkaHealth
from streams.pipeline.routes.metrics import MetricsRoute
from streams.telemetry import Telemetry
from tests.pipeline.installation import Installation, eventually, moorline
from tests.pipeline.test_refusals import only_line, run_worker

CALLERS = 100
UP, DOWN = (f'moorline_worker_up{{peer="kafka"}} {value}.0' for value in (1, 0))
ONE_NODE = 'moorline_nodes{cluster="default"} 1'


def test_callers_share_one_rendering(monkeypatch):
    monkeypatch.setattr("streams.pipeline.routes.metrics._GAUGES_SECONDS", 60)
    arrived, renderings, all_arrived = [], [], asyncio.Event()

    class Counting(Telemetry):
        def render_in_pieces(self, gauges):
            renderings.append(gauges)
            return super().render_in_pieces(gauges)

    async def read(_cluster, _look):
        await all_arrived.wait()
        return [Gauge("load", "Load.", ("node",), [((f"n{number}",), 1) for number in range(5000)])]

    owner = SimpleNamespace(clusters=lambda: {"east"}, read=read, health=KafkaHealth(), is_busy=False)
    route = MetricsRoute(owner, Counting())

    async def get(request):
        arrived.append(request)
        if len(arrived) == CALLERS:
            all_arrived.set()
        return await route.get(request)

    async def scrape_together():
        app = web.Application()
        app.router.add_get("/", get)
        async with TestServer(app) as server, ClientSession(connector=TCPConnector(limit=0)) as session:
            responses = await asyncio.gather(*(session.get(server.make_url("/")) for _ in range(CALLERS)))
            return {await response.text() for response in responses}

    (text,) = asyncio.run(scrape_together())
    assert text.endswith('load{cluster="east",node="n4999"} 1\n')
    assert len(renderings) == 1


def test_an_idle_worker_tells_of_an_outage_and_then_of_a_changelog_that_the_broker_made_again(own_broker, prefix):
    """One test, so that the two share a broker."""
    settings = {"auto.create.topics.enable": "true", "log.cleanup.policy": "compact"}
    with own_broker(settings) as broker, Installation(broker, prefix) as installation:
        worker = installation.worker().wait_ready()
        installation.send("pods", node("n1"), pod("web"))
        installation.wait_for("default", "web", "Scheduled")
        eventually(lambda: UP in (text := worker.scrape()) and ONE_NODE in text)

        broker.stop()
        eventually(lambda: worker.get("/readyz")[0] == 503)
        text = eventually(lambda: DOWN in (text := worker.scrape()) and text)
        assert ONE_NODE in text
        assert worker.get("/healthz")[0] == 200
        status, answer = worker.get("/why?pod=default/web")
        assert (status, "in trouble with Kafka" in answer) == (503, True)
        assert moorline("status", "--worker", worker.http).stdout.startswith(b"Cluster default: STALLED (Kafka)")

        broker.start()
        worker.wait_ready()
        eventually(lambda: UP in worker.scrape())

        installation.delete_topics("scheduler-objects-changelog")
        installation.send("scheduler-objects-changelog", b"{}", key=b"k", headers=[("format", b"2")])
        assert eventually(worker.exit_status) == 2
        assert "a table has lost its rows" in worker.log()
        assert "objects-changelog has only 1 partition(s), so it has been deleted" in only_line(
            run_worker(installation)
        )


def test_an_idle_worker_is_not_ready_while_kafka_answers_but_takes_no_commit(installation):
    """The topic refuses every row that is even a millisecond old."""
    worker = installation.worker().wait_ready()
    topic, compact = "scheduler-progress-changelog", {"cleanup.policy": "compact"}
    installation.configure(topic, compact | {"message.timestamp.before.max.ms": "0"})
    eventually(lambda: worker.get("/readyz")[1].startswith(f"cannot commit to {installation.prefix}{topic}"))
    eventually(lambda: DOWN in worker.scrape())
    installation.configure(topic, compact)
    worker.wait_ready()
