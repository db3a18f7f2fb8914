"""Sums pods into their quotas."""

from collections import defaultdict
from collections.abc import Iterator

from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.objects import Amounts
from streams.model.kinds.node.objects import Node
from streams.model.kinds.pod.objects import Shape
from streams.model.kinds.quota.objects import ElasticQuota, Queue
from streams.plugins.elastic_quota.args import Args
from streams.plugins.elastic_quota.capacity import Capacity
from streams.plugins.elastic_quota.devices import DeviceBooks
from streams.plugins.elastic_quota.fairness import Fairness
from streams.plugins.elastic_quota.quota import Quota, Sum
from streams.plugins.elastic_quota.runtimes import Runtimes
from streams.plugins.elastic_quota.tree import Tree

_AccountKey = tuple[str, str, str, bool]  # namespace, quota label, queue, preemptible
_Sums = defaultdict[str, int]  # by resource
_PINNED: dict[Sum, Sum] = {"requested": "pinned_requested", "used": "pinned_used", "nominated": "pinned_nominated"}
_OWN_SUMS: tuple[Sum, ...] = (*_PINNED, "leaving")
# Without a quota to wait in, a pod counts only while it is on a node.
_WITHOUT_QUOTA: dict[Sum, tuple[Sum, ...]] = {"used": ("requested", "used"), "leaving": ("leaving",)}


class Account:
    """The pods that always share a quota. A change of the tree moves accounts, and so need not visit pods."""

    __slots__ = ("destinations", "fault", "placed", "pod_count", "preemptible", "quota", "sums")

    quota: Quota  # the default quota, if there is a fault other than a closed Queue
    fault: str
    sums: dict[Sum, _Sums]
    destinations: dict[Sum, dict[str, list[_Sums]]]  # by resource, as far as they have been needed

    def __init__(self, preemptible: bool) -> None:
        self.preemptible = preemptible
        self.pod_count = 0
        self.placed: dict[int, dict[PodState, None]] = {}  # its pods that are on a node, by priority

    def open_in(self, quota: Quota, fault: str) -> None:
        """With nothing summed yet."""
        self.quota, self.fault = quota, fault
        self.sums = {name: defaultdict(int) for name in _OWN_SUMS}
        self.destinations = {name: {} for name in _OWN_SUMS}

    def find_destinations(self, name: Sum, resource: str) -> list[_Sums]:
        """Every sum that an amount goes into: its own, its quota's and those of the quota's ancestors."""
        leaf = self.quota
        names = [*_WITHOUT_QUOTA.get(name, ())] if self.fault else [name]
        if not self.preemptible:
            names += [_PINNED[each] for each in names if each in _PINNED]
        found = self.destinations[name][resource] = [self.sums[name]]
        for each in names:
            is_for_leaf = leaf.built_in or each == "requested"  # a parent's request comes from its children's asks
            found += [quota.sums[each] for quota in ([leaf] if is_for_leaf else leaf.counted_in.get(resource, ()))]
        return found


