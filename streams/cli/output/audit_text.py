"""The report of `moorline audit`, as lines for people."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from streams.replay.plurals import count

Json = dict[str, Any]

_MOST_OBJECTS_NAMED = 3


def describe_audit(report: Json) -> Iterator[str]:
    for cluster in report["clusters"]:
        if len(report["clusters"]) > 1:
            yield f"Cluster {cluster['cluster']}"
        yield from _describe_cluster(cluster)


def _describe_cluster(cluster: Json) -> Iterator[str]:
    workloads = cluster["workloads"]
    blocked = [each for each in workloads if each["blockers"]]
    lessened = [each for each in workloads if each["ignored"] and not each["blockers"]]
    yield from _section("Cannot move to Moorline", [(_workload(each), _findings(each)) for each in blocked])
    yield from _section("Can move, with something ignored", [(_workload(each), _findings(each)) for each in lessened])
    yield from _section("Other objects", _grouped(cluster["objects"]))
    clean = len(workloads) - len(blocked) - len(lessened)
    yield (
        f"{count(len(workloads), 'workload')}: {clean:,} can move unchanged, "
        f"{len(lessened):,} can move with something ignored, {len(blocked):,} cannot move."
    )


def _name(entry: Json) -> str:
    return "/".join(filter(None, (entry["namespace"], entry["name"])))


def _workload(entry: Json) -> str:
    pods = "" if entry["kind"] == "Pod" else f" ({count(entry['pods'], 'pod')})"
    return f"{entry['kind']} {_name(entry)}{pods}"


def _findings(entry: Json) -> tuple[str, ...]:
    return (*entry["blockers"], *(f"ignored: {each}" for each in entry["ignored"]))


def _grouped(objects: list[Json]) -> list[tuple[str, tuple[str, ...]]]:
    """Thousands of nodes may have the same label."""
    names = defaultdict(list)
    for each in objects:
        names[each["kind"], _findings(each)].append(_name(each))
    return [(f"{kind} {_some_of(alike)}", findings) for (kind, findings), alike in names.items()]


def _some_of(names: list[str]) -> str:
    more = len(names) - _MOST_OBJECTS_NAMED
    return ", ".join(names[:_MOST_OBJECTS_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _section(title: str, entries: list[tuple[str, tuple[str, ...]]]) -> Iterator[str]:
    if entries:
        yield f"{title}:"
        for subject, findings in entries:
            yield f"  {subject}"
            yield from (f"    {each}" for each in findings)
        yield ""
