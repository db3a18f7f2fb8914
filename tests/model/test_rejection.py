import json

import pytest
import yaml

from streams.model.base import limits
from streams.model.codec.rejection import subject_of
from streams.model.codec.writing import read_written, write_event
from streams.model.events import Subject
from streams.model.files.documents import UnreadableFile, split_documents
from streams.model.kinds.kind import SIG_SCHEDULING_VERSIONS
from tests.model.samples import KAFKA, container, pod, quota, read, rejected, stored

SECRETIVE = pod(
    {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": '{"spec": {"args": ["hunter2"]}}'}},
    priority="high",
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


@pytest.mark.parametrize("raw", [b'{"kind": "Pod", "metadata": {"name": "a"', b"kind: Pod\n", b"not json"])
def test_a_payload_without_secrets_is_kept(raw):
    assert rejected(raw, KAFKA).payload == raw.decode()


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