class Books:
    def __init__(self, cluster: Cluster, args: Args) -> None:
        self._cluster = cluster
        self._args = args
        self._accounts: dict[_AccountKey, Account] = {}
        self.capacity = Capacity()
        for node in cluster.nodes:
            self.capacity.add(node)
        self._warned: list[str] = []
        self.fairness = Fairness(cluster, args.fair_share)
        self.devices = DeviceBooks(cluster)
        self.tree_is_stale = False
        self._build()

    def refresh(self) -> None:
        if self.tree_is_stale:
            self._build()
        self.runtimes.refresh()

    def restart_fairness(self) -> None:
        """After its rows have changed."""
        self.fairness = Fairness(self._cluster, self._args.fair_share)
        self.tree_is_stale = True

    def on_node(self, old: Node | None, new: Node | None) -> None:
        listed_before = set(self.capacity.listed)
        if old:
            self.capacity.remove(old)
        if new:
            self.capacity.add(self._cluster.nodes.by_name[new.name])
        self.runtimes.total_changed = True
        reads_listed = self.tree.has_queues or self._args.fair_share is not None
        self.tree_is_stale |= reads_listed and self.capacity.listed.keys() != listed_before

    def account(self, shape: Shape) -> Account:
        key = (shape.namespace, shape.quota_name, shape.queue, shape.preemptible)
        account = self._accounts.get(key)
        if account is None:
            account = self._accounts[key] = Account(shape.preemptible)
            self._open(key, account)
        return account

    def quota_of(self, shape: Shape) -> Quota:
        """Where a pod that is on a node counts. The pod may be gone."""
        found = self.tree.quota_for(shape.namespace, shape.quota_name, shape.queue)
        return self.tree.default if isinstance(found, str) else found

    def count_pod(self, shape: Shape, sign: int) -> None:
        account = self.account(shape)
        account.pod_count += sign
        self.add(account, "requested", shape.requests, sign)
        if shape.resource_claims:
            self.devices.count(shape, "requested", sign)
        if not account.pod_count:
            self._accounts_in[account.quota].remove(account)
            del self._accounts[shape.namespace, shape.quota_name, shape.queue, shape.preemptible]

    def count_placed(self, pod: PodState, node: NodeState, sign: int) -> None:
        if self.capacity.note_pods_moved(node):
            self.runtimes.total_changed = True
        shape = pod.object.shape
        account = self.account(shape)
        self.add(account, "used", shape.requests, sign)
        if shape.resource_claims:
            self.devices.count(shape, "used", sign)
        if pod.progress and pod.is_leaving:
            self.add(account, "leaving", shape.requests, sign)
        if sign > 0:
            account.placed.setdefault(pod.priority, {})[pod] = None
        else:
            del account.placed[pod.priority][pod]
            if not account.placed[pod.priority]:
                del account.placed[pod.priority]

    def has_pod_below(self, leaf: Quota, priority: int) -> bool:
        return any(min(account.placed, default=priority) < priority for account in self._accounts_in[leaf])

    def pods_under(self, top: Quota, *, below_priority: int | None) -> Iterator[PodState]:
        """Those that are on a node."""
        for account in self._accounts_in[top]:
            for priority, pods in account.placed.items():
                if below_priority is None or priority < below_priority:
                    yield from pods
        for child in top.children:
            yield from self.pods_under(child, below_priority=below_priority)

    def add(self, account: Account, name: Sum, amounts: Amounts, sign: int) -> None:
        destinations, quota, runtimes = account.destinations[name], account.quota, self.runtimes
        for resource, amount in amounts.items():
            change = sign * amount
            for sums in destinations.get(resource) or account.find_destinations(name, resource):
                sums[resource] += change
        runtimes.changed.add(quota)
        if name == "used" and quota.built_in:
            runtimes.total_changed = True
        elif (name == "requested" or account.fault) and not quota.built_in:
            runtimes.requests_changed.add(quota)

    def _build(self) -> None:
        self.tree_is_stale = False
        quotas, queues = self._cluster.all(ElasticQuota).values(), self._cluster.all(Queue).values()
        self.tree = Tree(quotas, queues, self.capacity.listed, self._args)
        self.fairness.take_tree(self.tree)
        self.runtimes = Runtimes(self.tree, self._args, self.capacity.amounts)
        self.devices.take_tree(self.tree, self.runtimes)
        warnings = [*self.tree.warnings, *self.fairness.warnings(self.capacity.listed)]
        self._cluster.warnings += [each for each in warnings if each not in self._warned]
        self._warned = warnings
        self._accounts_in: defaultdict[Quota, set[Account]] = defaultdict(set)
        for key, account in self._accounts.items():
            summed = account.sums
            self._open(key, account)
            for name, sums in summed.items():
                self.add(account, name, sums, 1)

    def _open(self, key: _AccountKey, account: Account) -> None:
        found = self.tree.quota_for(*key[:3])
        quota, fault = (self.tree.default, found) if isinstance(found, str) else (found, found.closure)
        account.open_in(quota, fault)
        self._accounts_in[account.quota].add(account)
