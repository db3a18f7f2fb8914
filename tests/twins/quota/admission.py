"""What is said of a pod that its quota refuses, and of each quota after a cycle."""

import math

from tests.twins.objects import owner_of
from tests.twins.profile import is_on, profile_for
from tests.twins.quota.amounts import Ledger
from tests.twins.quota.past_use import meter_of
from tests.twins.quota.tree import BUILT_IN, NAME, ROOT, in_force, is_protected
from tests.twins.rejection import Prose, refused
from tests.twins.units import SECOND_US

WAITING = "WaitingForQuota"


def refusal(world, pod):
    """The fields of the pod's Decision, or None if it is admitted."""
    if not is_on(profile_for(world.config, pod.json), NAME, "preFilter"):
        return None
    ledger = Ledger(world)
    name = ledger.tree.wanted_by(pod)
    if not ledger.tree.admits_to(name):
        return refused([reason(world, Prose(naming=[name]))], WAITING, resolvable=False)
    excused = bool(pod.hold and pod.hold.is_excused)
    # Of several failed tests, one that no eviction can mend is reported first.
    for start, quota, short, resolvable in sorted(tests(ledger, pod, name, excused=excused), key=lambda test: test[-1]):
        if short:
            return refused([reason(world, Prose(start, naming=[quota, *short]))], WAITING, resolvable=resolvable)
    return None


def admits_together(world, pods, own=()):
    """With runtimes as they are now, and without the holds of the pods in `own`."""
    fixed, world = Ledger(world), world.snapshot()
    for pod in own:
        world.pods[pod.key].hold = None
    for pod in [world.pods[each.key] for each in pods]:
        ledger = Ledger(world)
        ledger.runtime, name = fixed.runtime, ledger.tree.wanted_by(pod)
        if not ledger.tree.admits_to(name) or any(short for _, _, short, _ in tests(ledger, pod, name)):
            return False
        pod.node = "somewhere"
    return True


def reason(world, message):
    return {"plugin": NAME, "nodes": len(world.nodes), "message": message}


def tests(ledger, pod, name, *, excused=False):
    """For each test: how its message starts, the quota, the short resources, and whether evictions could help."""
    quota = ledger.tree[name]
    lifted = [each for each in pod.request if ledger.world.is_up_to_max or (excused and not quota.min.get(each))]
    promised = quota.min if is_protected(pod) else {}
    yield "Insufficient quotas", name, over_runtime(ledger, pod, name, lifted), fits_alone(pod, quota.max)
    short = [resource for resource in promised if is_over_min(ledger, pod, name, resource)]
    yield "Insufficient non-preemptible quotas", name, short, fits_alone(pod, promised)
    if ledger.tree.args.get("enableCheckParentQuota") or quota.is_queue or ledger.world.is_up_to_max:
        for ancestor in ledger.tree.ancestors(name):
            yield "Insufficient quotas", ancestor, over_runtime(ledger, pod, ancestor, lifted), True


def fits_alone(pod, limits):
    return all(pod.request[resource] <= most for resource, most in limits.items())


def over_runtime(ledger, pod, name, lifted):
    """In the `lifted` resources, over its max."""
    return [
        resource
        for resource, most in ledger.tree[name].max.items()
        if pod.request[resource]
        and pod.request[resource] + ledger.used_or_held(name, resource, pod)
        > (most if resource in lifted else ledger.runtime(name, resource))
    ]


def is_over_min(ledger, pod, name, resource):
    others = [other for other in ledger.pods_in(name) if other is not pod and (other.node or other.hold)]
    used = sum(other.request[resource] for other in others if is_protected(other))
    return pod.request[resource] > max(0, ledger.tree[name].min[resource] - used)


def statuses(world):
    """By name, the fields of each quota's last QuotaStatus, with amounts as integers."""
    ledger = Ledger(world)
    built_in = BUILT_IN if ledger.tree.has_queues or any(name != ROOT for name in in_force(world)) else ()
    return {name: status(ledger, name) for name in ledger.tree.quotas} | {
        name: built_in_status(ledger, name) for name in built_in
    }


def status(ledger, name):
    quota, is_detached = ledger.tree[name], ledger.tree.ancestors(name) is None
    past_use = str(meter_of(ledger.world, name).past_use // SECOND_US) if ledger.tree.fair_resource else None
    fields = {"parent": quota.parent, "min": quota.min, "max": limited(quota.max), "problem": is_detached}
    fields |= {"object": owner_of(quota.source), "pastUse": past_use}
    return fields | {
        amount.__name__: limited({resource: 0 if is_detached else amount(name, resource) for resource in quota.max})
        for amount in (ledger.request, ledger.used, ledger.runtime, ledger.guarantee)
    }


def limited(amounts):
    return {resource: amount for resource, amount in amounts.items() if amount != math.inf}


def built_in_status(ledger, name):
    """It counts every resource, so those of which it has none are left out."""
    resources = {resource for pod in ledger.pods_in(name) for resource in pod.request}
    return {"max": ledger.tree[name].max, "problem": False, "object": None, "pastUse": None} | {
        amount.__name__: {resource: value for resource in resources if (value := amount(name, resource))}
        for amount in (ledger.request, ledger.used)
    }
