"""The quick ways of reading give what the full reader gives."""

import json

import pytest

from streams.model.base.times import format_time, parse_time
from streams.model.codec.reading import read_event
from streams.model.codec.usual import read_usual
from streams.model.events import Rejected
from tests.fuzz.extremes import variations
from tests.fuzz.world import SAMPLES
from tests.model.samples import KAFKA, NOON_US, OBJECTS, OTHER_EVENTS, container, label, pod, stored


def forms(manifest):
    yield json.dumps(manifest).encode()
    for event_type in ("ADDED", "MODIFIED", "DELETED"):
        for sort_keys in (False, True):
            yield json.dumps({"type": event_type, "object": manifest}, sort_keys=sort_keys).encode()


@pytest.mark.parametrize("manifest", OBJECTS, ids=label)
def test_every_kind_is_read_in_one_pass(manifest):
    for value in forms(manifest):
        assert [read_usual(value)] == read_event(value, KAFKA).events


def test_whatever_is_read_in_one_pass_is_read_alike():
    damaged = [each for sample in SAMPLES for _, each in variations(sample)]
    values = [json.dumps(each).encode() for each in [*damaged, *OTHER_EVENTS]]
    quick = {value: event for value in values if (event := read_usual(value))}
    assert len(values) > len(quick) > len(values) / 4
    for value, event in quick.items():
        assert read_event(value, KAFKA).events == [event]


@pytest.mark.parametrize(
    "change",
    [{"apiVersion": "other.example/v1"}, {"kind": None}, {"kind": "Secret"}, {"metadata": {"name": "a/b"}}],
    ids=str,
)
def test_a_fault_is_left_to_the_full_reader(change):
    for value in forms({name: member for name, member in (pod() | change).items() if member}):
        assert read_usual(value) is None
        assert isinstance(read_event(value, KAFKA).events[0], Rejected)


def test_pods_of_one_template_keep_what_is_their_own():
    def twins(metadata=None, **spec):
        return [stored(pod({"name": name, "uid": name} | (metadata or {}), **spec)) for name in "ab"]

    first, second = twins(containers=[container(requests={"cpu": "1"})])
    assert first.shape is second.shape and (first.name, second.name) == ("a", "b")
    claiming = twins(volumes=[{"name": "disk", "ephemeral": {}}])
    assert [each.shape.claims[0].name for each in claiming] == ["a-disk", "b-disk"]
    gathering = twins({"annotations": {"volcano.sh/network-topology-mode": "soft"}})
    assert [each.membership.gang for each in gathering] == ["default/podgroup-a", "default/podgroup-b"]


def test_times_as_kubernetes_writes_them():
    for seconds in range(0, 800 * 86_400, 86_400 + 3661):
        assert parse_time(format_time(NOON_US + seconds * 10**6)) == NOON_US + seconds * 10**6
    for text in ("2026-02-30T00:00:00Z", "2026-01-01T24:00:00Z", "2026-01-01T00:00:60Z", "2026-01-01X00:00:00Z"):
        with pytest.raises(ValueError, match=text):
            parse_time(text)
