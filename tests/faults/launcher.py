"""Runs `moorline worker` with a trap at each step of the protocol. The product itself has no fault points.

    python -m tests.faults.launcher ORDERS fenced|unfenced worker ...

A file `<point>.<signal>` in the folder ORDERS is an order. The first worker to reach that point takes it, by renaming
it to `taken.<pid>`, and sends itself the signal.
"""

import functools
import os
import signal
import sys
from pathlib import Path

from tests.faults.bug import plant

OPENING_POINTS = ("before-fence", "after-fence", "after-read", "after-restore")
FOLLOWING_POINTS = ("before-advance", "after-advance")
RUNNING_POINTS = (
    *("before-append", "after-append", "before-apply", "after-apply", "before-begin", "after-begin"),
    *("before-commit", "after-commit", "before-offsets", "after-offsets"),
)


def reach(orders, point):
    for name in ("SIGKILL", "SIGSTOP"):
        try:
            os.rename(f"{orders}/{point}.{name}", f"{orders}/taken.{os.getpid()}")
        except FileNotFoundError:
            continue
        os.kill(os.getpid(), getattr(signal, name))


def trap(orders, owner, name, before=None, after=None, when=lambda *_: True):
    method = getattr(owner, name)

    def reach_if_due(point, arguments):
        if point and when(*arguments):
            reach(orders, point)

    @functools.wraps(method)
    async def waiting(*arguments):
        reach_if_due(before, arguments)
        result = await method(*arguments)
        reach_if_due(after, arguments)
        return result

    setattr(owner, name, waiting)


def hold_spares_back(orders, replica_type):
    """While the file `lag` exists a spare reads nothing, until it must take over."""
    keep_up = replica_type._keep_up

    async def keep_up_unless_held(replica):
        return False if (orders / "lag").exists() else await keep_up(replica)

    replica_type._keep_up = keep_up_unless_held


def set_traps(orders):
    from aiokafka import AIOKafkaProducer

    from streams.pipeline.hooks.consumer_thread import ConsumerThread
    from streams.pipeline.journal.appender import Appender
    from streams.pipeline.owner.changelog import Changelog
    from streams.pipeline.owner.owner import Owner
    from streams.pipeline.owner.replica import Replica

    def is_owner(producer):
        return producer._txn_manager is not None and producer._txn_manager.transactional_id is not None

    def has_inputs(_, drafts):
        return any(draft.record.source for draft in drafts)

    def has_decisions(_, outcome):
        return "decisions" in outcome.outbox.messages

    hold_spares_back(orders, Replica)
    trap(orders, AIOKafkaProducer, "start", "before-fence", "after-fence", is_owner)
    trap(orders, Changelog, "read", after="after-read")
    trap(orders, Replica, "take_over", after="after-restore")
    trap(orders, Replica, "_advance", *FOLLOWING_POINTS)
    trap(orders, Appender, "append", "before-append", "after-append", has_inputs)
    trap(orders, Owner, "apply", "before-apply", "after-apply")
    trap(orders, Changelog, "commit", "before-begin", "after-commit", has_decisions)
    trap(orders, AIOKafkaProducer, "begin_transaction", after="after-begin")
    trap(orders, AIOKafkaProducer, "commit_transaction", "before-commit")  # every record has been sent by then
    trap(orders, ConsumerThread, "_commit", "before-offsets", "after-offsets")


def turn_fencing_off():
    from streams.kafka.topics import Topics

    shared = Topics.transactional_id
    Topics.transactional_id = lambda topics, partition: f"{shared(topics, partition)}-{os.getpid()}"


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the command would set it too late
    plant()
    set_traps(Path(sys.argv.pop(1)))
    if sys.argv.pop(1) == "unfenced":
        turn_fencing_off()

    from streams.cli.main import main

    main()
