"""What the Verdicts of shadow mode add up to.

kube-scheduler samples nodes and breaks ties at random, so how often the nodes are equal says little and is left out.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from streams.replay.plurals import count


class Verdicts:
    def __init__(self) -> None:
        self.total = 0
        self._ranks: Counter[int] = Counter()  # of the feasible ones
        self._rejections: Counter[str] = Counter()  # by plugin
        self._unsupported = self._partly_ignored = 0

    def add(self, verdict: Mapping[str, Any]) -> None:
        if verdict["feasible"]:
            self._ranks[int(verdict["rank"])] += 1
        self._rejections.update(verdict["rejectedBy"])
        self._unsupported += "unsupported" in verdict
        self._partly_ignored += "ignored" in verdict
        self.total += 1

    def phrases(self) -> list[tuple[str, str]]:
        """Each with its style."""
        feasible = self._ranks.total()
        phrases = [
            (f"{count(self.total, 'binding')} judged", "bold"),
            (f"{feasible:,} feasible{self._rank()}", "green"),
        ]
        if feasible < self.total:
            causes = ", ".join(f"{plugin} {number:,}" for plugin, number in self._rejections.most_common())
            phrases.append((f"{self.total - feasible:,} not feasible ({causes})", "bold red"))
        if self._unsupported:
            phrases.append((f"{count(self._unsupported, 'pod')} that cannot move to Moorline", "bold red"))
        if self._partly_ignored:
            phrases.append((f"{count(self._partly_ignored, 'pod')} with markings that Moorline ignores", "yellow"))
        return phrases

    def _rank(self) -> str:
        if not self._ranks:
            return ""
        top_three = sum(number for rank, number in self._ranks.items() if rank <= 3)
        return f" ({self._ranks[1]:,} at rank 1, {top_three:,} at rank 3 or better, worst rank {max(self._ranks):,})"


def outcome_of(verdict: Mapping[str, Any]) -> tuple[str, str]:
    """A word, and its style."""
    if "unsupported" in verdict:
        return "Unsupported", "bold red"
    if not verdict["feasible"]:
        return "Infeasible", "bold red"
    return ("PartlyIgnored", "yellow") if "ignored" in verdict else ("Feasible", "green")


def describe_verdict(verdict: Mapping[str, Any]) -> str:
    ignored = [f"Moorline ignores its {', '.join(verdict['ignored'])}"] if "ignored" in verdict else []
    return "; ".join([*(verdict.get("unsupported") or [_describe_node(verdict)]), *ignored])


def _describe_node(verdict: Mapping[str, Any]) -> str:
    found = f"rank {verdict['rank']}" if verdict["feasible"] else f"rejected by {', '.join(verdict['rejectedBy'])}"
    if verdict["rank"] == 1:
        return found
    return f"{found}; Moorline would choose {verdict['node'] or 'no node'}"
