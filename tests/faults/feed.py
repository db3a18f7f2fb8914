"""Keeps four clusters busy and answers their decisions, on a thread of its own, whatever happens to Kafka."""

import asyncio
import json
import threading
import time
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from streams.kafka.connection import KafkaProblem
from streams.kafka.producer import event_producer
from streams.kafka.topics import TABLES
from tests.faults.world import World

CLUSTERS = ("south", "north/4", "east", "core")  # one for each partition
PARTITIONS = 4
MOVE_SECONDS = 0.25


class Feed:
    def __init__(self, connection, topics, seed):
        self._connection = connection
        self._topics = topics
        self._worlds = {cluster: World(f"{seed}/{cluster}") for cluster in CLUSTERS}
        self._unsent = {cluster: world.opening() for cluster, world in self._worlds.items()}
        self._thread = ThreadPoolExecutor(1)
        self._stopping = False
        self._falling_silent = False
        self._silent = threading.Event()
        self._probes = {}
        self._injected = deque()
        self._awaiting_send = []
        self._statuses = defaultdict(dict)  # the last of each pod, by cluster
        self.winding_down = False  # then each cluster gets a probe, and no more work
        self.heard_at = dict.fromkeys(CLUSTERS, 0.0)  # the time of each cluster's newest Decision, by Kafka's clock
        self.rows = defaultdict(list)  # by changelog: every record, which compaction would hide from a later reader

    def __enter__(self):
        self._running = self._thread.submit(asyncio.run, self._run())
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.shutdown()
        self._running.result()

    def inject(self, cluster, make_events):
        """`make_events` gets the cluster's World. Returns once Kafka has the events."""
        sent = threading.Event()
        self._injected.append((cluster, make_events, sent))
        while not sent.wait(0.1):
            self.check_running()

    def pods_of(self, cluster):
        return set(self._worlds[cluster].pods)

    def fall_silent(self):
        """Returns once it sends no more. It goes on listening."""
        self._falling_silent = True
        while not self._silent.wait(0.1):
            self.check_running()

    def check_running(self):
        if self._running.done():
            self._running.result()

    def undecided(self):
        """The pods that exist and have had no Decision, and the probes that are not placed."""
        waiting = [(cluster, name) for cluster, world in self._worlds.items() for name in list(world.pods)]
        silent = [(cluster, name) for cluster, name in waiting if name not in self._statuses[cluster]]
        return silent + [
            (each, self._probes.get(each))
            for each in CLUSTERS
            if self._statuses[each].get(self._probes.get(each)) != "Scheduled"
        ]

    async def _run(self):
        async with self._connection.reader() as consumer:
            watched = (*map(self._topics.named, ("decisions", "dead-letters")), *map(self._topics.changelog, TABLES))
            consumer.assign([TopicPartition(topic, number) for topic in watched for number in range(PARTITIONS)])
            while not self._stopping:
                try:
                    async with event_producer(self._connection, self._topics) as producer:
                        while not self._stopping:
                            await self._move(consumer, producer)
                except (KafkaError, KafkaProblem, TimeoutError, OSError):
                    await asyncio.sleep(1)  # what was not acknowledged is sent again, as a real feed would

    async def _move(self, consumer, producer):
        started = time.monotonic()
        for records in (await consumer.getmany(timeout_ms=0)).values():
            for record in records:
                self._hear(record)
        if self._falling_silent:
            self._silent.set()
        else:
            await self._send(producer)
        await asyncio.sleep(max(0.02, started + MOVE_SECONDS - time.monotonic()))

    async def _send(self, producer):
        while self._injected:
            cluster, make_events, sent = self._injected.popleft()
            self._unsent[cluster] += make_events(self._worlds[cluster])
            self._awaiting_send.append(sent)
        for cluster, world in self._worlds.items():
            if not self.winding_down:
                self._unsent[cluster] += world.move()
            elif cluster not in self._probes:
                self._unsent[cluster].append(probe := world.probe())
                self._probes[cluster] = probe["metadata"]["name"]
            await producer.send(self._unsent[cluster], cluster)
            self._unsent[cluster] = []
        while self._awaiting_send:
            self._awaiting_send.pop().set()

    def _hear(self, record):
        if record.topic.endswith("changelog"):
            self.rows[record.topic].append(record)
            return
        output = json.loads(record.value)
        cluster = output["cluster"]
        self._unsent[cluster] += self._worlds[cluster].answer(output)
        if output["kind"] == "Decision":
            self._statuses[cluster][output["pod"]["name"]] = output["status"]
            self.heard_at[cluster] = record.timestamp / 1000
