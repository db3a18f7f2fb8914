"""Each scenario takes a size, and gives batches. The first sets the cluster up, and the others are timed."""

from collections.abc import Callable, Iterator
from typing import Any

from streams.demo.manifests import (
    GPU,
    HOSTNAME,
    POD_GROUP,
    ZONE,
    Json,
    controlled_by,
    deleted,
    disruption_budget,
    hyper_node,
    node,
    pod,
    pod_group,
)

Batches = Iterator[list[Json]]
Scenario = Callable[[int], Batches]

SCENARIOS: dict[str, Scenario] = {}
HALF_SIZE = ("narrow_gangs", "gangs_with_a_port", "overlapping_budgets")

_RACK_SIZE = 16
_NOT_READY = [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]


def _scenario(make: Scenario) -> Scenario:
    SCENARIOS[make.__name__] = make
    return make


def _name(index: int) -> str:
    return f"node-{index:05}"


def _node(index: int, cores: int = 32, **fields: Any) -> Json:
    return node(_name(index), str(cores), "1000Gi", labels={ZONE: f"zone-{index % 3}"}, **fields)


def _never_beside(*terms: Json) -> Json:
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": list(terms)}}


def _rather_not_beside(labels: Json) -> Json:
    term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": labels}}
    weighted = {"weight": 1, "podAffinityTerm": term}
    return {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [weighted]}}


