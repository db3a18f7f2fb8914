import math
from collections import Counter
from functools import cache, partial
from typing import NamedTuple

from tests.twins import node_resources_fit
from tests.twins.objects import allocatable
from tests.twins.preemption.items import harm, items_of, pods_of
from tests.twins.preemption.victims import Plan, budgets_of, is_untouchable
from tests.twins.profile import args_of, is_on, profile_for, quota_args
from tests.twins.quota.admission import tests
from tests.twins.quota.amounts import Ledger
from tests.twins.quota.tree import DEFAULT
from tests.twins.requests import add
from tests.twins.scheduler import is_closed, is_only_too_busy, passes
from tests.twins.units import duration_us
from tests.twins.world import CRITICAL

MOSTLY_BORROWED = 2.5  # the round between 2 and 3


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
        self.real = fixed.world
        self.nodes = [name for name in world.nodes if not is_closed(world, pod, name)]
        self.is_excused = False  # in the round under way

    def best_plan(self):
        nodes = sorted(self.nodes, key=lambda name: (name != self.held, name))
        passing = [name for name in nodes if passes(self.world, self.pod, name)]
        self.is_excused = bool(self.pod.hold and self.pod.hold.is_excused)
        if passing and not self.refusals():
            return Plan(passing[0], [], "QuotaReclaim", self.is_excused)
        has_waited = self.world.waited_us(self.pod) >= duration_us(self.tree.args.get("delayEvictTime", "120s"))
        for number in (1, 2, *([MOSTLY_BORROWED] if has_waited else []), 3, 4):
            self.is_excused = number < 3 and not self.tree.args.get("monitorAllQuotas")
            if (number < 4 and not self.may_reclaim()) or (passing and not self.refusals()):
                continue
            roomless = [name for name in nodes if not is_only_too_busy(self.world, self.pod, name)]
            scopes = [self.quota_scope(passing[0])] if passing else [self.node_scope(name) for name in roomless]
            found = [(scope.node, items) for scope in scopes for items in self.victim_sets(scope, number)]
            if found:
                node, items = min(found, key=lambda each: self.cost(each[1]))
                return Plan(node, pods_of(items), "QuotaPreemption" if number == 4 else "QuotaReclaim", self.is_excused)
        return None

    def cost(self, items):
        living = [item for item in items if not item.pods[0].terminating]
        priorities = [self.world.priority(victim) for victim in pods_of(living)]
        return max(priorities, default=-math.inf), harm(living), len(priorities), sum(priorities)

    def refusals(self, *, heeds_excuse=True):
        """Each refusing quota with its short resources, the highest last."""
        made = tests(self.ledger, self.pod, self.home, excused=self.is_excused and heeds_excuse)
        return [(quota, short) for _, quota, short, _ in made if short]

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

    def respected(self, scope, claimed):
        """The resources in which no victim may take its quota under its guarantee."""
        unpromised = {each for each in self.pod.request if not self.tree[self.home].min.get(each)}
        excused = (
            {each for _, short in self.refusals(heeds_excuse=False) for each in short} if self.is_excused else set()
        )
        earlier = {each for each in scope.short if all(("/" not in each, each) < ("/" not in c, c) for c in claimed)}
        return unpromised & (excused | earlier)

    # Plans.

    def victim_sets(self, scope, number):
        resources = self.claimed(scope) if number < 3 else scope.short
        allows = partial(self.allows, number, resources, self.respected(scope, resources) if number < 3 else ())
        items = self.items(scope, number)
        for start, first in enumerate(items):
            # A start that is not taken itself gives what a later one does.
            if allows(first, []) and (taken := self.walk(scope, allows, items[start:])):
                for item in taken[::-1]:
                    if self.meets_goal(scope, rest := [each for each in taken if each is not item]):
                        taken = rest
                yield taken

    def items(self, scope, number):
        world = self.world
        below = world.priority(self.pod) if number == 4 else CRITICAL

        def may_take(other):
            return world.priority(other) < below and not is_untouchable(world, other, self.pod)

        def place(item):
            top = item.pods[0]
            return top.terminating, -world.priority(top), -item.kind, world.place_in_queue(top)

        return sorted(items_of(world, scope.pods, may_take, world.place_in_queue, self.real), key=place, reverse=True)

    def walk(self, scope, allows, items):
        taken = []
        for item in items:
            if allows(item, pods_of(taken)):
                taken.append(item)
                if self.meets_goal(scope, taken):
                    return taken
        return None

    def meets_goal(self, scope, taken):
        with self.world.moved(pods_of(taken), None):
            return not self.refusals() and passes(self.world, self.pod, scope.node)

    # Rounds.

    def allows(self, number, resources, respected, item, taken):
        fresh = [other for other in pods_of([item]) if other not in taken]
        quotas = {self.quota_of[other.key] for other in fresh}
        if len(quotas) != 1 or not self.budgets_allow(fresh, taken):
            return False
        (quota,) = quotas
        if number == 4:
            return quota == self.home
        if quota == self.home or quota not in self.tree.quotas or (number == 3 and not self.is_overdue(quota)):
            return False
        if not self.tree[quota].is_reclaimable:
            return False
        chain = [name for name in self.line(quota) if name not in self.line(self.home)]
        asked = add(*(other.request for other in fresh))
        with self.world.moved(taken, None):
            return any(
                asked[each] and all(self.yields(number, name, each, asked[each]) for name in chain)
                for each in resources
            ) and all(self.yields(2, name, each, asked[each]) for each in respected if asked[each] for name in chain)

    def yields(self, number, name, resource, asked):
        ledger = self.ledger
        if not ledger.governs(name, resource):
            return True
        used = ledger.used(name, resource)
        if number in (1, 3) and used <= ledger.runtime(name, resource):
            return False
        borrowed = used - ledger.guarantee(name, resource)
        return number == 3 or (2 * borrowed > asked if number == MOSTLY_BORROWED else borrowed >= asked)

    def is_overdue(self, name):
        over_for_us = self.world.now_us - self.world.over_runtime_since_us.get(name, self.world.now_us)
        return over_for_us > duration_us(self.tree.args.get("delayEvictTime", "120s"))

    def budgets_allow(self, fresh, taken):
        spenders = [*fresh, *taken, *(other for other in self.leaving if not other.terminating)]
        spent = Counter(key for other in spenders for key in budgets_of(self.world, other))
        return all(spent[key] <= allowed for other in fresh for key, allowed in budgets_of(self.world, other).items())


def note_overuse(world):
    """For the start of each cycle."""
    since_us, world.over_runtime_since_us = world.over_runtime_since_us, {}
    if not quota_args(world.config).get("monitorAllQuotas"):
        return
    ledger = Ledger(world)
    for name, quota in ledger.tree.quotas.items():
        staying = [pod for pod in ledger.pods_in(name) if pod.node and not pod.eviction]
        if staying and any(
            sum(pod.request[each] for pod in staying) > ledger.runtime(name, each) for each in quota.max
        ):
            world.over_runtime_since_us[name] = since_us.get(name, world.now_us)
