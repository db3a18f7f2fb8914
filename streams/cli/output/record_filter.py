"""Picks the records that `tail` is asked for."""

from dataclasses import dataclass
from typing import Any

import orjson


@dataclass(frozen=True)
class RecordFilter:
    """A record must pass every part that is given."""

    pod: str | None  # `namespace/name`, or a name in any namespace
    namespace: str | None
    kinds: frozenset[str]

    def select(self, lines: list[bytes]) -> list[bytes]:
        if not (self.pod or self.namespace or self.kinds):
            return lines
        return [line for line in lines if self._passes(line)]

    def _passes(self, line: bytes) -> bool:
        try:
            record = orjson.loads(line)
            return (
                (not self.kinds or record["kind"] in self.kinds)
                and (not self.pod or any(self.pod in (key, key.partition("/")[2]) for key in _pod_keys(record)))
                and (not self.namespace or self.namespace in _namespaces(record))
            )
        except (LookupError, TypeError, AttributeError, ValueError):
            return False  # Moorline did not write it, so it is of no kind and about nothing


def _pod_keys(record: dict[str, Any]) -> list[str]:
    if record["kind"] == "DeadLetter":
        return [record["key"]] if record["key"] and record["source"]["topic"].endswith("pods") else []
    return ["{namespace}/{name}".format(**record[role]) for role in ("pod", "for") if role in record]


def _namespaces(record: dict[str, Any]) -> list[str]:
    if record["kind"] == "GangStatus":  # a deleted one has only its name
        return [record["name"].partition("/")[0]]
    if record["kind"] == "DeadLetter":
        return _namespace_in_key(record["key"] or "", record["source"]["topic"])
    return [record[role]["namespace"] for role in ("pod", "for", "object") if role in record]


def _namespace_in_key(key: str, topic: str) -> list[str]:
    """An input's key is `[namespace/]name`, with `Kind/` in front on `resources`."""
    return key.split("/")[1 if topic.endswith("resources") else 0 : -1]
