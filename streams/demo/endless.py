"""A simulated cluster that runs until it is stopped, against a worker that someone else has started."""

import random
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from streams.demo import workload
from streams.demo.cluster import Cluster, Pod
from streams.demo.manifests import Json, node_metric
from streams.demo.scheduler import Link
from streams.demo.workload import Job
from streams.kafka.connection import Connection
from streams.kafka.producer import EventProducer, event_producer
from streams.kafka.reader import RecordReader, record_reader
from streams.kafka.topics import Topics
from streams.model.base.times import SECOND_US

_KINDS = ("Pod", "Node", "NodeMetric", "ElasticQuota", "PodGroup", "HyperNode")
_HEARTBEAT = {"type": "HEARTBEAT", "validSeconds": 30}
_SILENCE_SECONDS = 600  # longer than any report lasts by default


class _KafkaLink:
    def __init__(self, producer: EventProducer, reader: RecordReader, cluster: str) -> None:
        self._producer = producer
        self._reader = reader
        self._cluster = cluster

    def now_us(self) -> int:
        return time.time_ns() // 1000

    async def send(self, events: Sequence[Json]) -> None:
        await self._producer.send(events, self._cluster)

    async def catch_up(self) -> None:
        """Nothing here depends on the order between topics."""

    async def receive(self, timeout_seconds: float) -> list[Json]:
        return [each.json() for each in await self._reader.poll(timeout_seconds) if each.cluster == self._cluster]


class Simulation:
    def __init__(self, link: Link) -> None:
        self.cluster = Cluster(link)
        self._link = link
        self._dice = random.Random(0)
        self._nodes = workload.make_nodes()
        self._second = 0
        self._jobs: list[tuple[float, Job]] = []  # each after the time at which it ends

    async def begin(self) -> None:
        # An empty list of each kind removes what an earlier run left.
        await self._link.send(
            [{"type": "SYNC", "phase": phase, "kind": kind} for kind in _KINDS for phase in ("begin", "end")]
        )
        await self.cluster.add_nodes(self._nodes)
        await self.cluster.add_objects(workload.quotas_and_network(self._nodes))
        silent = self._nodes[-1]
        silent.agent_alive = False
        await self._link.send([node_metric(silent.name, self._link.now_us() - _SILENCE_SECONDS * SECOND_US, "2")])
        await self.cluster.report()
        await self.cluster.run_for(1)
        await self._start(workload.opening_jobs())
        await self.cluster.run_for(1)

    async def pass_a_second(self) -> None:
        """Afterwards, `cluster.records` holds that second's records."""
        self._second += 1
        self.cluster.records.clear()
        await self._link.send([_HEARTBEAT])
        await self._end_jobs()
        # Named by the time, so that no Decision for an earlier run's pod can be taken for this one's.
        suffix = f"{self._link.now_us() // SECOND_US:x}"[-5:]
        await self._replace_evicted_pods(suffix)
        await self._start(workload.arrivals(self._second, self._dice, suffix, hot=self._nodes[0]))
        await self.cluster.run_for(1)

    async def _start(self, jobs: list[Job]) -> None:
        self._jobs += [(self._link.now_us() + job.seconds * SECOND_US, job) for job in jobs]
        await self.cluster.add_objects([each for job in jobs for each in job.objects])
        await self.cluster.submit_pods([pod for job in jobs for pod in job.pods])

    async def _replace_evicted_pods(self, suffix: str) -> None:
        """As their controllers would."""
        replacements = []
        for _, job in self._jobs:
            for number, pod in enumerate(job.pods):
                if pod.key not in self.cluster.pods:
                    owner = pod.fields["metadata"]["ownerReferences"][0]["name"]
                    job.pods[number] = Pod(f"{owner}-{suffix}-{number}", pod.cpu_milli, fields=pod.fields)
                    replacements.append(job.pods[number])
        await self.cluster.submit_pods(replacements)

    async def _end_jobs(self) -> None:
        now_us = self._link.now_us()
        ended = [job for end_us, job in self._jobs if end_us <= now_us]
        self._jobs = [(end_us, job) for end_us, job in self._jobs if end_us > now_us]
        # An evicted pod is gone already.
        await self.cluster.delete_pods([pod for job in ended for pod in job.pods if pod.key in self.cluster.pods])
        await self.cluster.delete_objects([each for job in ended for each in job.objects])


@asynccontextmanager
async def begun_simulation(connection: Connection, topics: Topics, cluster: str) -> AsyncIterator[Simulation]:
    async with (
        event_producer(connection, topics) as producer,
        record_reader(connection, topics, ["decisions"], from_beginning=False) as reader,
    ):
        simulation = Simulation(_KafkaLink(producer, reader, cluster))
        await simulation.begin()
        yield simulation


async def run_endless(connection: Connection, topics: Topics, cluster: str, say: Callable[[str], None]) -> None:
    async with begun_simulation(connection, topics, cluster) as simulation:
        say(f"The simulated cluster {cluster} has {len(simulation.cluster.nodes)} nodes, and runs until it is stopped.")
        while True:
            await simulation.pass_a_second()
