"""Decisions for the binder with no worker behind them, and no controller to act on its writes."""

import asyncio
import json
import time
import uuid
from contextlib import suppress
from types import SimpleNamespace

import msgspec

from streams.demo.processes import LOOPBACK
from streams.kafka.connection import Connection
from streams.kafka.topics import Topics, partition_of_cluster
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
from tests.kube.installation import PATIENCE_SECONDS, node, path, until

BY_HAND = "by-hand"  # the name of the scheduler, and of the cluster on Kafka
SURE_TERM = SimpleNamespace(be_sure=lambda: asyncio.sleep(0))


class Case:
    """A node, a pod, its claim and a free volume, which all have one new name."""

    def __init__(self, site, mode="ReadWriteOnce"):
        self.site = site
        self.name = name = f"case-{uuid.uuid4().hex[:8]}"
        self.node, self.volume = node(name, name), storage.volume(name, name, name)
        self.claim = storage.claim(name, name, mode=mode)
        self.pod = storage.pod_with(name, name, self.claim, schedulerName=BY_HAND)
        site.create(self.node, self.volume, self.claim, self.pod)
        self.reference = {"namespace": "default", "name": name, "uid": self._uid(self.pod)}
        self.claim_uid = self._uid(self.claim)

    def decision(self, *promises, **fields):
        about = {"kind": "Decision", "id": uuid.uuid4().hex, "pod": self.reference, "schedulerName": BY_HAND}
        return about | {"status": "Scheduled", "node": self.name, "volumes": promises} | fields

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

    def remove(self, manifest):
        """A finalizer would keep a claim or volume from going."""
        self.site.patch(manifest, metadata={"finalizers": None})
        self.site.delete(manifest)

    def bind_to(self, node_name):
        binding = {"metadata": {"name": self.name}, "target": {"name": node_name}}
        self.site.plane.call("POST", f"{path(self.pod)}/binding", binding)

    def _uid(self, manifest):
        return self.site.get(manifest)["metadata"]["uid"]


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


def carry_out(site, decision, *changes, account="moorline-binder", timeout_seconds=600):
    """The binder's refusal, or None, from its parts in this process. One of `changes` is called before each poll."""
    service, answers = service_of(site, account), []
    pods, pacing, metrics = Pods(service.api), _ScriptedPacing(changes), BinderMetrics(service)
    steps = (VolumeStep(Storage(service.api), pods, timeout_seconds),)
    node_check = NodeCheck(Nodes(service.api), pods, ignores_taints=False)
    tools = Tools(pods, node_check, pacing, EventWriter(pods, pacing, metrics), metrics, steps)

    async def dispatch():
        answering = SimpleNamespace(add=lambda _, refusal: answers.append(refusal))
        order = Order(msgspec.convert(decision, Decision), 0, time.time_ns() // 1_000_000)
        async with asyncio.TaskGroup() as tasks:
            Dispatcher(tools, SURE_TERM, None, answering, tasks).start(order)

    run(service, dispatch())
    assert not pacing.changes, "the binder answered before it had seen every change"
    (answer,) = answers
    return answer


def send(site, *records):
    async def produce():
        topic, partition = site.topics.named("decisions"), partition_of_cluster(BY_HAND, 2)
        async with Connection(site.broker.address).producer() as producer:
            for record in records:
                value, headers = json.dumps(record).encode(), [("cluster", BY_HAND.encode())]
                await producer.send_and_wait(topic, value, partition=partition, headers=headers)

    asyncio.run(produce())


def answers_to(site, record):
    return [
        each for each in site.records("bind-results") if record["id"] in (each.get("decision"), each.get("eviction"))
    ]


def await_answer(site, record):
    return until(lambda: answers_to(site, record))[0]
