"""Work between steps takes a bounded share of the time, and cannot end a worker."""

import asyncio
from types import SimpleNamespace

import pytest

from streams.pipeline.owner import upkeep
from streams.pipeline.owner.upkeep import keep_engines_up, work_one_slice


def test_a_slice_is_one_engines_and_is_followed_by_a_pause_four_times_as_long(monkeypatch):
    worked = []
    monkeypatch.setattr(upkeep, "time", SimpleNamespace(monotonic=lambda: 0.01 * len(worked)))

    def state(name, has_work):
        def keep_up():
            worked.append(name)
            return has_work

        return SimpleNamespace(keep_up=keep_up)

    pause_seconds = work_one_slice([state("idle", False), state("first", True), state("second", True)])

    assert pause_seconds == pytest.approx(4 * 0.02)
    assert worked == ["idle", "first"]


def test_a_fault_is_logged_and_not_tried_again_at_once(caplog):
    assert work_one_slice([SimpleNamespace(keep_up=lambda: 1 / 0)]) > work_one_slice([]) > 0
    assert "ZeroDivisionError" in caplog.text


def test_no_slice_begins_while_a_round_is_in_a_hurry(monkeypatch):
    monkeypatch.setattr(upkeep, "_MOST_PUT_OFF_SECONDS", 3600)

    async def has_sliced_before_and_after():
        unhurried, sliced = asyncio.Event(), asyncio.Event()
        task = asyncio.create_task(keep_engines_up(lambda: sliced.set() or [], unhurried))
        for _ in range(100):
            await asyncio.sleep(0)
        before = sliced.is_set()
        unhurried.set()
        after = await asyncio.wait_for(sliced.wait(), 60)
        task.cancel()
        return before, after

    assert asyncio.run(has_sliced_before_and_after()) == (False, True)


def test_rounds_that_are_always_in_a_hurry_do_not_put_it_off_for_ever():
    async def has_sliced():
        sliced = asyncio.Event()
        task = asyncio.create_task(keep_engines_up(lambda: sliced.set() or [], asyncio.Event()))
        try:
            return await asyncio.wait_for(sliced.wait(), 60)
        finally:
            task.cancel()

    assert asyncio.run(has_sliced())


def test_one_cancellation_ends_it_whenever_that_comes():
    async def ends_if_cancelled_after(passes):
        unhurried = asyncio.Event()
        unhurried.set()
        task = asyncio.create_task(keep_engines_up(list, unhurried))
        for _ in range(passes):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task], timeout=10)
        return task.cancelled()

    assert all(asyncio.run(ends_if_cancelled_after(passes)) for passes in range(6))
