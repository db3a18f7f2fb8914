"""What the reports say: which nodes are hot, what each bears, and how much of that is one pod's."""

from collections.abc import Collection
from math import inf
from typing import NamedTuple

from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.objects import Amounts
from streams.model.kinds.node.objects import Report
from streams.plugins.load_aware.estimate import Estimate
from streams.plugins.load_aware.ledger import Ledger
from streams.plugins.load_aware.rebalance.args import Args


def expiry_us(report: Report, args: Args) -> float:
    """A report is fresh until just before then. One with no time never is."""
    return -inf if report.updated_us is None else report.updated_us + args.node_metric_expiration_us


class Usage(NamedTuple):
    """Of one resource on one node, as reported."""

    resource: str
    used: int
    total: int
    high_percent: int

    @property
    def is_hot(self) -> bool:
        return 100 * self.used > self.high_percent * self.total

    @property
    def excess(self) -> int:
        return self.used - self.high_percent * self.total // 100

    @property
    def points_over(self) -> int:
        return 100 * self.used // self.total - self.high_percent

    def __str__(self) -> str:
        return f"{self.resource} is at {100 * self.used / self.total:.4g}%, above the threshold of {self.high_percent}%"


class Heat:
    def __init__(self, cluster: Cluster, args: Args, ledger: Ledger, all_ledgers: Collection[Ledger]) -> None:
        """`ledger` is that of the profile whose arguments count."""
        self._cluster = cluster
        self._args = args
        self._ledger = ledger
        self._all_ledgers = all_ledgers
        self._resources = sorted({*args.high_thresholds, *ledger.resources})

    def is_hot(self, node_name: str) -> bool:
        """Asked of every report, so it builds nothing."""
        load = self._ledger.loads.get(node_name)
        if load and self._cluster.now_us < expiry_us(load.report, self._args):
            for resource, percent in self._args.high_thresholds.items():
                if 100 * load.whole.base.get(resource, 0) > percent * (total := load.total(resource)) and total:
                    return True
        return False

    def usages(self, node_name: str) -> list[Usage]:
        """Those that are tested, in the order of their names."""
        load = self._ledger.loads[node_name]
        return [
            Usage(resource, load.whole.base.get(resource, 0), load.total(resource), percent)
            for resource, percent in self._args.high_thresholds.items()
            if load.total(resource)
        ]

    def uses(self, node: NodeState) -> dict[PodState, Amounts]:
        """A pod that the report does not list gets the share of the node's usage that its estimate has."""
        load, resources = self._ledger.loads[node.name], self._resources
        estimates = {pod: self._estimate(pod) for pod in node.pods.values()}
        sums = {resource: sum(each[resource] for each in estimates.values()) for resource in resources}

        def use(pod: PodState, resource: str) -> int:
            if entry := load.report.pods.get(pod.key):
                return entry.usage.get(resource, 0)
            return load.whole.base.get(resource, 0) * estimates[pod][resource] // max(sums[resource], 1)

        return {pod: {resource: use(pod, resource) for resource in resources} for pod in estimates}

    def weight(self, pod: PodState, use: Amounts) -> Amounts:
        """What its replacement is taken to add to a node."""
        return {resource: max(use[resource], estimate) for resource, estimate in self._estimate(pod).items()}

    def count_weight(self, copy: PodState, target: NodeState, weight: Amounts, sign: int) -> None:
        """Makes it part of the load that LoadAwareScheduling's filter and score see (1), or takes it off again (-1)."""
        for ledger in self._all_ledgers:
            estimate = ledger.estimate(copy)
            estimated = zip(ledger.resources, estimate.amounts, strict=True)
            beyond_estimate = tuple(max(0, weight.get(resource, 0) - amount) for resource, amount in estimated)
            ledger.loads[target.name].count(copy, Estimate(beyond_estimate, estimate.prod), sign)
            ledger.count(copy, target, sign)
        self._cluster.nodes.touch(target.slot)

    def _estimate(self, pod: PodState) -> Amounts:
        amounts = dict(zip(self._ledger.resources, self._ledger.estimate(pod).amounts, strict=True))
        return {resource: amounts.get(resource, 0) for resource in self._resources}
