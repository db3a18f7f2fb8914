"""NodeResourcesFit: a pod's requests must fit, and the scoring strategy says which fit is best."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from streams.engine.base.columns import At, Floats, Mask, Values, clamp_request
from streams.engine.cluster.cluster import Cluster
from streams.engine.indexes.node_sums import NodeSums
from streams.engine.placement.checks import Filter, Remedy, Scorer
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints
from streams.engine.state.changes import Changes
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.nodes import NodeTable
from streams.engine.state.roles import Listener
from streams.model.base.gpu_names import GPU_SHARED
from streams.model.base.objects import Amounts
from streams.model.base.units import with_unit
from streams.plugins.node_resources_fit.args import Args
from streams.plugins.node_resources_fit.scoring import AllocationScorer


class _Fits(Filter):
    __slots__ = ("_free", "_nodes", "_proviso", "requests")

    plugin = "NodeResourcesFit"
    remedy = Remedy.EVICTION

    def __init__(self, nodes: NodeTable, requests: Amounts, free: Callable[[str], Values], proviso: str = "") -> None:
        self._proviso = proviso
        self._nodes = nodes
        self.requests = requests
        self._free = [(free(resource), amount) for resource, amount in requests.items()]

    def beside(self, nominated: Callable[[str], Floats]) -> Filter:
        proviso = ", counting the room held for Preempting pods"
        return _Fits(
            self._nodes, self.requests, lambda resource: self._nodes.free(resource) - nominated(resource), proviso
        )

    def rejects(self, at: At) -> Values:
        if type(at) is int:
            for free, amount in self._free:  # noqa: SIM110 - runs for every replica; a generator costs twice as much
                if free[at] < amount:
                    return True
            return False
        (free, amount), *rest = self._free
        rejected = free[at] < amount
        for free, amount in rest:
            rejected |= free[at] < amount
        return rejected

    def messages(self, rejected: Mask) -> Iterable[tuple[str, int]]:
        columns = dict(zip(self.requests, self._free, strict=True))
        for resource in sorted(columns, key=lambda resource: (resource != "pods", resource)):
            free, amount = columns[resource]
            short = rejected & (free < amount)
            yield "Too many pods" if resource == "pods" else f"Insufficient {resource}", int(np.count_nonzero(short))

    def gaps(self) -> Values:
        return sum(np.clip(1 - free / amount, 0, 1) for free, amount in self._free)

    def describe(self, node: NodeState) -> str:
        lacks = {
            name: int(amount - free[node.slot]) for name, (free, amount) in zip(self.requests, self._free, strict=True)
        }
        texts = [
            f"{with_unit(name, lack)} {name}" for name, lack in sorted(lacks.items()) if lack > 0 and name != "pods"
        ]
        texts += ["a place for one more pod"] if lacks["pods"] > 0 else []
        too_small = any(amount > node.allocatable(name) for name, amount in self.requests.items())
        return f"lacks {' and '.join(texts)}{self._proviso}{', and is too small even when empty' * too_small}"

    def resolvable_among(self, rejected: Mask) -> Values:
        for resource, amount in self.requests.items():
            if resource != "pods":
                rejected = rejected & (self._nodes.allocatable(resource) >= amount)
        return rejected

    def most_copies(self) -> Values:
        return self._nodes.copies(self.requests)


def _is_ignored(resource: str, args: Args) -> bool:
    group, slash, _ = resource.partition("/")
    if not slash or f".{group}".endswith(".kubernetes.io"):
        return False
    return resource in args.ignored_resources or group in args.ignored_resource_groups


class NodeResourcesFit(Plugin, Listener, Rule, RetryHints):
    name = _Fits.plugin
    reads = ("requests", "scored_requests")

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        # What padding adds to the requests. Most pods state their requests, and add nothing.
        self._padding: NodeSums[str] = NodeSums(self.nodes)

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        self._count_padding(pod, node, 1)

    def on_release(self, pod: PodState, node: NodeState) -> None:
        self._count_padding(pod, node, -1)

    def _count_padding(self, pod: PodState, node: NodeState, sign: int) -> None:
        shape = pod.object.shape
        if shape.padded_requests != shape.requests:
            for resource, amount in shape.padded_requests.items():
                self._padding.add(resource, node.slot, sign * (amount - shape.requests.get(resource, 0)))

    def local_filters(self, pod: PodState) -> Sequence[Filter]:
        args: Args = self.args_for(pod)
        needs = {resource: clamp_request(amount) for resource, amount in pod.object.shape.requests.items()}
        if args.ignored_resources or args.ignored_resource_groups:
            needs = {resource: amount for resource, amount in needs.items() if not _is_ignored(resource, args)}
        if GPU_SHARED in needs:  # it only divides other amounts, and no node lists it
            del needs[GPU_SHARED]
        needs["pods"] = 1
        return (_Fits(self.nodes, needs, self.nodes.free),)

    def scorer(self, pod: PodState) -> Scorer:
        strategy = self.args_for(pod).scoring_strategy
        return AllocationScorer(self.nodes, self._padding, strategy, pod)

    def eased_nodes(self, changes: Changes) -> Collection[NodeState]:
        return changes.freed
