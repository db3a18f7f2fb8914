"""YAML becomes JSON with every scalar's text intact: `1.10` stays `1.10`, and `no`, `007` and times stay text."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
import yaml

_Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_CONSTANTS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_DEEPEST_NESTING = 200
_MOST_ALIASED_VALUES = 1_000_000  # aliases of aliases grow exponentially


class YamlFault(Exception):
    def __init__(self, lines_before: int, cause: str) -> None:
        super().__init__(cause)
        self.lines_before = lines_before


def yaml_to_json(text: str) -> Iterator[tuple[int, bytes]]:
    """Each document that is not empty, with the number of lines before it."""
    try:
        events = yaml.parse(text, _Loader)
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                root: Any = next(events)
                if (value := _Document(events).read(root, depth=0)) is not None:
                    yield root.start_mark.line, msgspec.json.encode(value)
    except yaml.MarkedYAMLError as error:
        raise YamlFault(error.problem_mark.line if error.problem_mark else 0, str(error.problem)) from None
    except yaml.reader.ReaderError as error:
        raise YamlFault(text.count("\n", 0, error.position), str(error.reason)) from None


class _Document:
    """Builds one document from the parser's events. PyYAML's own composer has no bound on depth or on aliases."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[object, int]] = {}  # each with the number of values in it
        self._values = 0
        self._aliased_values = 0

    def read(self, event: Any, depth: int) -> object:
        if depth > _DEEPEST_NESTING:
            raise YamlFault(event.start_mark.line, "nested too deeply")
        if isinstance(event, yaml.AliasEvent):
            return self._follow(event)
        values_before = self._values
        self._values += 1
        if isinstance(event, yaml.ScalarEvent):
            value = _read_scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.read(item, depth + 1) for item in self._members()]
        else:
            value = self._read_mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - values_before
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _read_mapping(self, depth: int) -> dict[str, object]:
        mapping: dict[str, object] = {}
        for event in self._members():
            key = self.read(event, depth)
            key = event.value if isinstance(event, yaml.ScalarEvent) else key
            if not isinstance(key, str):
                raise YamlFault(event.start_mark.line, "a key must be text (is this an unrendered template?)")
            value = self.read(next(self._events), depth)
            if key != "<<":
                mapping[key] = value
                continue
            for merged in value if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise YamlFault(event.start_mark.line, "only mappings can be merged")
                mapping = merged | mapping
        return mapping

    def _follow(self, alias: Any) -> object:
        if alias.anchor not in self._anchors:
            raise YamlFault(alias.start_mark.line, f"no finished anchor is named {alias.anchor}")
        value, size = self._anchors[alias.anchor]
        self._values += size
        self._aliased_values += size
        if self._aliased_values > _MOST_ALIASED_VALUES:
            raise YamlFault(alias.start_mark.line, "its aliases expand to too many values")
        return value


def _read_scalar(event: Any) -> object:
    text: str = event.value
    if event.style or event.tag in ("!", "tag:yaml.org,2002:str"):
        return text
    return msgspec.Raw(text) if _JSON_NUMBER.fullmatch(text) else _CONSTANTS.get(text, text)
