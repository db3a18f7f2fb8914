"""Work between steps takes a bounded share of the time, and cannot end a worker."""

import asyncio
import time
from types import SimpleNamespace

from streams.pipeline.owner.upkeep import keep_engines_up, work_one_slice


def test_a_slice_is_one_engines_and_is_followed_by_a_pause_four_times_as_long():
    worked = []

    def state(name, has_work):
        def keep_up():
            worked.append(name)
            time.sleep(0.01)
            return has_work

        return SimpleNamespace(keep_up=keep_up)

    assert work_one_slice([state("idle", False), state("first", True), state("second", True)]) >= 4 * 0.02
    assert worked == ["idle", "first"]


def test_a_fault_is_logged_and_not_tried_again_at_once(caplog):
    assert work_one_slice([SimpleNamespace(keep_up=lambda: 1 / 0)]) > work_one_slice([]) > 0
    assert "ZeroDivisionError" in caplog.text


def test_no_slice_begins_while_a_round_is_in_a_hurry():
    async def slices_before_and_after():
        unhurried, slices = asyncio.Event(), []
        task = asyncio.create_task(keep_engines_up(lambda: slices.append(1) or [], unhurried))
        await asyncio.sleep(0)
        before = len(slices)
        unhurried.set()
        await asyncio.sleep(0)
        task.cancel()
        return before, len(slices)

    assert asyncio.run(slices_before_and_after()) == (0, 1)
