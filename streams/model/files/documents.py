"""Files become JSON documents: JSON Lines, concatenated or indented JSON, or YAML, plain or gzipped."""

import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import NamedTuple

import msgspec

from streams.model.base.faults import NESTED_TOO_DEEPLY
from streams.model.files.lines import join_lines, open_lines, read_lines

_LINES_TO_JUDGE_BY = 20

_SYNTAX_CHECKER = msgspec.json.Decoder(msgspec.Raw)
_BETWEEN_VALUES = re.compile(r"(?:[\s\ufeff]+|#[^\n]*|---(?=\s|$))*")
_STARTS_AS_JSON = re.compile(_BETWEEN_VALUES.pattern + r'+(?:[\[\s]*+\{\s*"|\[\s*\])')
_STARTS_AS_OBJECTS = re.compile(rb"\{|\[[\[\s]*+[{\]]")  # one object, or an array of them
_STARTS_YAML_DOCUMENT = re.compile(rb"---(?:\s|$)|(?:apiVersion|kind):")


class Document(NamedTuple):
    line: int  # where it starts, from 1
    json: bytes
    repeated_keys: tuple[tuple[int, str], ...] = ()  # in YAML, each with its line; `json` has the last value


class UnreadableFile(Exception):
    """The message names the file, the line where there is one, and the cause."""


def label_of(name: str) -> str:
    return "standard input" if name == "-" else name


def describe_empty(name: str) -> str:
    """The warning for a file with no document, which is what a failed `kubectl get` leaves behind."""
    return f"{label_of(name)}: holds no events: it is empty, or has only comments"


def read_documents(name: str) -> Iterator[Document]:
    """Reads a file, or standard input for `-`. JSON Lines are streamed, and a broken line is yielded as it is."""
    label = label_of(name)
    try:
        with ExitStack() as stack:
            yield from _split_lines(open_lines(name, stack), label)
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise UnreadableFile(f"{label}: {getattr(error, 'strerror', None) or error}") from None
    except MemoryError:
        raise UnreadableFile(f"{label}: too large for the memory at hand; write one object a line") from None


def split_documents(text: str, name: str) -> Iterator[Document]:
    """The same for text in hand; `name` is for messages."""
    return _split_lines(read_lines(io.StringIO(text.removeprefix("\ufeff"), newline=None)), name)


def _split_lines(lines: Iterator[bytes], name: str) -> Iterator[Document]:
    """Picks the format from the first lines, reading no further than it must."""
    start = next(((number, line) for number, line in enumerate(lines, 1) if not _is_blank(line)), None)
    if start is None:
        return iter(())
    first_line, first = start
    lines = chain([first], lines)
    if _is_json_objects(first.strip()):
        return _split_json_lines(lines, name, first_line)
    content = join_lines(lines)
    if _is_json_lines_with_broken_start(content):
        return _split_json_lines(io.BytesIO(content), name, first_line)
    return _split_whole(content, name, first_line)


def _split_json_lines(lines: Iterator[bytes], name: str, first_line: int) -> Iterator[Document]:
    """Another format may take over, as when files are joined by `cat`."""
    bracket = None  # alone on the line before, so it is broken unless this line is indented
    for number, line in enumerate(lines, first_line):
        if bracket and line.startswith((b" ", b"\t")):
            yield from _split_whole(join_lines(chain([bracket.json, b"\n", line], lines)), name, bracket.line)
            return
        if bracket:
            yield bracket
            bracket = None
        text = line.strip()
        if text in (b"{", b"["):
            bracket = Document(number, text)
        elif _is_json(text):
            yield Document(number, text)
        elif _STARTS_YAML_DOCUMENT.match(line):
            yield from _split_whole(join_lines(chain([line], lines)), name, number)
            return
        elif not _is_blank(text):  # several objects on one line, or else a broken line
            yield from _try_json(text, number) or [Document(number, text)]
    if bracket:
        yield bracket


def _try_json(content: bytes, first_line: int) -> list[Document] | None:
    """None unless the content is nothing but JSON objects, and arrays of them."""
    try:
        documents = _split_json(content.decode(), first_line)
    except (ValueError, RecursionError):
        return None
    return documents if all(_STARTS_AS_OBJECTS.match(document.json) for document in documents) else None


def _split_whole(content: bytes, name: str, first_line: int) -> Iterator[Document]:
    if _is_json(value := content.strip()):  # one large List needs no second parse
        yield Document(first_line, value)
        return
    try:
        text = content.decode()
    except UnicodeDecodeError as error:
        line = first_line + content.count(b"\n", 0, error.start)
        raise UnreadableFile(f"{name}:{line}: not UTF-8 text") from None
    try:
        yield from _split_text(text, name, first_line)
    except RecursionError:
        raise UnreadableFile(f"{name}: {NESTED_TOO_DEEPLY}") from None


def _split_text(text: str, name: str, first_line: int) -> Iterable[Document]:
    if not _STARTS_AS_JSON.match(text):
        return _split_yaml(text, name, first_line)
    try:
        return _split_json(text, first_line)
    except json.JSONDecodeError as error:
        json_fault = f"{name}:{first_line + error.lineno - 1}: not valid JSON: {error.msg}"
    try:
        return list(_split_yaml(text, name, first_line))
    except UnreadableFile:
        raise UnreadableFile(json_fault) from None


def _split_json(text: str, first_line: int) -> list[Document]:
    decoder = json.JSONDecoder(parse_int=str)
    documents = []
    line, previous_start, end = first_line, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and (start := gap.end()) < len(text):
        _, end = decoder.raw_decode(text, start)
        line += text.count("\n", previous_start, start)
        previous_start = start
        documents.append(Document(line, text[start:end].encode()))
    return documents


def _split_yaml(text: str, name: str, first_line: int) -> Iterator[Document]:
    from streams.model.files.yaml_documents import YamlFault, yaml_to_json  # PyYAML is slow to import

    try:
        for lines_before, value, repeated in yaml_to_json(text):
            yield Document(first_line + lines_before, value, tuple((first_line + at, key) for at, key in repeated))
    except YamlFault as fault:
        raise UnreadableFile(f"{name}:{first_line + fault.lines_before}: not valid YAML: {fault}") from None


def _is_blank(line: bytes) -> bool:
    return line.lstrip()[:1] in (b"", b"#")


def _is_json(text: bytes) -> bool:
    try:
        _SYNTAX_CHECKER.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _is_json_objects(text: bytes) -> bool:
    return bool(_STARTS_AS_OBJECTS.match(text)) and _is_json(text)


def _is_json_lines_with_broken_start(content: bytes) -> bool:
    """It is, if it is not JSON as a whole, and has only one line or whole objects on unindented lines."""
    lines = [line.rstrip() for line in islice(io.BytesIO(content), _LINES_TO_JUDGE_BY) if not _is_blank(line)]
    if len(lines) == 1:
        return lines[0].startswith((b'{"', b'[{"'))
    if any(map(_STARTS_YAML_DOCUMENT.match, lines)) or not any(map(_is_json_objects, lines)):
        return False
    return _try_json(content, 1) is None
