"""A JSON array of objects reads as a List."""

import pytest

from streams.model.codec.usual import read_usual
from streams.model.events import Delete, Upsert
from tests.model.samples import FILE, KAFKA, OBJECTS, pod, read, rejected


@pytest.mark.parametrize("source", [FILE, KAFKA])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda items: items,
        lambda items: {"type": "ADDED", "object": items},
        lambda items: {"type": "DELETED", "object": items},
        lambda items: {"kind": "List", "items": [items]},
        lambda items: [items],
    ],
)
def test_an_array_stands_wherever_a_list_does(source, wrap):
    events = read(wrap(OBJECTS), source).events
    assert events == read(wrap({"kind": "List", "items": OBJECTS}), source).events
    assert len(events) == len(OBJECTS) and all(isinstance(event, Upsert | Delete) for event in events)


def test_an_empty_array_holds_nothing():
    assert read(b" [ ]", KAFKA).events == []


def test_only_the_bad_items_are_lost():
    first, wrong, nameless, last = read([pod(), None, {"kind": "Pod", "metadata": {}}, pod()]).events
    assert isinstance(first, Upsert) and first == last
    assert (wrong.field, wrong.source, nameless.field) == ("[1]", FILE, "metadata.name")


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (b'[{"kind": "Pod"}, {"kind"', "not valid JSON"),
        (b'["--flag", 2]', "must be a JSON object"),
        (b"[" * 20 + b"{}" + b"]" * 20, "levels of lists"),
    ],
)
def test_an_array_that_is_no_list_of_objects_is_one_dead_letter(raw, message):
    assert read_usual(raw) is None
    letter = rejected(raw, KAFKA)
    assert (letter.field, message in letter.message) == ("", True)


def test_watch_events_in_an_array_are_told_what_to_do():
    assert "one event a line" in rejected([{"type": "ADDED", "object": pod()}]).message
