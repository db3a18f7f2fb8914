"""What an engine hands back to the program that runs it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from streams.engine.base.choice import Choice
from streams.model.records import Record

Table = Literal["objects", "load-cache", "progress"]


class Row(NamedTuple):
    """One entry of a cluster's durable state. The value is a JSON object; None deletes the row."""

    table: Table
    key: str
    value: bytes | None


@dataclass(slots=True)
class Tally:
    """What one step did that its records do not show. For metrics and `why` only."""

    attempts: dict[tuple[str, str], int] = field(default_factory=dict)  # by profile and result
    placed_after_seconds: list[float] = field(default_factory=list)  # since each placed pod began to wait
    preemption_attempts: int = 0
    victims_per_preemption: list[int] = field(default_factory=list)
    refused_binds: int = 0
    choices: dict[str, Choice] = field(default_factory=dict)  # by the id of its Decision


@dataclass(slots=True)
class Step:
    records: list[Record]
    rows: list[Row]
    tally: Tally
    warnings: list[str]  # for the log


Sample = tuple[tuple[str, ...], float]  # the labels' values, and its own


class Gauge(NamedTuple):
    """A metric family, read off the present state. The `cluster` label is the reader's to add.

    Nothing keeps a series between two readings, so a series cannot outlive its object.
    """

    name: str
    help: str
    labels: tuple[str, ...]
    samples: Iterable[Sample]  # to be read once, at any later time
