"""What the binder writes into a status, and in which order. These need no server."""

import asyncio
import json
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from streams.kube.api import ApiError
from streams.kube.binder.pacing import Pacing
from streams.kube.binder.statuses import writer
from streams.kube.binder.statuses.backlog import Backlog
from streams.kube.binder.statuses.kinds import changed_fields, find_target
from streams.kube.binder.statuses.records import GangStatus, QuotaStatus, read_status
from streams.model import records
from streams.model.records import StatusOwner, encode_record
from tests.kube.by_hand import SURE_TERM

VOLCANO, PLUGINS = "scheduling.volcano.sh/v1beta1", "scheduling.x-k8s.io/v1alpha1"
NATIVE = "scheduling.k8s.io/v1beta1"
NO_ROOM = {"reason": "NotEnoughResources", "message": "no room"}


def owner(api_version=VOLCANO, kind="PodGroup", uid="u"):
    return StatusOwner(api_version, kind, "ml", "job", uid)


def gang(phase, api_version=VOLCANO, **fields):
    return GangStatus(owner(api_version), phase, **fields)


def fields(status, old=None, now="now"):
    return changed_fields(status, find_target(status), {"status": old}, now)


def conditions(status, old=None):
    return [(each["type"], each["status"], each["reason"]) for each in fields(status, old).get("conditions") or ()]


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (gang("Inqueue"), []),
        (gang("Inqueue", **NO_ROOM), [("Unschedulable", "True", "NotEnoughResources")]),
        (gang("Running"), [("Scheduled", "True", "Scheduled")]),
        (gang("Completed"), [("Scheduled", "True", "Scheduled")]),
        (gang("Inqueue", NATIVE), []),
        (gang("Inqueue", NATIVE, **NO_ROOM), [("PodGroupInitiallyScheduled", "False", "Unschedulable")]),
        (gang("Running", NATIVE), [("PodGroupInitiallyScheduled", "True", "Scheduled")]),
        (gang("Unknown", NATIVE, ran_earlier=True, **NO_ROOM), [("PodGroupInitiallyScheduled", "True", "Scheduled")]),
        (gang("Running", "scheduling.k8s.io/v1alpha2"), [("PodGroupScheduled", "True", "Scheduled")]),
    ],
)
def test_the_condition_and_that_it_is_written_once(status, expected):
    assert conditions(status) == expected
    assert fields(status, fields(status), now="later") == {}


@pytest.mark.parametrize(
    ("phase", "failed", "expected"),
    [("Unknown", 0, "Pending"), ("Running", 1, "Running"), ("Completed", 0, "Finished"), ("Completed", 1, "Failed")],
)
def test_the_phases_of_scheduler_plugins(phase, failed, expected):
    written = fields(gang(phase, PLUGINS, running=2, failed=failed))

    assert written == {"phase": expected, "running": 2, "succeeded": 0, "failed": failed}


def test_a_new_message_is_no_transition_but_a_new_condition_is():
    old = fields(gang("Inqueue", **NO_ROOM), now="first")

    (reworded,) = fields(gang("Inqueue", reason="NotEnoughTasks", message="1 of 2"), old)["conditions"]
    (scheduled,) = fields(gang("Running"), old)["conditions"]

    assert (reworded["message"], reworded["lastTransitionTime"]) == ("1 of 2", "first")
    assert scheduled["lastTransitionTime"] == "now"
    assert fields(gang("Inqueue"), old)["conditions"] is None


def test_zeros_that_a_controller_left_out_are_not_written_again():
    assert fields(gang("Inqueue"), {"phase": "Inqueue", "conditions": []}) == {}


def test_a_native_group_stays_scheduled_and_keeps_the_conditions_of_others():
    other = {"type": "DisruptionTarget", "status": "True", "reason": "Preempted"}
    waiting = fields(gang("Inqueue", NATIVE, **NO_ROOM), {"conditions": [other]})
    running = fields(gang("Running", NATIVE), waiting)

    assert fields(gang("Inqueue", NATIVE), waiting) == {"conditions": [other]}
    assert [each["status"] for each in running["conditions"]] == ["True", "True"]
    assert fields(gang("Unknown", NATIVE, **NO_ROOM), running) == {}


@pytest.mark.parametrize("old", ["text", {"conditions": "text", "used": 3}, {"conditions": [3], "used": {"cpu": []}}])
def test_a_malformed_status_is_replaced(old):
    assert conditions(gang("Running"), old) == [("Scheduled", "True", "Scheduled")]
    assert fields(QuotaStatus({"cpu": "1"}, owner(PLUGINS, "ElasticQuota")), old) == {"used": {"cpu": "1"}}


