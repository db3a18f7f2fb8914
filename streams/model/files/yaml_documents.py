"""YAML becomes JSON with every scalar's text intact: `1.10` stays `1.10`, and `no`, `007` and times stay text."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
import yaml

from streams.model.base import limits
from streams.model.base.faults import NESTED_TOO_DEEPLY

_Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_CONSTANTS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_HINTS = {
    r"^ *\t": "indent with spaces, not tabs",
    "\xa0": "replace the no-break space on this line or the one before",
    "^```": "remove the Markdown fence",
}
_OPENINGS: Any = (yaml.SequenceStartEvent, yaml.MappingStartEvent)
_ONCE_IN_AN_OBJECT = ("kind", "object")  # twice, they mean that dumps were appended to one file
_BYTES_AROUND_A_VALUE = 4  # in JSON: about two quotes or brackets, and a comma


class YamlFault(Exception):
    def __init__(self, lines_before: int, cause: str) -> None:
        super().__init__(cause)
        self.lines_before = lines_before


def yaml_to_json(text: str) -> Iterator[tuple[int, bytes, list[tuple[int, str]]]]:
    """Each document that is not empty, with the number of lines before it, and the keys that it gives twice."""
    alias_room_bytes = max(limits.MOST_ALIASED_BYTES, limits.MOST_ALIAS_RATIO * len(text))
    try:
        events = yaml.parse(text, _Loader)
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                root: Any = next(events)
                document = _Document(events, alias_room_bytes)
                if (value := document.read(root, depth=0)) is not None:
                    yield root.start_mark.line, msgspec.json.encode(value), document.repeated_keys
                alias_room_bytes = document.alias_room_bytes
    except yaml.MarkedYAMLError as error:
        lines_before = error.problem_mark.line if error.problem_mark else 0
        raise YamlFault(lines_before, f"{error.problem}{_hint(text, lines_before)}") from None
    except yaml.reader.ReaderError as error:
        raise YamlFault(text.count("\n", 0, error.position), str(error.reason)) from None


def _hint(text: str, lines_before: int) -> str:
    """Names what pasting leaves behind and an editor does not show. The parser may stumble a line late."""
    near = "\n".join(text.split("\n", lines_before + 1)[max(0, lines_before - 1) : lines_before + 1])
    return next((f" ({hint})" for pattern, hint in _HINTS.items() if re.search(pattern, near, re.MULTILINE)), "")


class _Document:
    """Builds one document from the parser's events. PyYAML's own composer has no bound on depth or on aliases."""

    def __init__(self, events: Iterator[Any], alias_room_bytes: int) -> None:
        self._events = events
        self._anchors: dict[str, tuple[object, int]] = {}  # each with its size in bytes
        self._size_bytes = 0
        self.alias_room_bytes = alias_room_bytes
        self.repeated_keys: list[tuple[int, str]] = []  # each with the number of lines before it

    def read(self, event: Any, depth: int) -> object:
        if depth >= limits.MOST_NESTING and isinstance(event, _OPENINGS):
            raise YamlFault(event.start_mark.line, NESTED_TOO_DEEPLY)
        if isinstance(event, yaml.AliasEvent):
            return self._follow(event)
        bytes_before = self._size_bytes
        self._size_bytes += _BYTES_AROUND_A_VALUE
        if isinstance(event, yaml.ScalarEvent):
            value = _read_scalar(event)
            self._size_bytes += len(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.read(item, depth + 1) for item in self._members()]
        else:
            value = self._read_mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size_bytes - bytes_before
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _read_mapping(self, depth: int) -> dict[str, object]:
        mapping: dict[str, object] = {}
        inherited: dict[str, object] = {}
        repeat_lines: list[int] = []
        for event in self._members():
            key = self.read(event, depth)
            key = event.value if isinstance(event, yaml.ScalarEvent) else key
            if not isinstance(key, str):
                raise YamlFault(event.start_mark.line, "a key must be text (is this an unrendered template?)")
            value = self.read(next(self._events), depth)
            if key in mapping:
                repeat_lines.append(event.start_mark.line)
                self.repeated_keys.append((event.start_mark.line, key))
                if depth == 1 and key in _ONCE_IN_AN_OBJECT:
                    raise YamlFault(repeat_lines[0], "a second object begins here; put a line with --- before it")
            if key == "<<":
                _inherit(inherited, value, event.start_mark.line)
            else:
                mapping[key] = value
        return inherited | mapping if inherited else mapping

    def _follow(self, alias: Any) -> object:
        if alias.anchor not in self._anchors:
            raise YamlFault(alias.start_mark.line, f"no finished anchor is named {alias.anchor}")
        value, size = self._anchors[alias.anchor]
        self._size_bytes += size
        self.alias_room_bytes -= size
        if self.alias_room_bytes < 0:
            most = (
                f"{limits.format_size(limits.MOST_ALIASED_BYTES)}, or {limits.MOST_ALIAS_RATIO} times the file's size"
            )
            raise YamlFault(alias.start_mark.line, f"its aliases must expand to at most {most}")
        return value


def _inherit(inherited: dict[str, object], merged: object, lines_before: int) -> None:
    for mapping in merged if isinstance(merged, list) else [merged]:
        if not isinstance(mapping, dict):
            raise YamlFault(lines_before, "only mappings can be merged")
        for key, value in mapping.items():
            inherited.setdefault(key, value)


def _read_scalar(event: Any) -> object:
    text: str = event.value
    if event.style or event.tag in ("!", "tag:yaml.org,2002:str"):
        return text
    return msgspec.Raw(text) if _JSON_NUMBER.fullmatch(text) else _CONSTANTS.get(text, text)
