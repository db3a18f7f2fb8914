"""Each fails if an upgrade of Faust or aiokafka removes, or stops using, something that a hook relies on."""

import asyncio
import inspect
from types import SimpleNamespace

import faust
import pytest
from aiokafka import AIOKafkaConsumer
from aiokafka.consumer.fetcher import Fetcher, PartitionRecords
from faust.tables import TableManager
from faust.tables.recovery import Recovery
from faust.transport import consumer
from faust.transport.drivers import aiokafka as driver
from mode.utils.collections import ManagedUserDict

from streams.kafka.patches.fetcher import repair_fetcher
from streams.pipeline.hooks.consumer_thread import ConsumerThread
from streams.pipeline.hooks.pump import App, Pump, Runs
from streams.pipeline.hooks.tables import DeferredTable, NoRecovery, Tables

# Our class, what it overrides, and the class that calls that.
OVERRIDES = [
    (App, "_new_transport", faust.App),
    (Pump, "_drain_messages", consumer.Fetcher),
    (Pump, "_new_consumer_thread", consumer.ThreadDelegateConsumer),
    (Pump, "verify_event_path", consumer.Consumer),
    (ConsumerThread, "_create_worker_consumer", driver.AIOKafkaConsumerThread),
    (ConsumerThread, "_commit", driver.AIOKafkaConsumerThread),
    (ConsumerThread, "_fetch_records", driver.AIOKafkaConsumerThread),
    (Runs, "loads_key", faust.Schema),
    (Runs, "loads_value", faust.Schema),
    (DeferredTable, "on_key_set", ManagedUserDict),
    (DeferredTable, "on_key_del", ManagedUserDict),
    (Tables, "recovery", TableManager),
    (NoRecovery, "need_recovery", Recovery),
]
USED = [
    (consumer.Consumer, "_get_active_partitions"),
    (consumer.Consumer, "_getmany"),
    (consumer.Consumer, "_commit"),
    (consumer.Consumer, "_committed_offset"),
    (driver.AIOKafkaConsumerThread, "_ensure_consumer"),
    (consumer.ThreadDelegateConsumer, "_thread"),
    (AIOKafkaConsumer, "_coordinator.check_errors"),
    (TableManager, "_recovery"),
    (PartitionRecords, "_contains_abort_marker"),
    (Fetcher, "_pending_tasks"),
    (Fetcher, "_fetcher_timeout"),
    (Fetcher, "_get_actions_per_node"),
    (Fetcher, "_notify(self._wait_consume_future)"),
    (driver.Producer, "_ensure_producer"),
    (Fetcher, "_fetch_max_wait_ms"),
    (AIOKafkaConsumer, "_fetcher"),
]


@pytest.mark.parametrize(("ours", "name", "caller"), OVERRIDES)
def test_an_override_replaces_something_that_is_called(ours, name, caller):
    assert name in vars(ours)
    assert hasattr(ours.__mro__[1], name)
    assert f".{name}" in inspect.getsource(caller)


@pytest.mark.parametrize(("owner", "name"), USED)
def test_a_private_member_is_still_in_use(owner, name):
    assert f"self.{name}" in inspect.getsource(owner)


@pytest.mark.parametrize("name", ["isolation_level", "fetch_max_wait_ms"])
def test_the_consumer_reads_a_setting_only_when_it_starts(name):
    assert f"self._{name}" in inspect.getsource(AIOKafkaConsumer.start)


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
