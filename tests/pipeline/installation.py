"""One prefix on the test broker, driven from outside as a user would: plain aiokafka clients and the commands."""

import asyncio
import json
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import for_code
from aiokafka.protocol.produce import ProduceRequest

from streams.demo.worker import WorkerProcess
from streams.kafka.admin import Layout, ensure_topics
from streams.kafka.batches import cluster_headers, send_all
from streams.kafka.connection import Connection
from streams.kafka.lookups import look_up_partition_counts
from streams.kafka.reader import read_to_end
from streams.kafka.topics import OUTPUT_OF_KIND, OUTPUTS, Topics
from streams.pipeline.owner.table_reader import table_reader

PARTITIONS = 2
MOORLINE = [sys.executable, "-c", "from streams.cli.main import main; main()"]


async def open_tables(installation, changelog, group_offset=0):
    """As a new owner of partition 0 does. Returns the rows."""
    await changelog.fence()
    async with table_reader(installation.connection, installation.topics, 0) as reader:
        return await changelog.read(reader, group_offset)


def moorline(*arguments, stdin=b"", env=None, timeout_seconds=90):
    command = [*MOORLINE, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=timeout_seconds, env=env)


def eventually(find, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.15)
    return found


def is_paused(worker, cluster, cause):
    series = [line for line in worker.scrape().splitlines() if line.startswith("moorline_paused{")]
    return any(
        f'cause="{cause}"' in line and f'cluster="{cluster}"' in line and float(line.split()[-1]) for line in series
    )


def follows(worker, partition):
    """Whether it has a spare's copy, by the last that it has logged of the partition."""
    lines = [line for line in worker.log().splitlines() if f"journal partition {partition} " in line]
    return bool(lines) and "is followed" in lines[-1]


class Installation(ExitStack):
    def __init__(self, broker, prefix):
        super().__init__()
        self.address = broker.address
        self.prefix = prefix
        self.topics = Topics(prefix)
        self.connection = Connection(broker.address)
        self.flags = ["--broker", self.address, "--prefix", prefix]

    def create_topics(self):
        asyncio.run(ensure_topics(self.connection, self.topics, Layout(PARTITIONS)))

    def delete_topics(self, *topics):
        """A broker that creates topics by itself may do so before any is seen missing, but with other partitions."""
        names = [self.prefix + topic for topic in topics]

        async def delete():
            async with self.connection.admin() as admin:
                before = await look_up_partition_counts(admin, names)
                await admin.delete_topics(names)
                while before.items() & (await look_up_partition_counts(admin, names)).items():
                    await asyncio.sleep(0.05)

        asyncio.run(delete())

    def configure(self, topic, settings):
        """Replaces the topic's settings, and waits until the broker has them."""

        async def configure():
            resources = [ConfigResource(ConfigResourceType.TOPIC, self.prefix + topic, settings)]
            async with self.connection.admin() as admin:
                await admin.alter_configs(resources)
                (response,) = await admin.describe_configs(resources)
            return {entry[0]: entry[1] for entry in response.resources[0][-1]} == settings

        eventually(lambda: asyncio.run(configure()))

    def worker(self, *flags, program=None):
        worker = WorkerProcess(self.address, self.prefix, "--partitions", str(PARTITIONS), *map(str, flags))
        worker.program = ("-c", program) if program else worker.program
        self.enter_context(worker)
        self.callback(lambda: print(worker.log()))  # pytest shows it if the test fails
        return worker

    def run(self, command, *arguments, stdin=b""):
        return moorline(command, *self.flags, *arguments, stdin=stdin)

    def send(self, topic, *values, cluster=None, key=None, headers=(), partition=0, compression=None):
        """A value is a dict, bytes, or None for a tombstone."""
        headers = [*headers, *([("cluster", cluster.encode())] if cluster else [])]

        async def send():
            async with AIOKafkaProducer(
                bootstrap_servers=self.address, enable_idempotence=True, compression_type=compression
            ) as producer:
                for value in values:
                    data = json.dumps(value).encode() if isinstance(value, dict) else value
                    await producer.send_and_wait(self.prefix + topic, data, key, partition, headers=headers)

        asyncio.run(send())

    def send_many(self, topic, values, cluster):
        async def send():
            async with self.connection.producer() as producer:
                messages = [(None, json.dumps(value).encode(), cluster_headers(cluster)) for value in values]
                await send_all(producer, self.prefix + topic, 0, messages)

        asyncio.run(send())

    def send_batches(self, topic, *batches):
        """Each is a record batch, byte for byte as the broker gets it."""

        async def send():
            async with AIOKafkaProducer(bootstrap_servers=self.address) as producer:
                await producer.partitions_for(self.prefix + topic)
                leader = producer.client.cluster.leader_for_partition(TopicPartition(self.prefix + topic, 0))
                for batch in batches:
                    request = ProduceRequest(None, 1, 30_000, [(self.prefix + topic, [(0, batch)])])
                    while error := (await producer.client.send(leader, request)).topics[0][1][0][1]:
                        assert for_code(error).invalid_metadata, for_code(error)  # a new topic, for a moment
                        await asyncio.sleep(0.05)

        asyncio.run(send())

    def read(self, *topics):
        """Every committed record, in the order of each partition.

        Kafka answers a commit before it shows the records, and shows them one partition at a time. So neither that
        answer nor a record on another topic means that the rest of a transaction is here.
        """

        async def read():
            async with AIOKafkaConsumer(
                bootstrap_servers=self.address,
                isolation_level="read_committed",
                auto_offset_reset="earliest",
                fetch_max_wait_ms=20,
            ) as consumer:
                consumer.assign([TopicPartition(self.prefix + name, p) for name in topics for p in range(PARTITIONS)])
                return [record async for records in read_to_end(consumer) for record in records]

        return asyncio.run(read())

    def records(self, topic, cluster):
        return [json.loads(each.value) for each in self.read(topic) if each.headers == (("cluster", cluster.encode()),)]

    def decisions(self, cluster, pod=None):
        return [each for each in self.records("decisions", cluster) if pod in (None, each["pod"]["name"])]

    def wait_for(self, cluster, pod, status):
        return eventually(lambda: [each for each in self.decisions(cluster, pod) if each.get("status") == status])[-1]

    def assert_history_replays(self):
        """Call it when the workers have nothing left to say."""
        sent = defaultdict(list)
        for record in self.read(*OUTPUTS):
            if record.value is not None:
                cluster = dict(record.headers)["cluster"].decode()
                sent[cluster, record.topic.removeprefix(self.prefix)].append(record.value)
        exported = self.run("export")
        assert exported.returncode == 0, exported.stderr
        replayed = defaultdict(list)
        for line in moorline("replay", "-", stdin=exported.stdout).stdout.splitlines():
            record = json.loads(line)
            if not record.get("deleted"):
                replayed[record["cluster"], OUTPUT_OF_KIND[record["kind"]]].append(line)
        assert sent
        assert replayed == sent
        return [json.loads(line) for line in exported.stdout.splitlines()]
