"""The answers of `moorline why`, as JSON: what the engine says of a pod, and what only its history can add."""

from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

from msgspec import UNSET

from streams.engine.engine import Engine
from streams.model.base.times import format_time, parse_time
from streams.model.records import Decision, Record
from streams.replay.inputs import DEFAULT_CLUSTER
from streams.replay.run import Replay

Json = dict[str, Any]

_BEST_NODES = 5
_MOST_SUGGESTED = 5
_MOST_COMPARED = 200  # names, for each piece of the name that is looked for
_LEAST_LIKENESS = 0.6


def why_in_files(replay: Replay, files: Iterable[str], key: str, cluster: str | None) -> Json:
    """The pod as it stands at the end of the files. `replay` must explain it. Raises what `Replay.run` does."""
    placements: dict[str, Decision] = {}  # by cluster
    for records in replay.run(files):
        if decision := find_placement(records, key):
            placements[decision.cluster] = decision
    having = {name for name, engine in replay.engines.items() if key in engine.cluster.pods} | placements.keys()
    cluster = cluster or _only(having) or _only(replay.engines.keys()) or DEFAULT_CLUSTER
    answer, decision = ask_engines(replay.engines, key, cluster), placements.get(cluster)
    if answer["state"] == "unknown" and decision:
        return answer | {"state": "deleted", "placement": describe_placement(decision)}
    if "node" in answer:
        answer["placement"] = placement_of(answer, decision, replay.checkpoints_us.get(cluster))
    return answer


def ask_engines(engines: Mapping[str, Engine], key: str, cluster: str) -> Json:
    if cluster in engines and (answer := engines[cluster].why(key)):
        return answer
    namespace, _, name = key.partition("/")
    unknown: Json = {"cluster": cluster, "pod": {"namespace": namespace, "name": name}, "state": "unknown"}
    if cluster in engines:
        unknown |= engines[cluster].troubles()
    return unknown | {"clusters": sorted(engines), "similar": most_similar(key, _candidates(engines, name))}


def most_similar(key: str, pods: Iterable[Json]) -> list[Json]:
    """Each pod is a `cluster` and a `pod`, which is its key."""
    name = key.partition("/")[2]

    def likeness(pod: Json) -> float:
        other = pod["pod"].partition("/")[2]
        return max(SequenceMatcher(None, name, other).ratio(), _LEAST_LIKENESS if name in other else 0)

    ranked = sorted({(-likeness(pod), pod["pod"] != key, pod["cluster"], pod["pod"]) for pod in pods})
    alike = [{"cluster": cluster, "pod": pod} for unlike, _, cluster, pod in ranked if -unlike >= _LEAST_LIKENESS]
    return alike[:_MOST_SUGGESTED]


def find_placement(records: Iterable[Record], key: str) -> Decision | None:
    """The last Decision that places the pod."""
    found = None
    for record in records:
        if isinstance(record, Decision) and record.status == "Scheduled":
            found = record if f"{record.pod.namespace}/{record.pod.name}" == key else found
    return found


def placement_of(answer: Json, decision: Decision | None, checkpoint_us: int | None) -> Json:
    """`answer` is of a pod on a node. `decision` is its last in a history, which may begin with a checkpoint."""
    if decision and decision.pod.uid == answer["pod"]["uid"]:
        return describe_placement(decision)
    if checkpoint_us is not None and ("since" not in answer or parse_time(answer["since"]) <= checkpoint_us):
        start = format_time(checkpoint_us)
        return no_placement("historyGone", f"this history holds no Decision for it, and begins only at {start}")
    return no_placement("otherScheduler", "another scheduler placed it, or it was created on its node")


def no_placement(cause: str, message: str) -> Json:
    return {"missing": cause, "message": message}


def describe_placement(decision: Decision) -> Json:
    """The winner comes first, even if another node has a higher total."""
    nodes = {} if decision.nodes is UNSET else decision.nodes
    feasible = {name: node for name, node in nodes.items() if node.total is not None}
    best = sorted(feasible, key=lambda name: (name != decision.node, -(feasible[name].total or 0), name))
    return {
        "decision": decision.id,
        "time": decision.time,
        "node": decision.node,
        "nodeCount": len(nodes),
        "feasibleNodes": len(feasible),
        "best": [
            {"node": name, "total": nodes[name].total, "scores": nodes[name].scores} for name in best[:_BEST_NODES]
        ],
    }


def _candidates(engines: Mapping[str, Engine], name: str) -> Iterable[Json]:
    """Comparing every name would take seconds. Most slips leave one half of the name as it was."""
    half = max(1, len(name) // 2)
    pieces = (name, name[:half], name[half:], "")
    tests = [(str.endswith, f"/{name}"), *((str.__contains__, piece) for piece in pieces)]
    for matches, piece in tests:
        found = (
            {"cluster": cluster, "pod": key}
            for cluster, engine in engines.items()
            for key in engine.cluster.pods
            if matches(key, piece)
        )
        yield from islice(found, _MOST_COMPARED)


def _only(names: Iterable[str]) -> str | None:
    first, *others = list(names) or [""]
    return None if others else first
