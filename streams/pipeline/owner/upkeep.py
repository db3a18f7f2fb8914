"""Lets idle engines do the work that would otherwise stall a later step, within a share of the event loop's time."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from streams.pipeline.owner.state import PartitionState

log = logging.getLogger(__name__)

_SHARE = 0.2
# With a slow broker even a light trickle leaves no gap between rounds. A slice this often keeps up with one.
_MOST_PUT_OFF_SECONDS = 0.1
_IDLE_SECONDS = 1
_AFTER_FAULT_SECONDS = 60


async def keep_engines_up(states: Callable[[], Iterable[PartitionState]], unhurried: asyncio.Event) -> None:
    """Runs beside the rounds, until it is cancelled."""
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(_MOST_PUT_OFF_SECONDS):
                await unhurried.wait()
        await asyncio.sleep(work_one_slice(states()))


def work_one_slice(states: Iterable[PartitionState]) -> float:
    """Returns the seconds until the next is due."""
    started = time.monotonic()
    try:
        had_work = any(state.keep_up() for state in states)
    except Exception:  # ending the worker would only hand the same fault to the next
        log.exception("an engine failed between two steps, and its next steps may be slower")
        return _AFTER_FAULT_SECONDS
    return (time.monotonic() - started) * (1 - _SHARE) / _SHARE if had_work else _IDLE_SECONDS
