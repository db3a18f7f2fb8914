import math
from collections import Counter

from tests.twins.objects import dig
from tests.twins.preemption.victims import BY_PRIORITY, Plan, budgets_of, is_untouchable, quotas_protect
from tests.twins.quota.tree import BUILT_IN, Tree
from tests.twins.scheduler import is_resolvable, passes
from tests.twins.units import instant_us

NAME = "DefaultPreemption"


def plan(world, pod):
    candidates = [
        found
        for name in sorted(world.nodes)
        if is_resolvable(world, pod, name) and (found := candidate(world, pod, name))
    ]
    return min(candidates, key=lambda each: each[0])[1] if candidates else None


def candidate(world, pod, name):
    """The node's rank and plan, or None."""
    lower = sorted(takeable(world, pod, name), key=lambda other: importance(world, other))
    violating, gone = violators(world, lower), list(lower)
    if not lower or not passes_without(world, pod, name, gone):
        return None
    for other in sorted(lower, key=lambda other: other not in violating):
        if passes_without(world, pod, name, rest := [each for each in gone if each is not other]):
            gone = rest
    priorities = [world.priority(victim) for victim in gone]
    broken, total = sum(victim in violating for victim in gone), sum(each + 2**31 for each in priorities)
    return (broken, max(priorities), total, len(gone), -start_us(gone[0]), name), Plan(name, gone, BY_PRIORITY)


def takeable(world, pod, name):
    tree = Tree(world)
    is_in_tree = tree.counting(pod) in tree.quotas and quotas_protect(world)
    return [
        other
        for other in world.pods_on(world.nodes[name])
        if world.priority(other) < world.priority(pod)
        and not is_untouchable(world, other, pod)
        and (not is_in_tree or tree.counting(other) in BUILT_IN)
    ]


def passes_without(world, pod, name, others):
    with world.moved(others, None):
        return passes(world, pod, name)


def violators(world, pods):
    spent, found = Counter(), []
    for pod in pods:
        budgets = budgets_of(world, pod)
        spent.update(budgets.keys())
        if any(spent[key] > allowed for key, allowed in budgets.items()):
            found.append(pod)
    return found


def importance(world, pod):
    return -world.priority(pod), start_us(pod), pod.key.split("/")


def start_us(pod):
    return instant_us(dig(pod.json, "status", "startTime")) or math.inf