def test_amounts_are_compared_by_value_and_one_that_has_gone_is_removed():
    quota = QuotaStatus({"cpu": "1500m", "memory": str(3 << 30)}, owner(VOLCANO, "Queue"))

    assert fields(quota, {"allocated": {"cpu": 1.5, "memory": "3072Mi"}}) == {}
    assert fields(quota, {"allocated": {"gpu": "1"}}) == {"allocated": {"cpu": "1500m", "memory": "3Gi", "gpu": None}}


@pytest.mark.parametrize("named", [owner("v1", "Pod"), owner("example.com/v1"), owner(PLUGINS, "ElasticQuota")])
def test_a_record_cannot_name_just_any_object(named):
    assert find_target(GangStatus(named, "Running")) is None


def read(earlier=None, **fields):
    record = records.GangStatus(**{"name": "ml/job", "object": owner(), "phase": "Inqueue"} | fields)
    return read_status(encode_record(record), earlier, {"moorline"})


def test_only_a_gang_of_another_scheduler_is_skipped():
    assert [read(scheduler_name=name) is None for name in ("moorline", None, "other")] == [False, False, True]


def test_a_tombstone_and_a_quota_without_an_object_leave_nothing_to_write():
    built_in = json.dumps({"kind": "QuotaStatus", "used": {"cpu": "1"}}).encode()

    assert read_status(None, gang("Running"), ()) is None
    assert read_status(built_in, None, ()) is None


def test_a_start_is_remembered_but_not_for_a_namesake():
    assert read(read(read(phase="Running"))).ran_earlier
    assert not read(read(phase="Running"), object=owner(uid="new")).ran_earlier


def test_news_goes_first_and_the_newest_of_a_key_wins():
    async def run():
        backlog = Backlog()
        backlog.catch_up(dict.fromkeys((b"oldest", b"deleted", b"changed", b"newest"), gang("Completed")))
        backlog.put(b"deleted", None)
        backlog.put(b"changed", gang("Inqueue"))
        backlog.put(b"changed", gang("Running"))
        return [await backlog.take() for _ in range(len(backlog))]

    taken = [(key, status.phase) for key, status in asyncio.run(run())]

    assert taken == [(b"changed", "Running"), (b"newest", "Completed"), (b"oldest", "Completed")]


def test_a_key_is_with_one_writer_at_a_time_and_a_repeat_is_no_work():
    async def run():
        backlog = Backlog(rest_seconds=0)
        backlog.put(b"a", gang("Inqueue"))
        first = await backlog.take()
        backlog.put(b"a", gang("Running"))
        backlog.put(b"b", gang("Inqueue"))
        second = await backlog.take()
        backlog.finish(*first)
        third = await backlog.take()
        assert (second[0], third) == (b"b", (b"a", gang("Running")))
        backlog.finish(*second)
        backlog.finish(*third)
        backlog.put(b"a", gang("Running"))
        assert len(backlog) == 0

    asyncio.run(run())


async def write_with(write, backlog, until, pacing=None):
    """Runs a Writer whose requests are `write`, and returns how many tries it counted as failed."""
    results = {name: Mock() for name in ("written", "failed")}
    objects = SimpleNamespace(write=write)
    running = asyncio.create_task(writer.Writer(objects, backlog, SURE_TERM, pacing or Pacing(1, 1), results).run())
    await asyncio.wait_for(until, 60)
    running.cancel()
    return results["failed"].inc.call_count


@pytest.mark.parametrize(
    ("error", "failures"),
    [(ApiError(403, "no"), 1), (ApiError(409, "changed"), 0), (TimeoutError(), 1), (KeyError("metadata"), 1)],
)
def test_after_a_failure_the_newest_status_is_written(error, failures):
    async def run():
        backlog, tried, done = Backlog(rest_seconds=0), [], asyncio.Event()

        async def write(status, _):
            tried.append(status.phase)
            if len(tried) == 1:
                backlog.put(b"a", replace(status, phase="Running"))
                raise error
            done.set()
            return "written"

        backlog.put(b"a", gang("Inqueue"))
        assert await write_with(write, backlog, done.wait()) == failures
        assert (tried, len(backlog), backlog.failing) == (["Inqueue", "Running"], 0, 0)

    asyncio.run(run())


def test_writes_that_hang_hold_no_turn_of_a_bind_or_a_report(monkeypatch):
    monkeypatch.setattr(writer, "_PATIENCE_SECONDS", None)

    async def run():
        backlog, pacing, hanging = Backlog(), Pacing(1, 1), asyncio.Barrier(writer.WRITES_AT_ONCE + 1)

        async def hang(*_):
            await hanging.wait()
            await asyncio.Event().wait()

        async def take_turns():
            await hanging.wait()
            for turn in (pacing.bind, pacing.poll, pacing.eviction, pacing.report):
                async with turn():
                    assert len(backlog) == 100

        backlog.catch_up({b"%d" % number: gang("Inqueue") for number in range(100)})
        await write_with(hang, backlog, take_turns(), pacing)

    asyncio.run(run())
