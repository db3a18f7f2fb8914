import gzip
import json
import os
import re
import sys

import pytest

from streams.model.files.documents import UnreadableFile, read_documents, split_documents
from tests.model.samples import NOON_US, stored

A, B = {"a": 1}, {"b": 2}


def split(text):
    """Each document with its line; a broken one as its text."""
    found = []
    for line, raw, _ in split_documents(text, "in"):
        try:
            found.append((line, json.loads(raw)))
        except ValueError:
            found.append((line, raw.decode()))
    return found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        ("# nothing\n---\n---\n", []),
        ('{"a":1}\n\n# note\n{"b":2}', [(1, A), (4, B)]),
        ('\ufeff{"a":1}\r\n{"b":2}\r\n', [(1, A), (2, B)]),
        ('{"a":1}{"b":2}\n', [(1, A), (1, B)]),
        ('\n{\n  "a": 1\n}\n', [(2, A)]),
        ('{\n  "a": 1\n}\n{\n  "b": 2\n}', [(1, A), (4, B)]),
        ('{\n  "a": 1\n}\n{"b":2}', [(1, A), (4, B)]),
        ('{"a":1}\n{\n  "b": 2\n}', [(1, A), (2, B)]),
        ('{"a":1}\n---\nb: 2', [(1, A), (3, B)]),
        ('{"items":[\n{"a":1}\n]}', [(1, {"items": [A]})]),
        ('[{"a":1}]\n[]\n{"b":2}', [(1, [A]), (2, []), (3, B)]),
        ('\n[\n{"a":1}\n]', [(2, [A])]),
        ('[\n  {"a":1}\n]\n[\n  {"b":2}\n]', [(1, [A]), (4, [B])]),
        ('[]\n[\n  {"a":1}\n]\n{"b":2}', [(1, []), (2, [A]), (5, B)]),
        ('{"a":1}\n[\n  {"b":2}\n]', [(1, A), (2, [B])]),
        ("# note\n- a: 1\n- b: 2", [(2, [A, B])]),
        ("# note\na: 1\n---\n---\n\nb: 2\n", [(2, A), (6, B)]),
        ("a: 1\r\n---\r\nb: 2\r\n", [(1, A), (3, B)]),
        ("{\n  a: 1,\n}\n---\n{b: 2}", [(1, A), (5, B)]),
        ('{\n  "a": 1, # note\n}', [(1, A)]),
        ("x: &x {a: 1, b: 0}\ny: {b: 2, <<: *x}", [(1, {"x": {"a": 1, "b": 0}, "y": A | B})]),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_formats_and_line_numbers(text, expected, line_end, tmp_path):
    text = re.sub(r"\r?\n", line_end, text)
    (tmp_path / "in").write_bytes(text.encode())
    assert split(text) == expected
    assert list(read_documents(str(tmp_path / "in"))) == list(split_documents(text, "in"))


def test_other_separators_of_unicode_end_no_line_of_json():
    text = {"a": "b\u2028c\x85d"}
    assert split(json.dumps(text, ensure_ascii=False) + "\n{}") == [(1, text), (2, {})]


def test_bytes_that_are_not_utf_8_spoil_only_their_line(tmp_path):
    lines = [b'{"a":1}', b'{"a":"caf\xe9"}', b'{"b":2}']
    (tmp_path / "in").write_bytes(b"\n".join([b"# caf\xe9", *lines]))
    assert [each[:2] for each in read_documents(str(tmp_path / "in"))] == list(enumerate(lines, 2))


def test_each_of_many_lone_brackets_is_a_broken_line():
    """There are so many that a reader which slows down with each of them would not finish."""
    documents = list(split_documents("{}\n" + "{\n" * 500_000 + "{}", "in"))
    assert [each.json for each in documents] == [b"{}", *[b"{"] * 500_000, b"{}"]


@pytest.mark.parametrize("broken", ['{"a":', '[{"a":', "{", "{not json", "not json", "Warning: no such field"])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_broken_line_is_handed_on_and_the_rest_are_read(broken, place):
    documents = [A, B]
    documents.insert(place, broken)
    text = "\n".join(each if each is broken else json.dumps(each) for each in documents)
    assert split(text) == list(enumerate(documents, 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n  "a": 1\n}\n{\n  "b": [2\n}', "in:6: not valid JSON"),
        ('[\n  {"a": 1},\n  {"b": [2}\n]', "in:3: not valid JSON"),
        ("a: 1\n---\nb: 2\n c: 3\n", "in:4: not valid YAML"),
        ("a: 1\nname: {{ .Name }}\n", "in:2: not valid YAML: a key must be text"),
        ("a:\n\tb: 1\n", "in:2: .*not tabs"),
        ("a:\xa01\nb: 2\n", "in:2: .*no-break space"),
        ("```yaml\na: 1\n```", "in:1: .*Markdown fence"),
        ("apiVersion: v1\nitems: []\nkind: List\n" * 2, "in:4: .*a second object begins here"),
        ("type: ADDED\nobject: {}\n" * 2, "in:3: .*a second object begins here"),
        ("a: &a [*a]", "in:1: not valid YAML: no finished anchor"),
        ("a: 1\nb: \x01", "in:2: not valid YAML"),
        ("a: " + "[" * 1000, "in:1: not valid YAML: .*nest"),
        ("a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40)), "aliases must expand"),
    ],
)
def test_an_unreadable_file_names_the_line_and_the_cause(text, message):
    with pytest.raises(UnreadableFile, match=message):
        split(text)


def test_unquoted_yaml_reads_as_its_text():
    (document,) = split_documents(
        """
kind: Pod
metadata:
  name: 7
  creationTimestamp: 2026-01-01T12:00:00Z
  labels: {version: 1.10, build: 007, gpu: true, country: no, 8080: 1e3, gone: null}
spec:
  priority: 5
  containers: [{resources: {requests: {cpu: 0.1}}}]
status:
  conditions: [{type: PodScheduled, status: True, lastTransitionTime: 2026-01-01T12:00:00Z}]
""",
        "in",
    )
    pod = stored(document.json)
    assert pod.identity.labels == {"version": "1.10", "build": "007", "gpu": "true", "country": "no", "8080": "1e3"}
    assert (pod.name, pod.created_us, pod.scheduled_us) == ("7", NOON_US, NOON_US)
    assert (pod.shape.priority, pod.shape.requests) == (5, {"cpu": 100})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings_and_compression(tmp_path, encoding, pack):
    path = tmp_path / "events"
    path.write_bytes(pack('{"a":"é"}\n{"b":2}\n'.encode(encoding)))
    assert [each[:2] for each in read_documents(str(path))] == [(1, '{"a":"é"}'.encode()), (2, b'{"b":2}')]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "events: No such file"),
        (gzip.compress(b"{}\n" * 99)[:-9], "ended before"),
        (b"a: 1\nb: \xff", ":2: not UTF"),
    ],
    ids=["missing", "cut short", "not text"],
)
def test_a_file_that_cannot_be_read(tmp_path, content, message):
    if content:
        (tmp_path / "events").write_bytes(content)
    with pytest.raises(UnreadableFile, match=message):
        list(read_documents(str(tmp_path / "events")))


def test_json_lines_are_read_from_a_pipe_that_is_still_open(monkeypatch):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)  # a read too far fails the test, where it would otherwise hang it
    with open(reading) as stdin, open(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        documents = read_documents("-")
        for line in (1, 2):
            pipe.write(b"{}\n")
            assert next(documents)[:2] == (line, b"{}")
