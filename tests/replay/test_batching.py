import json

import pytest

from streams.model.base.times import format_time, parse_time
from streams.model.files.documents import Document
from streams.replay.batching import cut_batches
from streams.replay.inputs import read_input
from tests.replay.histories import added, at, node, pod, tick

EPOCH = "1970-01-01T00:00:00Z"
READY = {"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": at(3), "lastHeartbeatTime": at(7)}]}


def inputs(documents):
    return (read_input("f", Document(line, json.dumps(value).encode())) for line, value in enumerate(documents, 1))


def cut(*documents, now=None):
    return [
        (cluster, format_time(batch.time_us), [event.object.name for event in batch.events])
        for cluster, batch in cut_batches(inputs(documents), now and parse_time(now))
    ]


def test_only_a_later_time_starts_a_batch():
    history = pod("leading"), added(pod("a"), 5), pod("none"), added(pod("earlier"), 1), added(pod("b"), 6)
    assert cut(*history) == [("default", at(5), ["leading", "a", "none", "earlier"]), ("default", at(6), ["b"])]


def test_a_tick_is_an_empty_batch_or_joins_the_batch_of_its_time():
    assert cut(tick(1), tick(2), added(pod("a"), 2), tick(2), tick(3)) == [
        ("default", at(1), []),
        ("default", at(2), ["a"]),
        ("default", at(3), []),
    ]


def test_each_cluster_has_its_own_time():
    history = [
        added(pod("a"), 9, cluster="east"),
        added(pod("b"), 1, cluster="west"),
        added(pod("c"), 2, cluster="west"),
        added(pod("d"), cluster="east"),
        pod("e", creationTimestamp=at(4)),
    ]
    assert cut(*history) == [
        ("west", at(1), ["b"]),
        ("west", at(2), ["c"]),
        ("default", at(4), ["e"]),
        ("east", at(9), ["a", "d"]),
    ]


@pytest.mark.parametrize(
    ("document", "time"),
    [
        (node(), EPOCH),
        (pod("a", creationTimestamp=at(5)), at(5)),
        (node(**READY), at(7)),
        (added(node(**READY)), at(7)),
        ({"apiVersion": "v1", "kind": "List", "items": [node(**READY), pod("a", creationTimestamp=at(5))]}, at(7)),
        ({"apiVersion": "v1", "kind": "List", "items": [node(), {"kind": "Deployment", "status": READY}]}, EPOCH),
        (
            {
                "apiVersion": "metrics.k8s.io/v1beta1",
                "kind": "NodeMetrics",
                "metadata": {"name": "n1"},
                "timestamp": at(8),
                "usage": {"cpu": "1"},
            },
            at(8),
        ),
    ],
)
def test_a_dump_is_judged_as_of_its_newest_time(document, time):
    assert [batch[1] for batch in cut(document, pod("last"))] == [time]


def test_now_applies_only_where_no_event_carries_a_time():
    assert cut(pod("a", creationTimestamp=at(50)), now=at(9)) == [("default", at(9), ["a"])]
    assert cut(added(pod("a"), 1), now=at(9)) == [("default", at(1), ["a"])]


def test_other_kinds_make_no_batch():
    assert cut({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}}) == []


def test_a_batch_comes_out_before_the_rest_is_read():
    remaining = inputs([tick(1), tick(2), tick(3)])
    next(cut_batches(remaining))
    assert len(list(remaining)) == 1


def test_the_conditions_in_an_array_date_a_dump():
    assert cut([node(**READY), pod("a")]) == [("default", at(7), ["n1", "a"])]
