from tests.twins import quota
from tests.twins.gang.spare import diagnosed
from tests.twins.preemption import by_priority, reclaim
from tests.twins.preemption.victims import heeds_quotas
from tests.twins.profile import is_on, profile_for
from tests.twins.scheduler import decide, is_resolvable
from tests.twins.units import SECOND_US, instant_us

MINUTE_US = 60 * SECOND_US


def lone_turn(world, pod):
    """The fields of the pod's Decision, and the plan that it carries out, if any."""
    outcome = decide(world, pod)
    if outcome["status"] != "Unschedulable":
        return outcome, None
    is_admitted = not quota.refusal(world, pod)
    if keeps_hold(world, pod, is_admitted):
        return preempting(outcome, pod.hold.node), None
    plan = find_plan(world, pod, is_admitted)
    if plan is None or is_premature(world, pod, plan):
        return diagnosed(world, pod, outcome), None
    return preempting(outcome, plan.node), plan


def is_premature(world, pod, plan):
    if world.waited_us(pod) >= MINUTE_US or all(world.pods[key].terminating for key in plan.evicted(world)):
        return False
    ending = [other for other in world.pods.values() if other.node and is_ending(world, other)]
    with world.moved(ending, None):
        return bool(ending and decide(world, pod)["node"])


def is_ending(world, pod):
    return pod.terminating and abs(instant_us(pod.json["metadata"]["deletionTimestamp"]) - world.now_us) < MINUTE_US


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
    return {"status": "Preempting", "node": node, "reasons": outcome["reasons"], "waitReason": outcome["waitReason"]}
