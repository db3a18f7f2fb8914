"""Keeps runtimes and guarantees in step with requests and the cluster's size, redoing only what a change reaches."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from streams.plugins.elastic_quota.args import Args
from streams.plugins.elastic_quota.quota import DEVICES_SUFFIX, Quota
from streams.plugins.elastic_quota.sharing import scale_mins, share
from streams.plugins.elastic_quota.standing import tiers
from streams.plugins.elastic_quota.tree import Tree


class _Family:
    """The children of one parent that govern one resource."""

    def __init__(self, parent: Quota, resource: str, *, is_fair: bool) -> None:
        self._is_fair = is_fair
        self.is_shared = not resource.endswith(DEVICES_SUFFIX)
        self.children = [child for child in parent.children if resource in child.spec.max]
        self.mins: Sequence[int] = [child.spec.min.get(resource, 0) for child in self.children]
        self.weights = [child.spec.weights[resource] for child in self.children]
        self.promised = sum(self.mins)
        self.plenty: int | None = None  # from this amount up, the shares are those last worked out
        self.order()

    def order(self) -> None:
        self.tiers = tiers([child.standing if self._is_fair else -child.priority for child in self.children])


class Runtimes:
    def __init__(self, tree: Tree, args: Args, allocatable: Mapping[str, int]) -> None:
        self._tree = tree
        self._args = args
        self._allocatable = allocatable
        self._fair_resource = args.fair_share.resource if args.fair_share else ""
        self._families = {
            parent: {
                name: _Family(parent, name, is_fair=name == self._fair_resource) for name in _governed_below(parent)
            }
            for parent in (tree.root, *tree.attached)
            if parent.children
        }
        self.requests_changed: set[Quota] = set(tree.attached)
        self.total_changed = True
        self.changed: set[Quota] = set()  # for the caller to take
        self._before: dict[tuple[Quota, str], tuple[int, int]] = {}  # the runtime and guarantee at `take_moves`
        self._to_share: defaultdict[int, set[tuple[Quota, str]]] = defaultdict(set)  # by the parent's depth
        for parent, families in self._families.items():
            self._to_share[parent.depth].update((parent, resource) for resource in families)

    def refresh(self) -> None:
        if self.requests_changed:
            self._pass_asks_up()
        if self.total_changed:
            self.total_changed = False
            self._take_total()
        while self._to_share:
            for parent, resource in self._to_share.pop(min(self._to_share)):
                self._share(parent, resource)

    def note_standings(self, quotas: Collection[Quota]) -> None:
        self.changed.update(quotas)
        for parent in {quota.parent for quota in quotas if quota.parent}:
            if family := self._families[parent].get(self._fair_resource):
                family.order()
                self._to_share[parent.depth].add((parent, self._fair_resource))

    def take_moves(self) -> dict[tuple[Quota, str], int]:
        """How far the runtime has risen, wherever it or the guarantee differs from the last call's.

        A trial can move both and then put them back. If that were news, it would cause the same trial again.
        """
        if not self._before:
            return {}
        before, self._before = self._before, {}
        return {
            (quota, resource): quota.runtime[resource] - runtime
            for (quota, resource), (runtime, guarantee) in before.items()
            if (quota.runtime[resource], quota.guarantee[resource]) != (runtime, guarantee)
        }

    def _pass_asks_up(self) -> None:
        """Level by level, so that a parent is visited once however many of its children changed."""
        by_depth: defaultdict[int, set[Quota]] = defaultdict(set)
        for leaf in self.requests_changed:
            by_depth[leaf.depth].add(leaf)
        self.requests_changed.clear()
        for depth in range(max(by_depth), 0, -1):
            for quota in by_depth[depth]:
                if quota.parent and self._update_asks(quota, quota.parent):
                    by_depth[depth - 1].add(quota.parent)
                    self.changed.add(quota.parent)

    def _update_asks(self, quota: Quota, parent: Quota) -> bool:
        any_changed = False
        for resource, most in quota.spec.max.items():
            if difference := min(quota.request(resource), most) - quota.ask[resource]:
                quota.ask[resource] += difference
                parent.requested[resource] += difference
                self._to_share[parent.depth].add((parent, resource))
                any_changed = True
        return any_changed

    def _take_total(self) -> None:
        tree = self._tree
        for resource, family in self._families.get(tree.root, {}).items():
            taken = tree.default.used[resource] + tree.system.used[resource]
            total, before = max(0, self._allocatable.get(resource, 0) - taken), tree.root.runtime.get(resource, 0)
            tree.root.runtime[resource] = tree.root.guarantee[resource] = total
            if total != before and (family.plenty is None or min(total, before) < family.plenty):
                self._to_share[0].add((tree.root, resource))

    def _share(self, parent: Quota, resource: str) -> None:
        family = self._families[parent][resource]
        amount, mins, guarantees = parent.runtime.get(resource, 0), family.mins, family.mins
        if self._args.enable_min_quota_scale:
            mins, guarantees = scale_mins(mins, amount), scale_mins(mins, parent.guarantee.get(resource, 0))
        asks = [child.ask[resource] for child in family.children]
        family.plenty = max(family.promised, sum(asks))
        if family.is_shared and self._args.enable_runtime_quota:
            runtimes = share(amount, mins, asks, family.weights, family.tiers)
        else:
            runtimes = [child.spec.max[resource] for child in family.children]
        for child, runtime, guarantee in zip(family.children, runtimes, guarantees, strict=True):
            if child.runtime[resource] != runtime or child.guarantee[resource] != guarantee:
                self._before.setdefault((child, resource), (child.runtime[resource], child.guarantee[resource]))
                child.runtime[resource], child.guarantee[resource] = runtime, guarantee
                self.changed.add(child)
                if resource in self._families.get(child, ()):
                    self._to_share[child.depth].add((child, resource))


def _governed_below(parent: Quota) -> set[str]:
    return {resource for child in parent.children for resource in child.spec.max}
