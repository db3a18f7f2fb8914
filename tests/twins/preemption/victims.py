from collections import Counter
from typing import NamedTuple

from tests.twins.objects import annotation, dig, labels_of, name_of
from tests.twins.profile import args_of, is_on, profile_for, profiles_of
from tests.twins.quota.tree import NAME, Tree, is_protected
from tests.twins.selectors import selects
from tests.twins.units import duration_us
from tests.twins.world import BUILT_IN_PRIORITIES, CRITICAL

PREEMPTABLE = "volcano.sh/preemptable"
BY_PRIORITY = "PreemptionByScheduler"


class Plan(NamedTuple):
    node: str
    victims: list
    reason: str
    is_excused: bool = False

    def evicted(self, world):
        """The keys of the victims that get an Eviction."""
        is_only_awaited = self.reason == BY_PRIORITY
        told = {pod.key for pod in self.victims if not pod.eviction and not (pod.terminating and is_only_awaited)}
        return told - world.placed_now


def is_immune(world, pod):
    name = pod.json["spec"].get("priorityClassName")
    is_known = name in BUILT_IN_PRIORITIES or name in world.objects["PriorityClass"]
    has_unknown_priority = name and not is_known and pod.json["spec"].get("priority") is None
    marked = annotation(pod.json, PREEMPTABLE) or labels_of(pod.json).get(PREEMPTABLE)
    return has_unknown_priority or marked == "false" or pod.spared_until_us > world.now_us


def quotas_protect(world):
    return any(is_on(profile, NAME, "preFilter") for profile in profiles_of(world.config))


def heeds_quotas(world, pod):
    return is_on(profile_for(world.config, pod.json), NAME, "preFilter")


def is_in_tree(world, pod):
    tree = Tree(world)
    return tree.counting(pod) in tree.quotas


def is_too_young(world, victim, pod):
    least_us = duration_us(args_of(profile_for(world.config, pod.json), "DefaultPreemption").get("minRunTime"))
    is_exempt = victim.terminating or victim.key in world.placed_now or world.priority(pod) >= CRITICAL
    return least_us > 0 and not is_exempt and world.now_us - victim.start_us < least_us


def is_untouchable(world, victim, pod):
    if is_too_young(world, victim, pod):
        return True
    is_spared = pod.foreign_preemptions >= 3 and profile_for(world.config, victim.json) is None
    is_spared = is_spared or (victim.has_preempted and quotas_protect(world) and is_in_tree(world, pod))
    return is_spared or is_immune(world, victim) or (is_protected(victim) and quotas_protect(world))


def budgets_of(world, pod):
    """By key, what each budget from which the pod's eviction spends allows."""
    labels = labels_of(pod.json)
    return {
        key: dig(budget, "status", "disruptionsAllowed", default=0)
        for key, budget in world.objects["PodDisruptionBudget"].items()
        if budget["metadata"]["namespace"] == pod.namespace
        and selects(budget["spec"].get("selector"), labels)
        and name_of(pod.json) not in dig(budget, "status", "disruptedPods", default={})
    }


def spent_by_leaving(world):
    leaving = [pod for pod in world.pods.values() if pod.eviction and not pod.terminating]
    return Counter(key for pod in leaving for key in budgets_of(world, pod))
