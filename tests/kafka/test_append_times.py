"""A broker that answers an append with no time."""

import asyncio
from datetime import datetime

import pytest
from aiokafka import TopicPartition

from streams.demo.manifests import bind_result, node, pod
from streams.demo.worker import WorkerProcess
from streams.kafka.reader import read_to_end
from streams.kafka.topics import partition_of_cluster
from streams.pipeline.journal.appender import Appender
from streams.pipeline.journal.records import own_draft
from tests.kafka.proxy import proxy_for
from tests.pipeline.installation import PARTITIONS, Installation, eventually

WITH_A_CLOCK_A_DAY_BEHIND = """
import time
seconds, nanoseconds = time.time, time.time_ns
time.time, time.time_ns = lambda: seconds() - 86_400, lambda: nanoseconds() - 86_400 * 10**9
from streams.cli.main import main
main()
"""


@pytest.fixture
def service(broker):
    with proxy_for(broker.address) as proxy:
        proxy.hides_append_times = True
        yield proxy


def test_a_workers_wrong_clock_times_neither_decisions_nor_ticks(broker, service, prefix):
    def placements():
        return [each for each in installation.decisions("default") if each["status"] == "Scheduled"]

    worker = WorkerProcess(service.address, prefix, "--partitions", str(PARTITIONS))
    worker.program = ("-c", WITH_A_CLOCK_A_DAY_BEHIND)
    with Installation(broker, prefix) as installation, worker:
        worker.wait_ready()
        installation.send("pods", node("n1"), pod("web"))
        for count in (1, 2):
            eventually(lambda count=count: len(placements()) == count)
            installation.send("bind-results", bind_result(placements()[-1], bound=False))
        eventually(lambda: len(placements()) == 3)  # only a tick ends the backoff after the second refusal
        assert "WARNING" not in worker.log()
        worker.stop()

        installation.assert_history_replays()
        first_ms = installation.read("journal")[0].timestamp
        assert all(datetime.fromisoformat(each["time"]).timestamp() >= first_ms // 1000 for each in placements())


@pytest.mark.parametrize(("timestamp_type", "warnings"), [("LogAppendTime", 0), ("CreateTime", 1)])
def test_the_brokers_time_is_unknown_until_the_record_is_fetched(service, prefix, caplog, timestamp_type, warnings):
    installation = Installation(service, prefix)
    installation.create_topics()
    installation.configure("journal", {"message.timestamp.type": timestamp_type})
    journal = TopicPartition(installation.topics.journal, partition_of_cluster("default", PARTITIONS))

    async def append_and_fetch():
        async with installation.connection.producer() as producer, installation.connection.reader() as reader:
            appender = Appender(lambda: producer, journal.topic, PARTITIONS)
            appender.keep_for([journal.partition])
            reader.assign([journal])
            await appender.append([own_draft("default")])
            assert appender.broker_time_us() is None and appender.take_records() == {}
            for _ in range(2):
                async for records in read_to_end(reader):
                    appender.note_fetched(journal.partition, records)
                    assert appender.broker_time_us() >= records[0].timestamp * 1000
                await appender.append([own_draft("default")])
            return appender.broker_time_us()

    assert asyncio.run(append_and_fetch()) is not None
    assert sum("keeps the workers' times" in message for message in caplog.messages) == warnings
