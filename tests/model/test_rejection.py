import json

import pytest
import yaml

from streams.model.codec.writing import write_event
from streams.model.events import Subject
from streams.model.files.documents import UnreadableFile, split_documents
from tests.model.samples import KAFKA, container, pod, read, rejected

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