def _running(size: int) -> list[Json]:
    """Four to a node, which fills it."""
    return [pod(f"running-{number}", "8", nodeName=_name(number // 4)) for number in range(4 * size)]


def _pods_end(size: int, waiting: list[Json], ending: int) -> Batches:
    running = _running(size)
    yield [*map(_node, range(size)), *running, *waiting]
    for each in running[:ending]:
        yield [deleted(each)]


def _index_of_job(index: int, **spec: Any) -> Json:
    labels = {"job-name": "sweep", "batch.kubernetes.io/job-completion-index": str(index)}
    return pod(f"sweep-{index}", "8", labels=labels, metadata=controlled_by("sweep", "Job"), **spec)


@_scenario
def indexed_job(size: int) -> Batches:
    return _pods_end(size, [_index_of_job(index) for index in range(5 * size)], 5)


@_scenario
def indexed_job_apart(size: int) -> Batches:
    apart = _never_beside({"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"job-name": "sweep"}}})
    return _pods_end(size, [_index_of_job(index, affinity=apart) for index in range(5 * size)], 5)


@_scenario
def many_jobs(size: int) -> Batches:
    names = [f"job-{number}" for number in range(2 * size)]
    return _pods_end(
        size, [pod(name, "8", labels={"job-name": name}, metadata=controlled_by(name, "Job")) for name in names], 10
    )


@_scenario
def many_gangs(size: int) -> Batches:
    names = [f"gang-{number}" for number in range(size)]
    gangs = [
        each
        for name in names
        for each in (pod_group(name, 1), pod(name, "8", labels={POD_GROUP: name}, metadata=controlled_by(name, "Job")))
    ]
    return _pods_end(size, gangs, 10)


def _crowded(size: int) -> list[Json]:
    """A full cluster, and waiting pods that all differ in size."""
    waiting = (pod(f"waiting-{number}", f"{2000 + number}m") for number in range(2 * size))
    return [*map(_node, range(size)), *_running(size), *waiting]


@_scenario
def nodes_join(size: int) -> Batches:
    yield _crowded(size)
    for index in range(size, size + 10):
        yield [_node(index, taints=_NOT_READY)]


@_scenario
def nodes_come_and_go(size: int) -> Batches:
    yield _crowded(size)
    for index in range(3):
        yield [_node(size + index)]
        yield [_node(index, unschedulable=True)]
        yield [deleted(_node(index))]


def _one_chart_many_times(size: int, copy: Callable[[int], tuple[str, Json]]) -> Batches:
    def replica(number: int, name: str, **spec: Any) -> Json:
        namespace, labels = copy(number)
        owner, affinity = controlled_by(f"web-{number}"), _rather_not_beside(labels)
        return pod(
            f"{name}-{number}", "1", namespace=namespace, labels=labels, metadata=owner, affinity=affinity, **spec
        )

    nodes = [_node(index, 1000) for index in range(200)]
    yield [*nodes, *(replica(number, "first", nodeName=_name(number % 200)) for number in range(size))]
    yield [replica(number, "second") for number in range(size)]


@_scenario
def namespaces(size: int) -> Batches:
    return _one_chart_many_times(size, lambda number: (f"team-{number}", {"app": "web"}))


@_scenario
def releases(size: int) -> Batches:
    return _one_chart_many_times(size, lambda number: ("default", {"app": "web", "release": f"r-{number}"}))


@_scenario
def tenant_isolation(size: int) -> Batches:
    any_tenant = {"matchExpressions": [{"key": "tenant", "operator": "Exists"}]}
    apart = _never_beside({"topologyKey": HOSTNAME, "labelSelector": any_tenant, "mismatchLabelKeys": ["tenant"]})
    yield list(map(_node, range(size)))
    yield [
        pod(f"pod-{tenant}-{index}", "1", labels={"tenant": f"t-{tenant}", "index": str(index)}, affinity=apart)
        for index in range(10)
        for tenant in range(size // 5)
    ]


@_scenario
def hostile_neighbour(size: int) -> Batches:
    def hostile(name: str) -> Json:
        keys = (f"{name}-{number}" for number in range(256))
        terms = ({"topologyKey": key, "labelSelector": {}, "namespaceSelector": {}} for key in keys)
        return pod(name, "1", nodeName=_name(0), affinity=_never_beside(*terms))

    yield [*map(_node, range(size)), hostile("a"), hostile("b")]
    yield [pod(f"plain-{number}", "1", namespace="other") for number in range(5)]


@_scenario
def resource_names(size: int) -> Batches:
    names = [f"example.com/device-{index}" for index in range(size)]
    yield [_node(index, resources={name: "4"}) for index, name in enumerate(names)]
    yield [pod(f"pod-{index}", "1", resources={name: "1"}) for index, name in enumerate(names)]


def _gangs_miss_every_rack(size: int, member: Callable[[str, int], Json]) -> Batches:
    """Each of twenty gangs has one member more than a rack has nodes."""
    small = [pod(f"small-{index}", "1", nodeName=_name(index)) for index in range(2)]
    names, in_one_rack = list(map(_name, range(size))), {"mode": "hard", "highestTierAllowed": 1}
    racks = [hyper_node(f"rack-{first}", 1, names[first : first + _RACK_SIZE]) for first in range(0, size, _RACK_SIZE)]
    yield [*(_node(index, resources={GPU: "8"}) for index in range(size)), *racks, *small]
    gangs = [f"gang-{number}" for number in range(20)]
    groups = [pod_group(gang, _RACK_SIZE + 1, networkTopology=in_one_rack) for gang in gangs]
    yield [*groups, *(member(gang, index) for gang in gangs for index in range(_RACK_SIZE + 1))]
    for each in small:
        yield [deleted(each)]


def _worker(gang: str, index: int) -> Json:
    return pod(f"{gang}-{index}", "28", labels={POD_GROUP: gang}, resources={GPU: "8"})


@_scenario
def narrow_gangs(size: int) -> Batches:
    def member(gang: str, index: int) -> Json:
        return _worker(gang, index) if index < _RACK_SIZE else pod(f"{gang}-launcher", "8", labels={POD_GROUP: gang})

    return _gangs_miss_every_rack(size, member)


@_scenario
def gangs_with_a_port(size: int) -> Batches:
    """The launcher has room beside a worker, but needs the same host port."""

    def member(gang: str, index: int) -> Json:
        made = _worker(gang, index) if index < _RACK_SIZE else pod(f"{gang}-launcher", "1", labels={POD_GROUP: gang})
        made["spec"]["containers"][0]["ports"] = [{"containerPort": 22, "hostPort": 2222}]
        return made

    return _gangs_miss_every_rack(size, member)


@_scenario
def overlapping_budgets(size: int) -> Batches:
    def running(number: int) -> Json:
        labels = {"tier": "web", "app": f"app-{(number // 30 + 7 * number) % 100}"}
        return pod(f"running-{number}", "1", labels=labels, nodeName=_name(number // 30))

    budgets = [
        disruption_budget("tier", 50, tier="web"),
        *(disruption_budget(f"app-{app}", 1, app=f"app-{app}") for app in range(100)),
    ]
    yield [*(_node(index, 30) for index in range(size)), *map(running, range(30 * size)), *budgets]
    for number in range(3):
        yield [pod(f"urgent-{number}", "4", priority=100)]
