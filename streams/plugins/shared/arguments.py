"""Reads configuration fields, noting every fault with its path instead of stopping at the first.

A reader gets the default in place of a wrong value, so that it can go on and find the other faults.
"""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, TypeVar, cast

from streams.model.base import limits
from streams.model.base.times import parse_duration

T = TypeVar("T")
Choice = TypeVar("Choice", bound=str)

INT32_MAX = 2**31 - 1
INT64_MAX = 2**63 - 1
_LONGEST_SHOWN_VALUE = 80


@dataclass(slots=True)
class Findings:
    """Each line is a field's path and what is wrong with it."""

    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Field:
    """A JSON value and its place in the document. Null and absent are the same."""

    def __init__(self, value: Any, findings: Findings, path: str = "") -> None:
        self.value = value
        self.path = path
        self.faulty = False
        self._findings = findings
        self._members: dict[str, Field] = {}
        self._items: list[Field] = []

    @property
    def given(self) -> bool:
        return self.value is not None

    def fault(self, problem: str) -> None:
        """Only a field's first fault is noted: later ones follow from it."""
        if self.faulty:
            return
        self.faulty = True
        shown = json.dumps(self.value, ensure_ascii=False)
        if len(shown) > _LONGEST_SHOWN_VALUE:
            shown = shown[:_LONGEST_SHOWN_VALUE] + "…"
        self._findings.faults.append(f"{self.path}: {problem}" + (f", got {shown}" if self.given else ""))

    def warn(self, problem: str) -> None:
        self._findings.warnings.append(f"{self.path}: {problem}")

    def required(self) -> Field:
        if self.value is None or self.value == "":
            self.fault("is required")
        return self

    def __getitem__(self, name: str) -> Field:
        """A member of this object. Asking for it makes its name a known one."""
        if name not in self._members:
            value = self._object().get(name)
            member = Field(value, self._findings, f"{self.path}.{name}" if self.path else name)
            member.faulty = self.faulty and not isinstance(self.value, dict)  # one fault says it all
            self._members[name] = member
        return self._members[name]

    def ignore(self, *names: str) -> None:
        """Accepts these members, whatever they hold."""
        for name in names:
            self[name]

    def entries(self) -> dict[str, Field]:
        """The members of a map by resource name."""
        members = {key: self[key] for key in sorted(self.at_most(limits.MOST_RESOURCE_NAMES)._object())}
        return {key: member for key, member in members.items() if member.given}

    def at_most(self, most: int) -> Field:
        """Limits the length of this list or map."""
        if isinstance(self.value, list | dict) and len(self.value) > most:
            self.fault(f"must have at most {most:,} entries")
        return self

    def items(self) -> list[Field]:
        if not self._items:
            values: list[Any] = self._typed(list, "a list", [])
            self._items = [Field(value, self._findings, f"{self.path}[{i}]") for i, value in enumerate(values)]
        return self._items

    def boolean(self, default: bool = False) -> bool:
        return self._typed(bool, "true or false", default)

    def text(self, default: str = "") -> str:
        return self._typed(str, "text", default) or default

    def texts(self) -> tuple[str, ...]:
        return tuple(item.required().text() for item in self.items())

    def choice(self, choices: Sequence[Choice], default: Choice) -> Choice:
        if self.value in choices:
            return choices[choices.index(self.value)]
        if self.given and self.value != default:
            self.fault(f"must be one of {', '.join(choices)}")
        return default

    def integer(self, default: int = 0, *, least: int = -INT64_MAX, most: int = INT64_MAX) -> int:
        if not self.given:
            return default
        if not (type(self.value) is int or (type(self.value) is float and self.value.is_integer())):
            self.fault("must be a whole number")
        elif least <= self.value <= most:
            return int(self.value)
        elif most == INT64_MAX and self.value < least:
            self.fault(f"must be at least {least}")
        else:
            self.fault(f"must be from {least} to {most}")
        return default

    def integers(self, least: int, most: int) -> dict[str, int]:
        return {key: entry.integer(least, least=least, most=most) for key, entry in self.entries().items()}

    def duration_us(self, default_us: int = 0, *, signed: bool = False, hint: str = "") -> int:
        if not self.given:
            return default_us
        text = self.value if isinstance(self.value, str) else ""
        try:
            duration_us = parse_duration(text)
        except ValueError:
            self.fault(f"must be a duration such as 90s, 5m or 1h30m{hint}")
            return default_us
        if not signed and _is_negative(text):
            self.fault("must not be negative")
        return duration_us

    def delay_us(self, default_us: int | None) -> int | None:
        """A duration, of which a negative one is None: never."""
        if not self.given:
            return default_us
        duration_us = self.duration_us(signed=True, hint=", or -1s for never")
        return None if _is_negative(self.value) else duration_us

    def refuse_unknown(self) -> None:
        """Notes each member, at any depth, that no reader asked for. Call it last."""
        if self._members and isinstance(self.value, dict):
            absent = sorted(self._members.keys() - self.value.keys())
            for name in sorted(self.value.keys() - self._members.keys()):
                if self[name].given:
                    self[name].fault(_unknown_field(name, absent))
        for child in (*self._members.values(), *self._items):
            child.refuse_unknown()

    def _object(self) -> dict[str, Any]:
        return self._typed(dict, "an object", {})

    def _typed(self, kind: type, wanted: str, default: T) -> T:
        if isinstance(self.value, kind):
            return cast(T, self.value)
        if self.given:
            self.fault(f"must be {wanted}")
        return default


def refuse_repeats(keyed_fields: Iterable[tuple[Hashable, Field]]) -> None:
    """Notes a fault on each field whose key an earlier one has. An empty key has a fault of its own."""
    first: dict[Hashable, Field] = {}
    for key, later in keyed_fields:
        if key and first.setdefault(key, later) is not later:
            later.fault(f"repeats {first[key].path}")


def _is_negative(duration: object) -> bool:
    """The sign is read from the text, as -1ns may round to 0."""
    return isinstance(duration, str) and duration.startswith("-") and any(digit in duration for digit in "123456789")


def _unknown_field(name: str, candidates: Sequence[str]) -> str:
    closest = get_close_matches(name, candidates, n=1, cutoff=0.75)
    return f"unknown field (did you mean {closest[0]}?)" if closest else "unknown field"
