import math
from functools import partial

from tests.twins.objects import allocatable, dig
from tests.twins.preemption.items import harm, items_of, lone, pods_of
from tests.twins.preemption.victims import (
    BY_PRIORITY,
    Plan,
    budgets_of,
    is_untouchable,
    quotas_protect,
    spent_by_leaving,
)
from tests.twins.profile import args_of, profile_for
from tests.twins.quota import Ledger
from tests.twins.quota.tree import BUILT_IN, DEFAULT, Tree
from tests.twins.scheduler import is_closed, is_resolvable, passes
from tests.twins.units import instant_us
from tests.twins.world import CRITICAL

NAME = "DefaultPreemption"


def plan(world, pod):
    candidates = [
        found
        for name in sorted(world.nodes)
        if is_resolvable(world, pod, name) and not is_closed(world, pod, name)
        if (found := candidate(world, pod, name))
    ]
    return min(candidates, key=lambda each: each[0])[1] if candidates else None


def candidate(world, pod, name):
    """The node's rank and plan, or None."""
    items = within_promises(world, pod, name, ranked_items(world, pod, name))
    violating, gone, lost = violators(world, items), pods_of(items), []
    if not items or not passes_without(world, pod, name, gone):
        return None
    for item in sorted(items, key=lambda item: not set(item.pods) & set(violating)):
        if item.pods[0] in pods_of(lost):
            continue
        if passes_without(world, pod, name, rest := [each for each in gone if each not in item.pods]):
            gone = rest
        else:
            lost.append(item)
            gone += [each for each in item.surplus if each not in gone]
    victims = sorted(gone, key=partial(importance, world))
    if not victims:
        return None
    priorities = [world.priority(victim) for victim in victims]
    broken, total = sum(victim in violating for victim in victims), sum(each + 2**31 for each in priorities)
    rank = broken, max(priorities), harm(lost), total, len(victims), -start_us(victims[0]), name
    return rank, Plan(name, victims, BY_PRIORITY)


def ranked_items(world, pod, name):
    tree, here = Tree(world), world.pods_on(world.nodes[name])
    is_in_tree = tree.counting(pod) in tree.quotas and quotas_protect(world)

    def may_take(other):
        is_lower = world.priority(other) < world.priority(pod) and not is_untouchable(world, other, pod)
        return is_lower and (not is_in_tree or tree.counting(other) in BUILT_IN)

    if args_of(profile_for(world.config, pod.json), "Coscheduling").get("gangAwareVictims", True):
        items = items_of(world, here, may_take, partial(importance, world), world)
    else:
        items = [lone(other) for other in here if may_take(other)]
    return sorted(items, key=lambda item: (-world.priority(item.pods[0]), -item.kind, importance(world, item.pods[0])))


def within_promises(world, pod, name, items):
    """From the least important up, leaves out each item after which some victim's replacement could claim a promise."""
    ledger = Ledger(world)
    is_bound = quotas_protect(world) and ledger.tree.args.get("enableRuntimeQuota", True)
    if not is_bound or (ledger.tree.counting(pod) or DEFAULT) != DEFAULT or world.priority(pod) >= CRITICAL:
        return items
    kept = []
    for item in reversed(items):
        victims = [each for each in pods_of([*kept, item]) if not (each.eviction or each.terminating)]
        if not any(could_claim(world, ledger, victim, victims, pod, name) for victim in victims):
            kept.append(item)
    return kept[::-1]


def could_claim(world, ledger, victim, victims, preemptor, freed_node):
    home = ledger.tree.counting(victim)
    staying = [pod for pod in ledger.pods_in(home) if pod.node and not pod.eviction and pod not in victims]
    is_within = {
        each: sum(pod.request[each] for pod in (victim, *staying)) <= ledger.guarantee(home, each)
        for each, least in ledger.tree[home].min.items()
        if least and victim.request[each]
    }

    def is_short(name, each):
        node, wanted = world.nodes[name], (preemptor if name == freed_node else victim).request[each]
        return wanted + sum(pod.request[each] for pod in world.pods_on(node)) > allocatable(node).get(each, 0)

    scopes = [list(is_within), *([each for each in is_within if is_short(name, each)] for name in world.nodes)]
    return any(short and all(is_within[each] for each in short) for short in scopes)


def passes_without(world, pod, name, others):
    with world.moved(others, None):
        return passes(world, pod, name)


def violators(world, items):
    spent, found = spent_by_leaving(world), []
    for pod in (pod for item in items for pod in item.pods if not pod.eviction):
        budgets = budgets_of(world, pod)
        spent.update(budgets.keys())
        if any(spent[key] > allowed for key, allowed in budgets.items()):
            found.append(pod)
    return found


def importance(world, pod):
    return -world.priority(pod), start_us(pod), pod.key.split("/")


def start_us(pod):
    return instant_us(dig(pod.json, "status", "startTime")) or math.inf
