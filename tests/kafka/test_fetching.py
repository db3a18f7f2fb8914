"""The fetcher against a real broker."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import NewTopic

from streams.kafka.admin import count_partitions
from streams.kafka.batches import send_all
from streams.kafka.connection import Connection
from streams.kafka.fetching import Jump, _Fetch, open_fetcher

FETCH_SESSION_ID_NOT_FOUND = 70


@asynccontextmanager
async def fetcher_of(broker, partition, *values):
    connection = Connection(broker.address)
    async with connection.admin() as admin:
        await admin.create_topics([NewTopic(partition.topic, 1, 1)])
    await count_partitions(connection, [partition.topic])
    async with connection.producer() as producer:
        await send_all(producer, *partition, [(None, value, []) for value in values])
    async with open_fetcher(connection, {partition: 0}) as fetcher:
        yield fetcher


async def next_values(fetcher, partition):
    while not (fetched := await fetcher.fetch([partition], 1)):
        pass
    return [record.value for record in fetched[partition]]


@pytest.fixture
def pods(prefix):
    return TopicPartition(prefix + "pods", 0)


def test_it_reads_to_an_end_within_a_batch_and_goes_on_from_there(broker, pods):
    async def run():
        async with fetcher_of(broker, pods, b"a", b"b", b"c") as fetcher:
            assert [record.value async for records in fetcher.read({pods: 2}) for record in records] == [b"a", b"b"]
            assert await next_values(fetcher, pods) == [b"c"]

    asyncio.run(run())


def test_an_offset_out_of_range_is_told_once_and_leads_to_the_start(broker, pods):
    async def run():
        async with fetcher_of(broker, pods, b"a") as fetcher:
            fetcher.offsets[pods] = 7
            assert await next_values(fetcher, pods) == [b"a"]
            assert (fetcher.take_jumps(), fetcher.take_jumps()) == ([Jump(pods, 7, 0)], [])

    asyncio.run(run())


@pytest.mark.parametrize("cause", ["nothing was wanted of the broker", "a partition failed"])
def test_a_new_session_closes_the_last(broker, pods, cause):
    """A broker has room for 1,000 of all its clients, and keeps one that is left open for two minutes at least."""

    async def run():
        async with fetcher_of(broker, pods, b"a") as fetcher:
            await next_values(fetcher, pods)
            ((node_id, session),) = fetcher._sessions.items()
            first_id = session.id
            if cause == "a partition failed":
                fetcher.offsets[pods] = 7
            else:
                await fetcher.fetch([], 0)
                fetcher.offsets[pods] = 0
            assert await next_values(fetcher, pods) == [b"a"]
            async with Connection(broker.address).client() as client:
                answer = await client.send(node_id, _Fetch(-1, 0, 1, 1, 1, first_id, 1, [], [], ""))
            assert answer.error_code == FETCH_SESSION_ID_NOT_FOUND

    asyncio.run(run())
