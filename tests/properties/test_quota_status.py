"""Every amount of every quota follows from the objects and placements that exist, and from nothing else."""

import random
from collections import defaultdict

from tests.properties.history import aftermaths, play
from tests.properties.seeds import for_calm_seeds
from tests.scenario import START_US, Scenario
from tests.twins import quota
from tests.twins.quota.tree import BUILT_IN
from tests.twins.units import SECOND_US, amounts
from tests.twins.world import stored_key


@for_calm_seeds
def test_the_last_status_of_each_quota_is_what_the_twin_says_and_none_is_repeated(seed):
    last = {}
    for world, cycle in aftermaths(play(seed)):
        sent = cycle.records_of("QuotaStatus")
        assert [status["name"] for status in sent] == sorted({status["name"] for status in sent})
        for status in map(content, sent):
            assert last.pop(status["name"], None) != status
            if not status.get("deleted"):
                last[status["name"]] = status
        expected = quota.statuses(world)
        assert last.keys() == expected.keys(), cycle.time_us
        for name, fields in expected.items():
            assert {field: read(last[name], field) for field in fields} == fields, f"{name} at {cycle.time_us}"


def content(record):
    return {field: value for field, value in record.items() if field not in ("id", "time")}


def read(status, field):
    if field == "problem":
        return bool(status.get(field))
    if field in ("parent", "object", "pastUse"):
        return status.get(field)
    drops_zeros = status["name"] in BUILT_IN and field != "max"
    return {resource: value for resource, value in amounts(status[field]).items() if value or not drops_zeros}


@for_calm_seeds
def test_the_order_of_objects_within_a_batch_changes_no_runtime(seed):
    dice, cycles = random.Random(seed), play(seed)
    *_, (world, _) = aftermaths(cycles)
    objects = [pod.json for pod in world.pods.values()]
    objects += [thing for stored in world.objects.values() for thing in stored.values()]
    events = [{"type": "POLICY", "config": world.config}, *objects]

    first, *others = (statuses_in(Scenario().at(0, *dice.sample(events, len(events)))) for _ in range(3))

    assert first.keys() == quota.statuses(world).keys()
    assert others == [first, first]


@for_calm_seeds
def test_nor_does_the_order_in_which_quotas_change_among_other_events(seed):
    dice, scenario = random.Random(seed), Scenario()
    for cycle in play(seed):
        records = scenario.at((cycle.time_us - START_US) / SECOND_US, *with_quotas_shuffled(dice, cycle.events))
        assert statuses_in(records) == statuses_in(cycle.records_of("QuotaStatus"))


def with_quotas_shuffled(dice, events):
    """The events of one quota keep their order, and so do all those of other kinds."""
    lanes = defaultdict(list)
    for event in events:
        thing = event.get("object", event)
        lanes[stored_key(thing) if thing.get("kind") in ("ElasticQuota", "Queue") else None].append(event)
    draws = [key for key, lane in lanes.items() for _ in lane]
    return [lanes[key].pop(0) for key in dice.sample(draws, len(draws))]


def statuses_in(records):
    """Without last ones: whether a quota was ever in force within a batch does depend on the order."""
    return {
        each["name"]: content(each) for each in records if each["kind"] == "QuotaStatus" and not each.get("deleted")
    }
