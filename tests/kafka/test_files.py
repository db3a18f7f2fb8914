import json

import pytest

from streams.demo.manifests import bind_result, deleted, node, node_metric, pod
from streams.kafka.files import FileInputs
from streams.model.codec.reading import read_event
from streams.model.events import Rejected
from streams.model.records import Source


def read(tmp_path, *lines):
    path = tmp_path / "events.jsonl"
    path.write_text("".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines))
    faults = []
    reader = FileInputs("east", faults.append)
    return list(reader.read([str(path)])), faults, reader


def test_each_kind_gets_its_topic_and_key(tmp_path):
    decision = {"id": "1", "node": "n1", "pod": {"namespace": "ml", "name": "w"}}
    inputs, faults, _ = read(
        tmp_path,
        node("n1"),
        {"kind": "Pod", "metadata": {"name": "w"}},
        deleted(pod("w")),
        node_metric("n1", 0, "1"),
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "ml"}},
        bind_result(decision),
        {"type": "PAUSE"},
    )
    assert faults == []
    assert [(each.topic, each.key) for each in inputs] == [
        ("nodes", b"n1"),
        ("pods", b"default/w"),
        ("pods", b"default/w"),
        ("node-metrics", b"n1"),
        ("resources", b"Namespace/ml"),
        ("bind-results", b"ml/w"),
        ("pods", None),
    ]


def test_an_events_own_cluster_wins(tmp_path):
    inputs, _, _ = read(tmp_path, {"type": "ADDED", "cluster": "west", "object": node("n1")}, node("n2"))
    assert [each.cluster for each in inputs] == ["west", "east"]


def test_what_moorline_does_not_read_stays_out_of_kafka(tmp_path):
    web = pod("web")
    web["spec"]["containers"][0]["env"] = [{"name": "PASSWORD", "value": "hunter2"}]
    (sent,), _, _ = read(tmp_path, web)
    assert b"hunter2" not in sent.value


def test_an_unreadable_event_is_reported_and_sent_in_its_place(tmp_path):
    items = [{"metadata": each["metadata"], "spec": each["spec"]} for each in (pod("a"), pod("b", "lots"), pod("c"))]
    inputs, faults, reader = read(tmp_path, {"apiVersion": "v1", "kind": "PodList", "items": items}, "{oops", pod("d"))
    assert [each.key for each in inputs] == [b"default/a", b"default/b", b"default/c", None, b"default/d"]
    assert b"lots" in inputs[1].value and inputs[3].value.strip() == b"{oops"
    assert [fault.source.line for fault in faults] == [1, 2]
    assert reader.unreadable == 2


def test_what_only_files_may_hold_is_skipped(tmp_path):
    inputs, _, reader = read(tmp_path, {"type": "TICK", "time": "2026-01-01T00:00:00Z"}, {"kind": "Ingress"})
    assert inputs == []
    assert reader.skipped == {"TICK": 1, "Ingress": 1}


def test_an_array_is_sent_item_by_item(tmp_path):
    versioned = json.dumps(pod("a", labels={"version": "@"})).replace('"@"', "1.10")
    faulty = f"[{versioned}, 7, {json.dumps(pod('b', 'lots'))}]"
    inputs, faults, _ = read(tmp_path, [node("n1"), node("n2")], [], faulty)
    assert [each.key for each in inputs] == [b"n1", b"n2", b"default/a", None, b"default/b"]
    assert b'"version":"1.10"' in inputs[2].value
    cpu = "spec.containers[0].resources.requests.cpu"
    assert [(fault.source.line, fault.field) for fault in faults] == [(3, "[1]"), (3, cpu)]


def test_pods_get_their_generated_names_before_they_are_sent(tmp_path):
    good, bad = (pod("", cpu) | {"metadata": {"generateName": "task-"}} for cpu in ("1", "lots"))
    inputs, faults, _ = read(tmp_path, good, {"kind": "List", "items": [bad, good]}, good | {"cluster": "east"})
    assert [each.key for each in inputs] == [b"default/task-%05d" % count for count in (1, 2, 3, 4)]
    assert b"task-00002" in inputs[1].value
    assert [fault.field for fault in faults] == ["spec.containers[0].resources.requests.cpu"]


SECRET_CLASS = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": "fast"},
    "parameters": {"password": "hunter2"},
}


@pytest.mark.parametrize(
    "line",
    [
        json.dumps(SECRET_CLASS)[:-1] + ",}",
        SECRET_CLASS | {"metadata": {"name": "fast", "annotations": {"applied": ["hunter2"]}}},
        {"kind": "List", "items": SECRET_CLASS},
        {"type": "ADDED", "object": {"kind": "List", "items": [SECRET_CLASS, pod("w", "1GB")]}},
    ],
    ids=["broken", "annotation", "items", "watched list"],
)
def test_an_unreadable_event_stays_a_dead_letter_without_its_secrets(tmp_path, line):
    inputs, faults, _ = read(tmp_path, node("n1"), line, node("n2"))
    events = [event for each in inputs for event in read_event(each.value, Source(topic="t")).events]
    assert len(faults) == sum(isinstance(event, Rejected) for event in events) == 1
    assert not any(b"hunter2" in each.value for each in inputs)
