import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.model.base.faults import Fault
from streams.model.codec.reading import read_event
from streams.model.codec.rejection import LONGEST_PAYLOAD
from streams.model.codec.writing import read_object, read_written, write_event, write_tick
from streams.model.events import BindResult, Delete, Heartbeat, Rejected, Subject, Sync, Upsert
from tests.model.samples import (
    EVENTS,
    FILE,
    KAFKA,
    NOON,
    NOON_US,
    container,
    label,
    manifest,
    only,
    pod,
    read,
    rejected,
    stored,
)

BAD_CONTAINER = container(requests={"cpu": "two"})


def assert_survives_writing(event):
    assert read_written(write_event(event)) == event
    line = write_event(event, cluster="east", time_us=NOON_US)
    parsed = read(line)
    assert b"\n" not in line
    assert (parsed.events, parsed.cluster, parsed.time_us) == ([event], "east", NOON_US)
    if isinstance(event, Upsert):
        assert read_object(event.object.kind, event.source) == event.object


@pytest.mark.parametrize("sample", EVENTS, ids=label)
def test_every_event_survives_being_written(sample):
    event = only(sample)
    assert isinstance(event, Rejected) == (sample.get("type") == "REJECTED")
    assert_survives_writing(event)


def places(value):
    """Every container in a JSON value, with each of its keys."""
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from places(value[key])


ODD_VALUES = [None, True, -1, 0, 1.5, 2.0, 1e300, 10**30, "", "x", "a/b", "é\n", [], [None], [1.5], {}, {"a": [0.5]}]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.sampled_from(EVENTS[:1] * 10 + EVENTS), st.data())
def test_a_damaged_event_is_read_or_rejected_and_survives_being_written(sample, data):
    damaged = json.loads(json.dumps(sample))
    for _ in range(data.draw(st.integers(1, 3))):
        parent, key = data.draw(st.sampled_from(list(places(damaged))))
        parent[key] = copy.deepcopy(data.draw(st.sampled_from(ODD_VALUES)))
    for event in read(damaged).events:
        assert_survives_writing(event)


@pytest.mark.parametrize(
    "raw",
    [
        b"",
        b"{",
        b"[1]",
        b"7",
        b"null",
        b"\xff",
        b'{"kind":"\xff"}',
        b'{"kind":"\\ud800"}',
        pytest.param(b"[" * 100_000, id="deep"),
    ],
)
def test_what_is_no_json_object_is_rejected(raw):
    event = rejected(raw, KAFKA, key=b"k\xff")
    assert ("JSON" in event.message or "nested" in event.message, event.source, event.key) == (True, KAFKA, "k\ufffd")
    assert_survives_writing(event)


def test_no_depth_of_nesting_raises():
    for depth in (*range(800, 1010), 20_000):
        raw = json.dumps(pod(overhead={"cpu": "@"})).replace('"@"', "[" * depth + "]" * depth)
        assert rejected(raw.encode()).message


@pytest.mark.parametrize(
    ("event", "field"),
    [
        ({}, "kind"),
        ({"type": "ADDED"}, "object"),
        ({"type": "ADDED", "object": 5}, "object"),
        ({"type": "ERROR", "object": {"kind": "Status"}}, "type"),
        ({"type": "ADDED", "object": pod(), "time": "noon"}, "time"),
        ({"type": "ADDED", "object": pod(), "cluster": []}, "cluster"),
        ({"type": "TICK"}, "time"),
        ({"type": "SYNC", "phase": "middle", "kind": "Pod"}, "phase"),
        ({"type": "HEARTBEAT", "validSeconds": 0}, "validSeconds"),
        ({"kind": "BindResult", "pod": {"name": "a"}, "bound": "false"}, "bound"),
        ({"kind": "PodList", "items": 5}, "items"),
        ({"kind": "Node"}, "metadata"),
        (manifest("Node", 0), "apiVersion"),
        ({"kind": "NodeList", "apiVersion": "v1", "items": [manifest("Node", False)]}, "apiVersion"),
        (manifest("Node", metadata={"name": ""}), "metadata.name"),
        (manifest("Node", metadata={"name": "a/b"}), "metadata.name"),
        (pod({"namespace": "a/b"}), "metadata.namespace"),
        (pod({"labels": {"app": []}}), "metadata.labels.app"),
        (pod({"creationTimestamp": "yesterday"}), "metadata.creationTimestamp"),
        (pod(nodeName="a/b"), "spec.nodeName"),
        (pod(priority=2**31), "spec.priority"),
        (pod(containers=[container(), BAD_CONTAINER]), "spec.containers[1].resources.requests.cpu"),
        (
            pod(status={"conditions": [{}, {"type": "Initialized", "status": "True", "lastTransitionTime": "x"}]}),
            "status.conditions[1].lastTransitionTime",
        ),
    ],
)
def test_a_rejection_names_the_field(event, field):
    assert rejected(event).field == field


def test_null_is_absent():
    spelled_out = pod({"labels": None, "namespace": None}, nodeName=None, overhead={"cpu": None}, volumes=None)
    assert stored(spelled_out) == stored(pod())


def test_in_a_list_only_the_bad_item_is_rejected():
    items = [{"metadata": {"name": "a"}}, 5, pod(containers=[BAD_CONTAINER]), {"metadata": {"name": "b"}}]
    first, number, bad, last = read({"kind": "PodList", "apiVersion": "v1", "items": items}).events
    assert (first.object.key, last.object.key) == ("default/a", "default/b")
    assert (number.field, bad.subject.name, json.loads(bad.payload)) == ("items[1]", "x", items[2])


