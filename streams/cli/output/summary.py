"""What a run's records add up to. Rich is imported only to print in colour."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from streams.cli.messages import printable
from streams.cli.output.quota_tree import QuotaTrees
from streams.cli.output.verdicts import Verdicts
from streams.replay.plurals import count

if TYPE_CHECKING:
    from rich.console import Console


class Summary:
    def __init__(self, *, shadow: bool = False) -> None:
        self._shadow = shadow
        self.kinds: Counter[str] = Counter()
        self.placements = 0
        self.quotas = QuotaTrees()
        self.verdicts = Verdicts()
        self._unplaced: dict[tuple[str, str, str], set[str]] = {}  # the plugins that last rejected each pod

    def add(self, record: Mapping[str, Any]) -> None:
        self.kinds[record["kind"]] += 1
        if record["kind"] == "QuotaStatus":
            self.quotas.add(record)
        elif record["kind"] == "Decision":
            self._add_decision(record)
        elif record["kind"] == "Verdict":
            self.verdicts.add(record)

    def _add_decision(self, record: Mapping[str, Any]) -> None:
        pod = (record["cluster"], record["pod"]["namespace"], record["pod"]["name"])
        if record["status"] == "Scheduled":
            self.placements += 1
            self._unplaced.pop(pod, None)
        else:
            self._unplaced[pod] = {reason["plugin"] for reason in record.get("reasons") or ()}

    def __str__(self) -> str:
        return ", ".join(phrase for phrase, _ in self._phrases())

    def print(self, console: Console) -> None:
        from rich.text import Text

        console.print(Text(", ").join(Text(printable(phrase), style) for phrase, style in self._phrases()))

    def _phrases(self) -> list[tuple[str, str]]:
        """Each with its style."""
        phrases = self.verdicts.phrases() if self._shadow or self.verdicts.total else []
        if self.kinds["Decision"] or not phrases:
            phrases.append((count(self.placements, "placement"), "bold green"))
        if self._unplaced:
            phrases.append((f"{count(len(self._unplaced), 'pod')} not placed{self._causes()}", "yellow"))
        if self.kinds["Eviction"]:
            phrases.append((count(self.kinds["Eviction"], "eviction"), "magenta"))
        if self.kinds["EvictionPlan"]:
            phrases.append((f"{count(self.kinds['EvictionPlan'], 'eviction')} planned in a dry run", "magenta"))
        if self.kinds["DeadLetter"]:
            phrases.append((count(self.kinds["DeadLetter"], "dead letter"), "bold red"))
        return phrases

    def _causes(self) -> str:
        pods = Counter(plugin for plugins in self._unplaced.values() for plugin in sorted(plugins))
        return f" ({', '.join(f'{plugin} {number:,}' for plugin, number in pods.most_common())})" if pods else ""


def describe_skipped(kinds: Counter[str]) -> str:
    return "skipped " + ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
