"""Decisions for the binder with no worker behind them, and no controller to act on its writes."""

import asyncio
import json
import time
import uuid
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import msgspec

from streams.demo.processes import LOOPBACK
from streams.kafka.admin import Layout, ensure_topics
from streams.kafka.connection import Connection
from streams.kafka.topics import Topics, partition_of_cluster
from streams.kube.binder.claims.claims import Claims
from streams.kube.binder.claims.step import ClaimStep
from streams.kube.binder.dispatcher import Dispatcher, Tools
from streams.kube.binder.events import EventWriter
from streams.kube.binder.metrics import BinderMetrics
from streams.kube.binder.node_check import NodeCheck
from streams.kube.binder.nodes import Nodes
from streams.kube.binder.orders import Order
from streams.kube.binder.pacing import Pacing
from streams.kube.binder.pods import Pods
from streams.kube.binder.records import Decision
from streams.kube.binder.volumes.step import VolumeStep
from streams.kube.binder.volumes.storage import Storage
from streams.kube.service import Service, Settings
from tests.kube import storage
from tests.kube.fixtures import rbac_control_plane
from tests.kube.installation import PATIENCE_SECONDS, Installation, node, path, until
from tests.kube.obstacles import await_permission

BY_HAND = "by-hand"  # the name of the scheduler, and of the cluster on Kafka
SURE_TERM = SimpleNamespace(be_sure=lambda: asyncio.sleep(0))


@contextmanager
def idle_site(broker, tmp_path_factory):
    """An Installation with its topics, and with no process running."""
    prefix = f"test-{uuid.uuid4().hex[:8]}."
    with rbac_control_plane(tmp_path_factory) as plane, Installation(plane, broker, prefix) as site:
        asyncio.run(ensure_topics(Connection(broker.address), site.topics, Layout(partitions=2)))
        await_permission(site, "moorline-binder", "patch", "persistentvolumes")
        yield site


class PodWithClaim:
    """A node, a pod and its claim, which all have one name."""

    def __init__(self, site, claim, pod):
        self.site, self.claim, self.pod = site, claim, pod
        self.name = name = pod["metadata"]["name"]
        self.node = node(name, name)
        site.create(self.node, claim, pod)
        self.reference = {"namespace": "default", "name": name, "uid": site.get(pod)["metadata"]["uid"]}
        self.claim_uid = site.get(claim)["metadata"]["uid"]

    def decision(self, **fields):
        about = {"kind": "Decision", "id": uuid.uuid4().hex, "pod": self.reference, "schedulerName": BY_HAND}
        return about | {"status": "Scheduled", "node": self.name} | fields

    def remove(self, manifest):
        """A finalizer would keep a claim or volume from going."""
        self.site.patch(manifest, metadata={"finalizers": None})
        self.site.delete(manifest)

    def replace_claim(self):
        self.remove(self.claim)
        self.site.create(self.claim)

    def bind_to(self, node_name):
        binding = {"metadata": {"name": self.name}, "target": {"name": node_name}}
        self.site.plane.call("POST", f"{path(self.pod)}/binding", binding)


def new_name():
    return f"case-{uuid.uuid4().hex[:8]}"


class Case(PodWithClaim):
    """With a PersistentVolumeClaim, and a free volume of the same name."""

    def __init__(self, site, mode="ReadWriteOnce"):
        name = new_name()
        self.volume, claim = storage.volume(name, name, name), storage.claim(name, name, mode=mode)
        site.create(self.volume)
        super().__init__(site, claim, storage.pod_with(name, name, claim, schedulerName=BY_HAND))

    def decision(self, *promises, **fields):
        return super().decision(volumes=promises, **fields)

    def to_match(self):
        return self.decision({"claim": self.name, "uid": self.claim_uid, "volume": self.name})

    def to_provision(self, *more):
        return self.decision({"claim": self.name, "uid": self.claim_uid, "provision": True}, *more)

    def select(self, node_name):
        self.site.patch(self.claim, metadata={"annotations": {storage.SELECTED_NODE: node_name}})

    def selected(self):
        return storage.selected_node(self.site, self.claim)

    def reserve(self, **reference):
        self.site.patch(self.volume, spec={"claimRef": {"namespace": "default", "name": self.name} | reference})

    def claim_ref(self):
        return self.site.get(self.volume)["spec"].get("claimRef")

    def complete(self, volume_name=None):
        """What kube-controller-manager does to the claim once it has a volume."""
        done = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        self.site.patch(self.claim, metadata=done, spec={"volumeName": volume_name or self.name})


def service_of(site, account="moorline-binder"):
    kubeconfig = site.plane.write_kubeconfig(f"{account}-by-hand", {"token": site.token(account)})
    return Service("binder", Settings(None, Topics(), BY_HAND, str(kubeconfig), None, (LOOPBACK, 0), 6))


def run(service, work):
    async def bounded():
        try:
            return await asyncio.wait_for(work, PATIENCE_SECONDS)
        finally:
            await service.api.close()

    return asyncio.run(bounded())


class _ScriptedPacing(Pacing):
    def __init__(self, changes):
        super().__init__(concurrency=1, evictions_per_minute=1)
        self.changes = list(changes)

    def poll(self):
        with suppress(IndexError):
            self.changes.pop(0)()
        return super().poll()


def dispatch(site, script, pacing=None, account="moorline-binder", timeout_seconds=600):
    """Runs the binder's parts in this process, and returns each refusal, or None, by the id of what was answered.

    `script` gets a function that hands the binder a Decision. It may be a coroutine function.
    """
    service, answers, pacing = service_of(site, account), {}, pacing or Pacing(8, 1)
    pods, metrics = Pods(service.api), BinderMetrics(service)
    steps = VolumeStep(Storage(service.api), pods, timeout_seconds), ClaimStep(Claims(service.api), pods)
    node_check = NodeCheck(Nodes(service.api), pods, ignores_taints=False)
    tools = Tools(pods, node_check, pacing, EventWriter(pods, pacing, metrics), metrics, steps)
    answering = SimpleNamespace(add=lambda order, refusal: answers.update({order.record.id: refusal}))

    async def work():
        async with asyncio.TaskGroup() as tasks:
            dispatcher = Dispatcher(tools, SURE_TERM, SimpleNamespace(close=lambda _: None), answering, tasks)

            def start(decision, **more):
                record = msgspec.json.decode(json.dumps(decision), type=Decision)
                dispatcher.start(Order(record, 0, time.time_ns() // 1_000_000, **more))

            if running := script(start):
                await running

    run(service, work())
    return answers


def carry_out(site, decision, *changes, **settings):
    """The binder's refusal, or None. One of `changes` is called before each poll."""
    pacing = _ScriptedPacing(changes)
    answers = dispatch(site, lambda start: start(decision), pacing, **settings)
    assert not pacing.changes, "the binder answered before it had seen every change"
    return answers[decision["id"]]


def send(site, *records, timestamp_ms=None):
    async def produce():
        topic, partition = site.topics.named("decisions"), partition_of_cluster(BY_HAND, 2)
        async with Connection(site.broker.address).producer() as producer:
            for record in records:
                value, headers = json.dumps(record).encode(), [("cluster", BY_HAND.encode())]
                await producer.send_and_wait(
                    topic, value, partition=partition, headers=headers, timestamp_ms=timestamp_ms
                )

    asyncio.run(produce())


def answers_to(site, record):
    return [
        each for each in site.records("bind-results") if record["id"] in (each.get("decision"), each.get("eviction"))
    ]


def await_answer(site, record):
    return until(lambda: answers_to(site, record))[0]
