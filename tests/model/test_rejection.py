import json

import pytest
import yaml

from streams.kafka.files import FileInputs
from streams.model.base import limits
from streams.model.codec.rejection import subject_of
from streams.model.codec.writing import read_written, write_event
from streams.model.events import Subject
from streams.model.files.documents import UnreadableFile, split_documents
from streams.model.kinds.kind import SIG_SCHEDULING_VERSIONS
from streams.model.kinds.registry import KINDS
from tests.model.samples import KAFKA, OBJECTS, container, manifest, pod, quota, read, rejected, stored

SECRETIVE = pod(
    {
        "annotations": {
            "kubectl.kubernetes.io/last-applied-configuration": '{"spec": {"args": ["hunter2"]}}',
            "example.com/login": "hunter2",
        }
    },
    priority="high",
    volumes=[{"name": "share", "flexVolume": {"options": {"password": "hunter2"}}}],
    containers=[container(args=["--user", "--key=hunter2"], env=[{"name": "KEY", "value": "hunter2"}])],
)
FORMS = {
    "line": json.dumps(SECRETIVE),
    "list": json.dumps({"kind": "List", "items": [SECRETIVE, [SECRETIVE], json.dumps(SECRETIVE)]}),
    "indented": json.dumps(SECRETIVE, indent=1),
    "yaml": yaml.safe_dump(SECRETIVE),
}


def assert_withheld(raw, *source):
    for event in read(raw, *source).events:
        assert b"hunter2" not in write_event(event), raw


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_no_piece_of_an_event_gives_its_secrets_away(text):
    for piece in (*[text[at:] for at in range(len(text))], *[text[:at] for at in range(len(text))], *text.splitlines()):
        assert_withheld(piece.encode(), KAFKA)


def test_nor_does_a_file_that_has_lost_its_first_lines():
    for text in (FORMS["indented"], FORMS["yaml"]):
        lines = text.splitlines()
        for start in range(len(lines)):
            try:
                for document in split_documents("\n".join(lines[start:]), "in"):
                    assert_withheld(document.json)
            except UnreadableFile as error:
                assert "hunter2" not in str(error)


@pytest.mark.parametrize(
    "text",
    [
        '[{"op": "add", "path": "/spec/containers/0/env/-", "value": "hunter2"}]',
        '{"Env": ["KEY=hunter2"]}',
        json.dumps("image: a\nargs: [hunter2]"),
        "args=hunter2",
    ],
)
def test_nor_does_text_within_text(text):
    assert_withheld(pod({"annotations": {"note": text, text: ""}}, priority=text))


