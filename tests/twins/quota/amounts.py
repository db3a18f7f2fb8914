"""Used, request, runtime and guarantee, of one quota in one resource."""

from tests.twins.objects import allocatable
from tests.twins.quota.standing import standing
from tests.twins.quota.tree import BUILT_IN, ROOT, Tree

DOWN = ("node.kubernetes.io/unreachable", "node.kubernetes.io/not-ready")


class Ledger:
    """Valid until the world next changes."""

    def __init__(self, world):
        self.world, self.tree = world, Tree(world)
        self.counted = [(self.tree.counting(pod), pod) for pod in world.pods.values()]

    def pods_in(self, name):
        return [pod for quota, pod in self.counted if quota == name]

    def governs(self, name, resource):
        return name in BUILT_IN or resource in self.tree[name].max

    def used(self, name, resource):
        if not self.governs(name, resource):
            return 0
        if self.tree[name].is_parent:
            return sum(self.used(child.name, resource) for child in self.tree.children(name))
        return sum(pod.request[resource] for pod in self.pods_in(name) if pod.node)

    def used_or_held(self, name, resource, pod):
        """As admission reads it: other pods that are Preempting count too."""
        held = [
            other.request[resource]
            for quota, other in self.counted
            if other.hold and not other.node and other is not pod and self.counts_towards(quota, name, resource)
        ]
        return self.used(name, resource) + sum(held)

    def counts_towards(self, quota, name, resource):
        line = [quota, *self.tree.ancestors(quota)] if quota else []
        return name in line and all(self.governs(each, resource) for each in line[: line.index(name) + 1])

    def request(self, name, resource):
        quota = self.tree[name]
        if quota.is_parent:
            below = sum(self.ask(child.name, resource) for child in self.tree.children(name))
        else:
            below = sum(pod.request[resource] for pod in self.pods_in(name))
        return max(below, quota.floor.get(resource, 0))

    def ask(self, name, resource):
        return min(self.request(name, resource), self.tree[name].max.get(resource, 0))

    def total(self, resource):
        offered = sum(self.offered_by(node, resource) for node in self.world.nodes.values())
        return max(0, offered - sum(self.used(name, resource) for name in BUILT_IN))

    def offered_by(self, node, resource):
        size = allocatable(node).get(resource, 0)
        if not any(taint["key"] in DOWN for taint in node["spec"].get("taints", [])):
            return size
        return min(size, sum(pod.request[resource] for pod in self.world.pods_on(node)))

    def runtime(self, name, resource):
        if name == ROOT:
            return self.total(resource)
        quota = self.tree[name]
        if name in BUILT_IN or not self.tree.args.get("enableRuntimeQuota", True):
            return quota.max.get(resource, 0)
        siblings, amount = self.tree.children(quota.parent), self.runtime(quota.parent, resource)
        asks = {each.name: self.ask(each.name, resource) for each in siblings}
        weights = {each.name: each.weights.get(resource, 0) for each in siblings}
        is_fair = resource == self.tree.fair_resource
        ranks = {
            each.name: standing(self.world, self.tree, each.name) if is_fair else -each.priority for each in siblings
        }
        return share(amount, self.scaled_mins(siblings, resource, amount), asks, weights, ranks)[name]

    def guarantee(self, name, resource):
        if name == ROOT:
            return self.total(resource)
        parent = self.tree[name].parent
        return self.scaled_mins(self.tree.children(parent), resource, self.guarantee(parent, resource))[name]

    def scaled_mins(self, siblings, resource, amount):
        mins = {each.name: each.min.get(resource, 0) for each in siblings}
        promised = sum(mins.values())
        if promised <= amount or not self.tree.args.get("enableMinQuotaScale", True):
            return mins
        return {name: amount * least // promised for name, least in mins.items()}


def share(amount, mins, asks, weights, ranks):
    has = {name: min(asks[name], mins[name]) for name in asks}
    for rank in sorted(set(ranks.values())):
        has = lend(amount, has, asks, {name: weights[name] if ranks[name] == rank else 0 for name in asks})
    return has


def lend(amount, has, asks, weights):
    pool = amount - sum(has.values())
    while pool > 0 and (hungry := {name: weights[name] for name in asks if has[name] < asks[name] and weights[name]}):
        for name, part in apportion(pool, hungry).items():
            has[name] += part
        has = {name: min(has[name], asks[name]) for name in asks}
        pool = amount - sum(has.values())
    return has


def apportion(pool, weights):
    whole = sum(weights.values())
    parts = {name: pool * weight // whole for name, weight in weights.items()}
    by_remainder = sorted(weights, key=lambda name: (-(pool * weights[name] % whole), name))
    for name in by_remainder[: pool - sum(parts.values())]:
        parts[name] += 1
    return parts
