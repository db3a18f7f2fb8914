"""The tables and sentences of a comparison, as plain strings."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from streams.replay.plurals import count

Json = dict[str, Any]

LETTERS = ("A", "B")


class Measure(NamedTuple):
    label: str
    values: list[float | None]  # of each run
    show: Callable[[float], str]

    def cells(self) -> list[str]:
        first, second = self.values
        shown = ["-" if value is None else self.show(value) for value in self.values]
        if first is None or second is None or shown[0] == shown[1]:
            return [self.label, *shown, ""]
        size = self.show(abs(second - first)).replace("%", " points")
        return [self.label, *shown, ("+" if second > first else "-") + size]


def number(value: float) -> str:
    return f"{value:,.0f}"


def percent(ratio: float) -> str:
    return f"{100 * ratio:.1f}%"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.3g}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def _measure(cluster: Json, label: str, show: Callable[[float], str], part: str, field: str = "") -> Measure:
    return Measure(label, [run[part].get(field, 0) if field else run[part] for run in cluster["runs"]], show)


def waits(cluster: Json) -> list[Measure]:
    return [
        _measure(cluster, f"wait, {each}", duration, "waitSeconds", each) for each in cluster["runs"][0]["waitSeconds"]
    ]


def tiers(cluster: Json) -> list[Measure]:
    found = {tier for run in cluster["runs"] for tier in run["gangsByTier"]}
    ordered = sorted(found, key=lambda tier: float("inf") if tier == "root" else int(tier))
    labels = {tier: "gangs in no one domain" if tier == "root" else f"gangs within tier {tier}" for tier in ordered}
    return [_measure(cluster, label, number, "gangsByTier", tier) for tier, label in labels.items()]


def resources(cluster: Json) -> list[str]:
    """Those that some pod asks for."""
    runs = cluster["runs"]
    return [name for name in runs[0]["allocation"] if any(run["allocation"][name] for run in runs)]


def measures(cluster: Json) -> list[Measure]:
    def most(part: str) -> str:
        return number(max(run[part]["total"] for run in cluster["runs"]))

    moves = _measure(cluster, "of those, moves off hot nodes", number, "moves")
    return [
        _measure(cluster, "pods to place", number, "pods", "total"),
        _measure(cluster, "pods placed", number, "pods", "placed"),
        _measure(cluster, "pods waiting at the end", number, "pods", "waiting"),
        *waits(cluster),
        _measure(cluster, "evictions", number, "evictions"),
        *([moves] if any(moves.values) else []),
        *(_measure(cluster, f"{name} allocated, mean", percent, "allocation", name) for name in resources(cluster)),
        _measure(cluster, f"large pods placed, of {most('largePods')}", number, "largePods", "placed"),
        _measure(cluster, f"gangs placed, of {most('gangs')}", number, "gangs", "placed"),
        *tiers(cluster),
        _measure(cluster, "node cpu usage, p95 (modelled)", percent, "nodeCpuUsageP95"),
        _measure(cluster, "pods simulated, not as recorded", number, "simulatedPods"),
    ]


def title(cluster: Json) -> str:
    return f"Cluster {cluster['cluster']}, {cluster['from']} to {cluster['until']}"


def caveats(cluster: Json) -> Iterator[str]:
    """How far the assumptions bear on this history."""
    if cluster["unreadableEvents"]:
        yield f"Left out as unreadable: {count(cluster['unreadableEvents'], 'event')}; `moorline check` names them."
    if any(run["simulatedPods"] for run in cluster["runs"]):
        if cluster["podsWithoutUsage"]:
            yield f"No report shows the usage of {count(cluster['podsWithoutUsage'], 'pod')}."
        if cluster["podsEvictedInHistory"]:
            yield f"The history evicted {count(cluster['podsEvictedInHistory'], 'pod')}, whose lifetime is unknown."


def headline(difference: Json | None) -> str:
    if difference is None:
        return "No decision differs."
    return f"First difference: {difference['pod']} at {difference['time']}"


def outcome(run: Json) -> str:
    if run["status"] is None:
        return "makes no Decision for it"
    if run["status"] == "Scheduled":
        return f"places it on {run['node']}"
    if run["status"] == "Eviction":
        return f"has it {run['message']}"
    if run["status"] == "Preempting":
        return f"preempts on {run['node']}, evicting {', '.join(run['victims']) or 'no further pod'}: {run['message']}"
    return f"leaves it {run['status']}: {run['message']}"


def scores(difference: Json) -> list[list[str]]:
    """A table with a heading: the nodes that either policy chose, as each policy saw them."""
    runs = zip(LETTERS, difference["runs"], strict=True)
    columns = [
        (f"{letter}: {name}", run["weights"], node) for letter, run in runs for name, node in run["nodes"].items()
    ]
    if not columns:
        return []
    rows = [["score x weight", *(heading for heading, _, _ in columns)]]
    plugins = {plugin for _, _, node in columns for plugin in (*node.get("scores", ()), *node.get("rejectedBy", ()))}
    rows += [[plugin, *(_score(plugin, weights, node) for _, weights, node in columns)] for plugin in sorted(plugins)]
    return [*rows, ["total", *(str(node.get("total", "-")) for _, _, node in columns)]]


def _score(plugin: str, weights: Json, node: Json) -> str:
    if plugin in node.get("rejectedBy", ()):
        return "rejects"
    return f"{node['scores'][plugin]} x {weights[plugin]}" if plugin in node.get("scores", ()) else "-"
