import asyncio

import pytest
from aiokafka.errors import ProducerFenced

from streams.kafka.admin import Layout, ensure_topics
from streams.kafka.batches import send_all
from streams.kafka.connection import Connection, stop_producer
from streams.kafka.patches.transactions import with_true_cause
from streams.kafka.topics import Topics


def test_every_call_of_a_producer_that_is_fenced_in_mid_transaction_says_so(broker, prefix):
    connection, topics = Connection(broker.address), Topics(prefix)

    async def run():
        await ensure_topics(connection, topics, Layout(1))
        old, new = (connection.new_producer(topics.transactional_id(0)) for _ in range(2))

        def send():
            return send_all(old, topics.named("decisions"), 0, [(None, b"{}", [])])

        try:
            await old.start()
            await old.begin_transaction()
            await new.start()
            for call in (send, send, old.commit_transaction, old.begin_transaction):
                with pytest.raises(ProducerFenced), with_true_cause(old):
                    await call()
        finally:
            await asyncio.gather(stop_producer(old), stop_producer(new))

    asyncio.run(run())
