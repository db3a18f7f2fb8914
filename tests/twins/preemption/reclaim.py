import math
from collections import Counter
from functools import cache
from typing import NamedTuple

from tests.twins import node_resources_fit
from tests.twins.gang.definition import define, gang_of, state_of
from tests.twins.objects import allocatable
from tests.twins.preemption.victims import Plan, budgets_of, is_untouchable
from tests.twins.profile import args_of, is_on, profile_for
from tests.twins.quota.admission import tests
from tests.twins.quota.amounts import Ledger
from tests.twins.quota.tree import DEFAULT
from tests.twins.scheduler import passes
from tests.twins.units import duration_us


class Scope(NamedTuple):
    node: str
    pods: list
    short: set


def plan(world, pod):
    search = Search(world, pod)
    if search.home == DEFAULT and search.tree.args.get("disableDefaultQuotaPreemption", True):
        return None
    with world.moved(search.leaving, None):
        return search.best_plan()


class Search:
    def __init__(self, world, pod):
        self.world, self.pod, self.held = world, pod, pod.hold and pod.hold.node
        self.ledger, fixed = Ledger(world), Ledger(world.snapshot())
        self.ledger.runtime, self.ledger.guarantee = cache(fixed.runtime), cache(fixed.guarantee)
        self.tree, self.home = self.ledger.tree, self.ledger.tree.wanted_by(pod)
        self.quota_of = {other.key: name for name, other in self.ledger.counted}
        self.leaving = [other for other in world.pods.values() if other.eviction]
        self.gangs = gangs_of(world)

    def best_plan(self):
        nodes = sorted(self.world.nodes, key=lambda name: (name != self.held, name))
        passing = [name for name in nodes if passes(self.world, self.pod, name)]
        if passing and not self.refusals():
            return Plan(passing[0], [], "QuotaReclaim")
        scopes = [self.quota_scope(passing[0])] if passing else [self.node_scope(name) for name in nodes]
        for number in (1, 2, 3, 4) if self.may_reclaim() else (4,):
            reason = "QuotaPreemption" if number == 4 else "QuotaReclaim"
            plans = [Plan(scope.node, found, reason) for scope in scopes for found in self.victim_sets(scope, number)]
            if plans:
                return min(plans, key=self.cost)
        return None

    def cost(self, plan):
        priorities = [self.world.priority(victim) for victim in plan.victims if not victim.terminating]
        return max(priorities, default=-math.inf), len(priorities), sum(priorities)

    def refusals(self):
        """Each refusing quota with its short resources, the highest last."""
        return [(quota, short) for _, quota, short, _ in tests(self.ledger, self.pod, self.home) if short]

    def may_reclaim(self):
        is_sharing = self.home in self.tree.quotas and self.tree.args.get("enableRuntimeQuota", True)
        return is_sharing and self.home not in dict(self.refusals())

    def line(self, name):
        return [name, *self.tree.ancestors(name)]

    # Scopes.

    def quota_scope(self, node):
        highest = self.refusals()[-1][0]
        placed = [other for other in self.world.pods.values() if other.node]
        below = [other for other in placed if highest in self.line(self.quota_of[other.key])]
        return Scope(node, below, self.refused_above())

    def node_scope(self, name):
        node = self.world.nodes[name]
        return Scope(name, self.world.pods_on(node), self.lacking_on(name) | self.refused_above())

    def refused_above(self):
        return {resource for quota, short in self.refusals() if quota != self.home for resource in short}

    def lacking_on(self, name):
        world, node, profile = self.world, self.world.nodes[name], profile_for(self.world.config, self.pod.json)
        others = world.pods_on(node) + world.holders_against(self.pod, name)
        return {
            resource
            for resource, asked in self.pod.request.items()
            if asked > max(0, allocatable(node).get(resource, 0) - sum(other.request[resource] for other in others))
            and is_on(profile, node_resources_fit.NAME, "filter")
            and not node_resources_fit.is_ignored(resource, args_of(profile, node_resources_fit.NAME))
        }

    def claimed(self, scope):
        ledger, home = self.ledger, self.home
        promised = {resource for resource in scope.short if self.tree[home].min.get(resource)}
        is_within = all(
            ledger.used_or_held(home, each, self.pod) + self.pod.request[each] <= ledger.guarantee(home, each)
            for each in promised
        )
        return promised if is_within else set()

    # Plans.

    def victim_sets(self, scope, number):
        resources = self.claimed(scope) if number < 3 else scope.short
        entries = list(self.entries(scope))
        for start, first in enumerate(entries):
            # A start that is not taken itself gives what a later one does.
            if self.allows(number, resources, first, []) and (
                taken := self.walk(scope, number, resources, entries[start:])
            ):
                for entry in taken[::-1]:
                    if self.meets_goal(scope, rest := [each for each in taken if each is not entry]):
                        taken = rest
                yield pods_of(taken)

    def entries(self, scope):
        """The list, with the pods for which each place in it stands."""
        listed = sorted(scope.pods, key=self.world.place_in_queue, reverse=True)
        seen = Counter()
        for other in sorted(listed, key=lambda other: not other.terminating):
            name, members, spare = self.gangs.get(other.key, (other.key, [], 1))
            seen[name] += 1
            if seen[name] <= spare + 1:
                yield [other] if seen[name] <= spare else members

    def walk(self, scope, number, resources, entries):
        taken = []
        for entry in entries:
            if self.allows(number, resources, entry, pods_of(taken)):
                taken.append(entry)
                if self.meets_goal(scope, taken):
                    return taken
        return None

    def meets_goal(self, scope, taken):
        with self.world.moved(pods_of(taken), None):
            return not self.refusals() and passes(self.world, self.pod, scope.node)

    # Rounds.

    def allows(self, number, resources, entry, taken):
        world, fresh = self.world, [other for other in entry if other not in taken]
        quota, *more = {self.quota_of[other.key] for other in entry}
        if (
            more
            or any(is_untouchable(world, other, self.pod) for other in entry)
            or not self.budgets_allow(fresh, taken)
        ):
            return False
        if number == 4:
            return quota == self.home and all(world.priority(other) < world.priority(self.pod) for other in entry)
        if quota == self.home or quota not in self.tree.quotas or (number == 3 and not self.is_overdue(quota)):
            return False
        chain = [name for name in self.line(quota) if name not in self.line(self.home)]
        with world.moved(taken, None):
            return any(
                asked and all(self.yields(number, name, resource, asked) for name in chain)
                for resource in resources
                for asked in [sum(other.request[resource] for other in fresh)]
            )

    def yields(self, number, name, resource, asked):
        ledger = self.ledger
        if not ledger.governs(name, resource):
            return True
        used = ledger.used(name, resource)
        is_borrowing = number == 2 or used > ledger.runtime(name, resource)
        return is_borrowing and (number == 3 or used - asked >= ledger.guarantee(name, resource))

    def is_overdue(self, name):
        over_for_us = self.world.now_us - self.world.over_runtime_since_us.get(name, self.world.now_us)
        return over_for_us > duration_us(self.tree.args.get("delayEvictTime", "120s"))

    def budgets_allow(self, fresh, taken):
        spenders = [*fresh, *taken, *(other for other in self.leaving if not other.terminating)]
        spent = Counter(key for other in spenders for key in budgets_of(self.world, other))
        return all(spent[key] <= allowed for other in fresh for key, allowed in budgets_of(self.world, other).items())


