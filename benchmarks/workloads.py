"""Synthetic clusters, the same for Moorline and for kube-scheduler."""

import random
from collections.abc import Callable

from streams.demo.manifests import HOSTNAME, ZONE, Json, node, node_metric, pod

_NODE_SHAPES = [("16", "64Gi"), ("32", "128Gi"), ("64", "256Gi"), ("32", "64Gi")]
_GROUP_SIZE = 100  # pods that spread or repel together
_SHAPES = 100_000


def make_nodes(count: int) -> list[Json]:
    return [
        node(f"node-{index:05}", *_NODE_SHAPES[index % len(_NODE_SHAPES)], labels={ZONE: f"zone-{index % 3}"})
        for index in range(count)
    ]


def make_reports(nodes: list[Json], time_us: int) -> list[Json]:
    """Each node uses 5% to 75% of its CPU, so that the load filter refuses some."""
    draw = random.Random(0)
    reports = []
    for item in nodes:
        cpu_milli = int(item["status"]["allocatable"]["cpu"]) * draw.randint(50, 750)
        reports.append(node_metric(item["metadata"]["name"], time_us, f"{cpu_milli}m", f"{cpu_milli}Mi"))
    return reports


def _name(index: int) -> str:
    return f"pod-{index:06}"


def _replicas(count: int, _node_count: int) -> list[Json]:
    return [pod(_name(index), labels={"app": "app"}) for index in range(count)]


def _distinct(count: int, _node_count: int) -> list[Json]:
    """No two of the first 100,000 pods have the same requests."""
    shapes = random.Random(0).sample(range(_SHAPES), _SHAPES)
    pods = []
    for index in range(count):
        memory, cpu = divmod(shapes[index % _SHAPES], 100)
        pods.append(pod(_name(index), f"{100 + 10 * cpu}m", f"{128 + 2 * memory}Mi", labels={"app": "app"}))
    return pods


def _grouped(count: int, node_count: int, spec_for: Callable[[Json], Json]) -> list[Json]:
    pods = []
    for index in range(count):
        labels = {"app": f"app-{index // min(_GROUP_SIZE, node_count)}"}
        pods.append(pod(_name(index), labels=labels, **spec_for({"labelSelector": {"matchLabels": labels}})))
    return pods


def _spread(count: int, node_count: int) -> list[Json]:
    rule = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return _grouped(count, node_count, lambda selector: {"topologySpreadConstraints": [rule | selector]})


def _anti_affinity(count: int, node_count: int) -> list[Json]:
    def spec_for(selector: Json) -> Json:
        terms = [{"topologyKey": HOSTNAME, **selector}]
        return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}

    return _grouped(count, node_count, spec_for)


def owned_replicas(count: int, _node_count: int) -> list[Json]:
    """A ReplicaSet's pods, which are spread by default. kube-scheduler would need the ReplicaSets too."""
    pods = []
    for index in range(count):
        app = f"app-{index // _GROUP_SIZE}"
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "uid": app, "controller": True}
        pods.append(pod(_name(index), labels={"app": app}, metadata={"ownerReferences": [owner]}))
    return pods


# Each makes that many pods for a cluster of that many nodes.
WORKLOADS: dict[str, Callable[[int, int], list[Json]]] = {
    "replicas": _replicas,
    "distinct": _distinct,
    "spread": _spread,
    "antiaffinity": _anti_affinity,
}
