"""What follows a cycle for a gang, its status or its eviction, follows from the objects and Decisions that stand."""

from tests.properties.history import aftermaths, play
from tests.properties.holds import from_short_gangs
from tests.properties.seeds import for_many_seeds
from tests.twins.gang.status import overdue_members, short_gangs, statuses
from tests.twins.objects import key_of
from tests.twins.preemption.victims import is_immune
from tests.twins.quota.tree import is_protected

NOTES = ("gang-status/", "gang-short/")


@for_many_seeds
def test_the_last_status_of_each_gang_is_what_the_twin_says_and_none_is_repeated(seed):
    last = {}
    for world, cycle in aftermaths(play(seed)):
        sent = cycle.records_of("GangStatus")
        if cycle.is_paused:
            assert sent == []
            continue
        expected = statuses(world)
        assert [status["name"] for status in sent] == sorted({status["name"] for status in sent})
        for status in sent:
            name = status["name"]
            assert last.pop(name, None) != lasting(status)
            if not status.get("deleted"):
                last[name] = lasting(status)
                assert expected[name].items() <= status.items(), cycle.time_us
        assert last.keys() == expected.keys(), cycle.time_us
        for name, fields in expected.items():
            assert lasting(fields).items() <= last[name].items(), cycle.time_us


def lasting(status):
    return {field: value for field, value in status.items() if field not in ("id", "time", "message")}


@for_many_seeds
def test_gang_statuses_follow_quota_statuses_which_follow_decisions(seed):
    order = ["Decision", "QuotaStatus", "GangStatus"]
    for cycle in play(seed):
        kinds = [record["kind"] for record in cycle.records_of(*order)]
        assert kinds == sorted(kinds, key=order.index)


@for_many_seeds
def test_exactly_the_members_of_a_gang_that_has_been_short_for_too_long_are_evicted(seed):
    since_us = {}
    for world, cycle in aftermaths(play(seed)):
        if cycle.is_paused:
            continue
        short, evictions = short_gangs(world), from_short_gangs(cycle)
        since_us = {name: since_us.get(name, world.now_us) for name in short}
        sent = {key_of(each["pod"]): each["id"] for each in evictions}
        assert sent.keys() == due_to_go(world, short, since_us, sent), cycle.time_us
        assert all(each["for"] == each["pod"] for each in evictions)
        world.now_us = 2 * cycle.time_us if cycle.wake_us is None else cycle.wake_us - 1
        assert due_to_go(world, short, since_us, {}) == set(), f"no tick is asked for after {cycle.time_us}"


def due_to_go(world, short, since_us, just_sent):
    return {
        pod.key
        for name, gang in short.items()
        for pod in overdue_members(gang, since_us[name])
        if pod.eviction == just_sent.get(pod.key) and not (is_immune(world, pod) or is_protected(pod))
    }


@for_many_seeds
def test_a_gang_that_is_gone_has_no_row(seed):
    for world, cycle in aftermaths(play(seed)):
        if not cycle.is_paused:
            named = {
                key.partition("/")[2] for table, key in cycle.rows if table == "progress" and key.startswith(NOTES)
            }
            assert named == statuses(world).keys() | short_gangs(world).keys(), cycle.time_us