def pods_of(entries):
    return list({pod.key: pod for entry in entries for pod in entry}.values())


def gangs_of(world):
    """By the key of each placed member that is not leaving: its gang, all such members, and how many are spare."""
    found, counting = {}, [pod for pod in world.pods.values() if gang_of(world, pod) and state_of(world, pod)]
    for name in {gang_of(world, pod) for pod in counting}:
        members = [pod for pod in counting if gang_of(world, pod) == name]
        placed = [pod for pod in members if pod.node and not pod.eviction]
        definition = define(world, name, members)
        spare = max(0, len(placed) - (definition.minimum if definition else 0))
        found |= {pod.key: (name, placed, spare) for pod in placed}
    return found


def note_overuse(world):
    """For the start of each cycle."""
    since_us, world.over_runtime_since_us = world.over_runtime_since_us, {}
    if not world.objects["ElasticQuota"] or not (ledger := Ledger(world)).tree.args.get("monitorAllQuotas"):
        return
    for name, quota in ledger.tree.quotas.items():
        staying = [pod for pod in ledger.pods_in(name) if pod.node and not pod.eviction]
        if staying and any(
            sum(pod.request[each] for pod in staying) > ledger.runtime(name, each) for each in quota.max
        ):
            world.over_runtime_since_us[name] = since_us.get(name, world.now_us)