def with_unread_fields(value):
    """Every object in it gains a field that Moorline does not read, but for the maps whose every key it reads."""
    if isinstance(value, list):
        return [with_unread_fields(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: with_unread_fields(item) for key, item in value.items()} | {"unread": {"login": ["hunter2"]}}


def ways_to_fail(event):
    """Each makes `event`, which has a fault of its own, reach a DeadLetter by another path."""
    text = json.dumps(event)
    yield from (event, [event], {"kind": "List", "items": [event]}, {"kind": "List", "items": text})
    yield {"kind": f"{event['kind']}List", "items": [{key: event[key] for key in event if key != "kind"}]}
    yield from ({"type": kind, "object": event} for kind in ("ADDED", "DELETED", "ADD", "POLICY", None))
    yield from ({"type": "ADDED", "object": inner} for inner in (text, [event], {"type": "ADDED", "object": event}))
    yield from ({"type": "ADDED", "time": "noon", "object": event}, event | {"cluster": []})
    yield from (event | {"kind": kind} for kind in ("Secret", None, [], 7))
    yield event | {"apiVersion": "example.com/v1"}
    yield from (event | {"metadata": each} for each in (text, yaml.safe_dump(event), [event]))
    yield from (each.encode() for each in (text[:-1], text + text, repr(event), yaml.safe_dump(event)))
    yield text.encode("utf-16")


@pytest.mark.parametrize("kind", KINDS)
def test_a_dead_letter_of_any_kind_keeps_only_what_moorline_reads(kind):
    sample = next(each for each in OBJECTS if each["kind"] == kind)
    event = with_unread_fields(sample)
    event["metadata"] |= {"name": "a/b", "annotations": {"example.com/login": "hunter2"}}

    for each in ways_to_fail(event):
        assert rejected(each, KAFKA).message
        assert_withheld(each, KAFKA)
        assert_withheld(each)


def test_what_moorline_reads_is_kept_with_its_fault():
    read_part = manifest("PersistentVolume", metadata={"name": "share", "labels": {"tier": "gold"}})
    read_part["spec"] = {"nodeAffinity": {"required": {"nodeSelectorTerms": 5}}}
    whole = read_part | {"spec": read_part["spec"] | {"mountOptions": ["password=hunter2"]}}
    assert json.loads(rejected(whole).payload) == read_part

    annotated = pod({"annotations": {"volcano.sh/preemptable": "false", "example.com/login": "x"}}, priority="high")
    assert json.loads(rejected(annotated).payload)["metadata"]["annotations"] == {"volcano.sh/preemptable": "false"}


@pytest.mark.parametrize(
    "event",
    [
        {"type": "SYNC", "phase": "middle", "kind": "Pod", "kinds": ["Pod"]},
        {"kind": "BindResult", "pod": {"name": "a"}, "bound": "false"},
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login", "namespace": "ml"}},
    ],
)
def test_so_it_is_of_other_events(event):
    assert json.loads(rejected(with_unread_fields(event), KAFKA).payload) == event


@pytest.mark.parametrize(
    ("text", "payload"),
    [
        ('{"kind": "Pod", "metadata": {"name": "a"', '{"kind": "Pod", "metadata": {"name": "a"'),
        ('{"kind":"Pod","metadata":{"name":"a","annotations":{"name":"b"', '{"kind":"Pod","metadata":{"name":"a",…'),
        ("kind: Pod\nspec: {}\n", "kind: Pod\n…"),
        ("{not json", "{not json"),
        ('{"name": "swordfish", ', "…"),
        ("swordfish", "…"),
    ],
)
def test_of_broken_json_only_the_opening_that_names_the_event_is_kept(text, payload):
    assert rejected(text.encode(), KAFKA).payload == payload


def test_produce_sends_no_more_of_an_unreadable_object_and_it_gives_the_same_dead_letter(tmp_path):
    (tmp_path / "pod.json").write_text(FORMS["line"])

    (sent,) = FileInputs("default", lambda fault: None).read([str(tmp_path / "pod.json")])

    assert b"hunter2" not in sent.value
    assert rejected(sent.value, KAFKA) == rejected(SECRETIVE, KAFKA)


@pytest.mark.parametrize("stamp", [{"time": "noon"}, {"cluster": []}, {"cluster": "c" * 254}])
def test_an_event_with_a_wrong_time_or_cluster_still_names_its_object(stamp):
    bound = pod({"uid": "u"}, nodeName="n1")
    for event in (bound, {"type": "ADDED", "object": bound}):
        assert rejected(event | stamp).subject == Subject("Pod", "default", "x", "u", "n1")
    assert rejected({"type": "SYNC", "phase": "end", "kind": "Pod"} | stamp).subject is None


@pytest.mark.parametrize("api_version", SIG_SCHEDULING_VERSIONS)
def test_an_unreadable_quota_keeps_its_api_version(api_version):
    good, bad = quota(api_version=api_version), quota(api_version=api_version, max={"cpu": "lots"})
    item = {"metadata": bad["metadata"], "spec": bad["spec"]}
    subject = Subject("ElasticQuota", "default", "x", api_version=api_version)
    for event in (bad, {"kind": "ElasticQuotaList", "apiVersion": api_version, "items": [item]}, good | {"time": 1}):
        assert rejected(event).subject == read_written(write_event(rejected(event))).subject == subject
    assert subject_of(stored(good)) == subject


def test_a_subjects_api_version_is_bounded_and_only_for_quotas():
    long_version = "scheduling.x-k8s.io/" + "v" * 5000
    subject = rejected(quota(api_version=long_version, max=[])).subject
    assert subject.api_version == long_version[: limits.MOST_TEXT_CHARACTERS]
    assert rejected(pod(priority="high")).subject.api_version == subject_of(stored(pod())).api_version == ""


def test_a_number_with_only_a_lower_bound_is_held_to_it():
    fault = rejected({"type": "LOSS", "source": {}, "count": 0})
    assert (fault.field, fault.message) == ("count", "must be at least 1, got 0")
