from tests.twins import quota
from tests.twins.preemption import by_priority, reclaim
from tests.twins.preemption.victims import heeds_quotas
from tests.twins.profile import is_on, profile_for
from tests.twins.scheduler import decide, is_resolvable


def lone_turn(world, pod):
    """The fields of the pod's Decision, and the plan that it carries out, if any."""
    outcome = decide(world, pod)
    if outcome["status"] != "Unschedulable":
        return outcome, None
    is_admitted = not quota.refusal(world, pod)
    if keeps_hold(world, pod, is_admitted):
        return preempting(outcome, pod.hold.node), None
    plan = find_plan(world, pod, is_admitted)
    return preempting(outcome, plan.node) if plan else outcome, plan


def keeps_hold(world, pod, is_admitted):
    hold = pod.hold
    if hold is None or hold.is_exclusive or not world.victims_left(hold):
        return False
    return not is_admitted or is_resolvable(world, pod, hold.node)


def find_plan(world, pod, is_admitted):
    if world.preemption_policy(pod) == "Never":
        return None
    profile = profile_for(world.config, pod.json)
    if heeds_quotas(world, pod) and is_on(profile, quota.NAME, "postFilter") and (plan := reclaim.plan(world, pod)):
        return plan
    return by_priority.plan(world, pod) if is_admitted and is_on(profile, by_priority.NAME, "postFilter") else None


def preempting(outcome, node):
    return {"status": "Preempting", "node": node, "reasons": outcome["reasons"]}