def test_items_of_a_typed_list_take_its_api_version():
    groups = {"kind": "PodGroupList", "apiVersion": "scheduling.volcano.sh/v1beta1"}
    event = only(groups | {"items": [{"metadata": {"name": "a"}}]})
    assert event.object.definition.volcano
    assert_survives_writing(event)


def test_an_unreadable_object_can_still_be_deleted():
    broken = pod({"uid": "u", "resourceVersion": "9", "labels": 5}, containers=[BAD_CONTAINER])
    assert only({"type": "DELETED", "object": broken}) == Delete("Pod", "default", "x", "u", 9)


@pytest.mark.parametrize(("phase", "node_name"), [("Running", "n1"), ("Failed", "")])
def test_a_rejected_pod_names_the_node_that_it_may_occupy(phase, node_name):
    broken = pod({"uid": "u", "labels": 5}, {"phase": phase}, nodeName="n1")
    assert rejected(broken).subject == Subject("Pod", "default", "x", "u", node_name)


@pytest.mark.parametrize(
    "other",
    [manifest("Secret", type="Opaque", data={"key": "hunter2"}), manifest("Node", "longhorn.io/v1beta2")],
    ids=label,
)
def test_other_kinds_are_skipped_in_files_and_rejected_on_kafka(other):
    parsed = read(other)
    assert (parsed.events, len(parsed.skipped)) == ([], 1)
    assert "hunter2" not in rejected(other, KAFKA).payload


@pytest.mark.parametrize("name", ["TICK", "POLICY", "AWAIT_POLICY", "REJECTED"])
def test_kafka_cannot_send_what_only_files_may_say(name):
    assert "only from files" in rejected({"type": name, "time": NOON}, KAFKA).message


def test_a_tick_and_a_bookmark_are_no_events():
    tick = read(write_tick("east", NOON_US))
    assert (tick.events, tick.cluster, tick.time_us) == ([], "east", NOON_US)
    assert read({"type": "BOOKMARK", "object": {"kind": "Pod"}}).events == []


def test_control_events():
    beat = {"type": "HEARTBEAT", "validSeconds": 60, "sentTime": NOON}
    assert only(beat) == Heartbeat(60_000_000, NOON_US)
    assert only(beat, KAFKA, timestamp_us=5000) == Heartbeat(60_000_000, 5000)
    assert "timestamp" in rejected(beat, KAFKA, timestamp_us=NOON_US * 1000).message
    assert only({"type": "SYNC", "phase": "end", "kind": "NodeMetrics", "list": 7}) == Sync(
        "end", "NodeMetric", None, "7"
    )
    assert only({"kind": "BindResult", "pod": {"name": "a"}, "bound": True}) == BindResult("default", "a", True)


@pytest.mark.parametrize(
    ("key", "kind", "expected"),
    [
        (b"ml/w-0", "Pod", Delete("Pod", "ml", "w-0")),
        (b"w-0", "Pod", Delete("Pod", "default", "w-0")),
        (b"n1", "Node", Delete("Node", "", "n1")),
        (b"Namespace/ml", None, Delete("Namespace", "", "ml")),
        (b"PersistentVolumeClaim/ml/data", None, Delete("PersistentVolumeClaim", "ml", "data")),
    ],
)
def test_a_tombstone_deletes_what_its_key_names(key, kind, expected):
    assert read_event(None, KAFKA, key=key, tombstone_kind=kind).events == [expected]


@pytest.mark.parametrize(
    ("key", "kind"),
    [(None, "Pod"), (b"ml/", "Pod"), (b"a/b/c", "Pod"), (b"ml/n1", "Node"), (b"ml/a", None), (b"\xff", "Pod")],
)
def test_a_tombstone_with_a_wrong_key_is_rejected(key, kind):
    (event,) = read_event(None, KAFKA, key=key, tombstone_kind=kind).events
    assert event.field == "key"


SECRETIVE = [
    pod(containers=[container(env=[{"name": "KEY", "value": "hunter2"}])]),
    pod(containers=[container(args=["--key=hunter2"])]),
    pod(initContainers=[container(livenessProbe={"exec": {"command": ["login", "hunter2"]}})]),
    pod({"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}}),
    pod({"annotations": {"original": json.dumps({"args": ["hunter2"]})}}),
]


@pytest.mark.parametrize("secretive", SECRETIVE)
def test_secrets_are_never_kept(secretive):
    raw = json.dumps(secretive).encode()
    inputs = [
        raw,
        raw.replace(b'"spec": {', b'"spec": {"priority": "high", '),
        raw[:-1],
        raw.decode().encode("utf-16"),
        json.dumps(raw.decode()).encode(),
        json.dumps([secretive]).encode(),
    ]
    for each in inputs:
        assert b"hunter2" not in write_event(only(each))


def test_a_payload_is_cut_short():
    assert len(rejected(pod({"labels": {"a": "b" * 100_000}}, priority="high")).payload) == LONGEST_PAYLOAD


def test_a_row_that_is_not_slim_json_is_a_fault():
    with pytest.raises(Fault, match="must be Node"):
        read_object("Node", only(pod(), FILE).source)
