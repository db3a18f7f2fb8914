"""A simulated cluster that runs until it is stopped, against a worker that someone else has started."""

import random
import time
from collections.abc import Callable, Sequence

from streams.demo import workload
from streams.demo.cluster import Cluster
from streams.demo.manifests import Json
from streams.demo.scheduler import Link
from streams.demo.workload import Job
from streams.kafka.connection import Connection
from streams.kafka.producer import EventProducer, event_producer
from streams.kafka.reader import RecordReader, record_reader
from streams.kafka.topics import Topics
from streams.model.base.times import SECOND_US

_KINDS = ("Pod", "Node", "NodeMetric", "ElasticQuota", "PodGroup", "HyperNode")
_HEARTBEAT = {"type": "HEARTBEAT", "validSeconds": 30}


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
        self._jobs: list[tuple[float, Job]] = []  # each after the time at which it ends

    async def begin(self) -> None:
        # An empty list of each kind removes what an earlier run left.
        await self._link.send(
            [{"type": "SYNC", "phase": phase, "kind": kind} for kind in _KINDS for phase in ("begin", "end")]
        )
        hot, *_, silent = nodes = workload.make_nodes()
        await self.cluster.add_nodes(nodes)
        await self.cluster.add_objects(workload.quotas_and_network(nodes))
        await self.cluster.report()
        silent.agent_alive = False
        await self.cluster.run_for(1)
        await self._start(workload.opening_jobs(hot))

    async def pass_a_second(self) -> None:
        self.cluster.records.clear()
        await self._link.send([_HEARTBEAT])
        await self._end_jobs()
        # Named by the time, so that no Decision for an earlier run's pod can be taken for this one's.
        await self._start(workload.arrivals(self._dice, f"{self._link.now_us() // SECOND_US:x}"))
        await self.cluster.run_for(1)

    async def _start(self, jobs: list[Job]) -> None:
        self._jobs += [(self._link.now_us() + job.seconds * SECOND_US, job) for job in jobs]
        await self.cluster.add_objects([each for job in jobs for each in job.objects])
        await self.cluster.submit_pods([pod for job in jobs for pod in job.pods])

    async def _end_jobs(self) -> None:
        now_us = self._link.now_us()
        ended = [job for end_us, job in self._jobs if end_us <= now_us]
        self._jobs = [(end_us, job) for end_us, job in self._jobs if end_us > now_us]
        # An evicted pod is gone already.
        await self.cluster.delete_pods([pod for job in ended for pod in job.pods if pod.key in self.cluster.pods])
        await self.cluster.delete_objects([each for job in ended for each in job.objects])


async def run_endless(connection: Connection, topics: Topics, cluster: str, say: Callable[[str], None]) -> None:
    async with (
        event_producer(connection, topics) as producer,
        record_reader(connection, topics, ["decisions"], from_beginning=False) as reader,
    ):
        simulation = Simulation(_KafkaLink(producer, reader, cluster))
        await simulation.begin()
        say(f"The simulated cluster {cluster} has {len(simulation.cluster.nodes)} nodes, and runs until it is stopped.")
        while True:
            await simulation.pass_a_second()
