"""Moorline as a simulated cluster sees it: events go in; records and metrics come out."""

from collections.abc import Sequence
from typing import Protocol

from prometheus_client.parser import text_string_to_metric_families

from streams.demo.manifests import Json


class Stalled(Exception):
    """Something that the scheduler should have done did not happen in time."""


class Link(Protocol):
    def now_us(self) -> int: ...

    async def send(self, events: Sequence[Json]) -> None: ...

    async def catch_up(self) -> None:
        """Returns once all that was sent has been applied. Kafka keeps no order between topics without this."""

    async def receive(self, timeout_seconds: float) -> list[Json]:
        """The records that have come out, as soon as there are any."""


class Scheduler(Link, Protocol):
    def scrape(self) -> str:
        """The text of /metrics."""


def read_series(metrics: str, name: str, by: str, **labels: str) -> dict[str, float]:
    """One family's samples that have these labels, keyed by the label `by`."""
    lines = "\n".join(line for line in metrics.splitlines() if line.startswith(name + "{"))
    return {
        sample.labels[by]: sample.value
        for family in text_string_to_metric_families(lines)
        for sample in family.samples
        if labels.items() <= sample.labels.items()
    }
