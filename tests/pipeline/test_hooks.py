"""Each fails if an upgrade of Faust or aiokafka removes, or stops using, something that a hook relies on."""

import asyncio
import inspect
from types import SimpleNamespace

import faust
import mode
import pytest
from aiokafka import AIOKafkaConsumer
from aiokafka.consumer.fetcher import Fetcher, PartitionRecords
from faust.tables import TableManager
from faust.tables.recovery import Recovery
from faust.transport import consumer
from faust.transport.drivers import aiokafka as driver

from streams.kafka.patches.fetcher import repair_fetcher
from streams.pipeline.hooks.consumer_thread import ConsumerThread
from streams.pipeline.hooks.pump import App, Pump, Runs
from streams.pipeline.hooks.tables import NoRecovery, Tables

# Our class, what it overrides, and the class that calls that.
OVERRIDES = [
    (App, "_new_transport", faust.App),
    (App, "on_init_dependencies", mode.Service),
    (Pump, "_drain_messages", consumer.Fetcher),
    (Pump, "_new_consumer_thread", consumer.ThreadDelegateConsumer),
    (Pump, "verify_event_path", consumer.Consumer),
    (Pump, "perform_seek", Recovery),
    (ConsumerThread, "on_partitions_assigned", driver.ConsumerRebalanceListener),
    (ConsumerThread, "_commit", driver.AIOKafkaConsumerThread),
    (Runs, "loads_key", faust.Schema),
    (Runs, "loads_value", faust.Schema),
    (Tables, "recovery", TableManager),
    (NoRecovery, "need_recovery", Recovery),
]
USED = [
    (consumer.Consumer, "_commit"),
    (driver.AIOKafkaConsumerThread, "_ensure_consumer"),
    (consumer.ThreadDelegateConsumer, "_thread"),
    (AIOKafkaConsumer, "_coordinator.check_errors"),
    (TableManager, "_recovery"),
    (PartitionRecords, "_contains_abort_marker"),
    (Fetcher, "_pending_tasks"),
    (driver.Producer, "_ensure_producer"),
]


@pytest.mark.parametrize(("ours", "name", "caller"), OVERRIDES)
def test_an_override_replaces_something_that_is_called(ours, name, caller):
    assert name in vars(ours)
    assert hasattr(ours.__mro__[1], name)
    assert f".{name}" in inspect.getsource(caller)


@pytest.mark.parametrize(("owner", "name"), USED)
def test_a_private_member_is_still_in_use(owner, name):
    assert f"self.{name}" in inspect.getsource(owner)


def test_the_fetcher_reads_batches_through_the_name_that_is_replaced():
    assert "= MemoryRecords(" in inspect.getsource(Fetcher)


def test_an_emptied_marker_aborts_nothing():
    repair_fetcher()
    assert PartitionRecords._contains_abort_marker(None, iter([])) is False


def test_closing_a_fetcher_that_is_backing_off_cancels_only_its_own_tasks():
    async def close():
        routine, *backing_off = [asyncio.create_task(asyncio.sleep(60)) for _ in range(3)]
        await Fetcher.close(SimpleNamespace(_fetch_task=routine, _fetch_waiters=(), _pending_tasks=backing_off))
        await asyncio.sleep(0)
        return [task.cancelled() for task in backing_off]

    repair_fetcher()
    assert asyncio.run(close()) == [True, True]
