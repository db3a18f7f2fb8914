"""Pods in files that have only a `generateName`."""

import json

import pytest

from streams.model.codec.generated_names import GeneratedNames
from streams.replay.checking import check_file
from streams.replay.run import replay_files
from tests.model.samples import FILE, KAFKA, rejected
from tests.replay.histories import added, node, pod, write


def task(prefix="task-", cpu="100m"):
    return pod("", cpu) | {"metadata": {"generateName": prefix}}


def placed(*files):
    records = replay_files(*files)
    return [(each["cluster"], each["pod"]["name"]) for each in records if each.get("status") == "Scheduled"]


def test_each_prefix_counts_across_files_and_within_its_cluster(tmp_path):
    first = write(tmp_path / "a", node(), task(), task("job-"), added(node(), cluster="west"))
    second = write(tmp_path / "b", added(task(), cluster="west"), added(task(), cluster="default"))
    names = [("default", "job-00001"), ("default", "task-00001"), ("default", "task-00002"), ("west", "task-00001")]
    assert placed(first, second) == names


def test_pods_in_every_kind_of_list_are_named(tmp_path):
    typed = {"kind": "PodList", "items": [{"metadata": {"generateName": "task-", "name": None}}]}
    file = write(tmp_path / "a", node(), [task()], typed, added({"kind": "List", "items": [task()]}))
    assert placed(file) == [("default", f"task-0000{count}") for count in (1, 2, 3)]
    assert (check_file(file).events, check_file(file).dead_letters) == (4, [])


def test_a_name_that_is_given_stands_and_is_not_generated_again(tmp_path):
    file = write(tmp_path / "a", node(), pod("task-00001", generateName="task-"), task())
    assert placed(file) == [("default", "task-00001"), ("default", "task-00002")]


def test_nor_is_a_name_in_a_checkpoint():
    rows = [["objects", "Pod/default/task-00001", pod("task-00001")]]
    names = GeneratedNames()
    names.read(json.dumps({"type": "CHECKPOINT", "part": 1, "parts": 1, "rows": rows}).encode(), FILE, "default")
    _, parsed = names.read(json.dumps(task()).encode(), FILE, "default")
    assert parsed.events[0].object.name == "task-00002"


def test_naming_changes_nothing_else():
    document = b'{"kind": "Pod", "metadata": {"generateName": "a-", "labels": {"version": 1.10}}}'
    _, parsed = GeneratedNames().read(document, FILE, "default")
    assert parsed.events[0].object.identity.labels == {"version": "1.10"}


@pytest.mark.parametrize(
    ("event", "fault"),
    [
        (task(cpu="lots"), "requests.cpu: must be a quantity"),
        (task("a/b"), 'metadata.name: must not contain "/"'),
        (task("a" * 250), "metadata.name: must have at most 253 characters"),
        (task(""), "metadata.name: is required"),
        (task(["a"]), "metadata.name: is required"),
        (task() | {"kind": "Node"}, "metadata.name: is required"),
        ({"type": "DELETED", "object": task()}, "metadata.name: is required"),
    ],
)
def test_what_cannot_be_named_or_read_is_a_dead_letter(tmp_path, event, fault):
    (letter,) = check_file(write(tmp_path / "a", event)).dead_letters
    assert fault in letter


def test_a_pod_on_kafka_needs_its_name():
    assert rejected(task(), KAFKA).field == "metadata.name"
