"""Spare turns: what a pod over its runtime is told, and where idle room may be lent to it."""

from tests.twins import quota
from tests.twins.gang.attempt import needed
from tests.twins.gang.definition import gang_of
from tests.twins.gang.unit import Unit
from tests.twins.quota.admission import admits_together, tests
from tests.twins.quota.tree import BUILT_IN, ROOT, Tree
from tests.twins.scheduler import decide, plain_rejections
from tests.twins.units import duration_us


def is_over_runtime(world, pod, outcome):
    is_refused = outcome["status"] == "Unschedulable" and outcome["waitReason"] == "WaitingForQuota"
    return is_refused and quota.Ledger(world).tree.wanted_by(pod) not in BUILT_IN


def diagnosed(world, pod, outcome):
    """The outcome of a lone pod's turn, with the filters' reasons if it lacks nodes too."""
    if not is_over_runtime(world, pod, outcome):
        return outcome
    with world.supposing(is_up_to_max=True):
        return with_reasons_of(outcome, decide(world, pod))


def with_reasons_of(outcome, beyond):
    if beyond["waitReason"] != "Unschedulable":
        return outcome
    return outcome | {"reasons": outcome["reasons"] + beyond["reasons"], "waitReason": "Unschedulable"}


def has_waited(world, pod):
    tree = Tree(world)
    home = tree.quotas.get(tree.wanted_by(pod))
    after = "0s" if tree.fair_resource or (home and home.is_queue) else tree.args.get("lendIdleAfter", "5m")
    return not after.startswith("-") and world.waited_us(pod) >= duration_us(after)


def lend(world, pod, rivals=None, **options):
    """Like `decide`, in a spare turn. A unit finds its `rivals` once, before it places anybody."""
    if not quota.refusal(world, pod):
        return decide(world, pod, **options)
    ledger = quota.Ledger(world)
    home = ledger.tree.wanted_by(pod)
    if not ledger.tree.admits_to(home):
        return decide(world, pod)
    borrowed = {resource for _, _, short, _ in tests(ledger, pod, home) for resource in short}
    if any(
        is_promised_to_a_holder(ledger, pod, home, each) or takes_kept_room(ledger, pod, home, each)
        for each in borrowed
    ):
        return decide(world, pod)
    within = set(options.pop("within", None) or world.nodes)
    for rival, its_quota, awaited in find_rivals(world) if rivals is None else rivals:
        if its_quota != home and any(rival.request[resource] for resource in borrowed):
            within -= awaited
    with world.supposing(is_up_to_max=True):
        return decide(world, pod, within=within, **options)


def is_promised_to_a_holder(ledger, pod, home, resource):
    line = [home, *ledger.tree.ancestors(home)]
    return any(ledger.used_or_held(name, resource, pod) > ledger.used(name, resource) for name in line)


def takes_kept_room(ledger, pod, home, resource):
    tree = ledger.tree

    def used(name):
        return ledger.used_or_held(name, resource, pod) + pod.request[resource] * ledger.counts_towards(
            home, name, resource
        )

    def kept_below(name):
        children = [child for child in tree.children(name) if resource in child.max]
        return sum(max(each.floor.get(resource, 0) - used(each.name), kept_below(each.name)) for each in children)

    ancestors = [name for name in tree.ancestors(home) if ledger.counts_towards(home, name, resource)]
    if any(used(name) + kept_below(name) > tree[name].max[resource] for name in ancestors):
        return True
    used_in_all = sum(used(child.name) for child in tree.children(ROOT))
    return kept_below(ROOT) > 0 and used_in_all + kept_below(ROOT) > ledger.total(resource)


def find_rivals(world):
    """Each waiting pod that its quota admits, with that quota and the nodes that it waits for."""
    found, tree = [], quota.Ledger(world).tree
    for pod in world.queue():
        if not pod.decision or pod.decision["status"] not in ("Unschedulable", "Preempting"):
            continue
        unit = Unit(world, pod) if gang_of(world, pod) else None
        pods = needed(unit) if unit and unit.is_complete() and not unit.is_met() else [pod]
        if tree.wanted_by(pod) not in BUILT_IN and admits_together(world, pods, unit.pending() if unit else pods):
            with world.supposing(tried_together={pod.key} if unit else (), heeds_holds=False):
                first = {name: next(plain_rejections(world, pod, node), None) for name, node in world.nodes.items()}
            found.append(
                (pod, tree.wanted_by(pod), {name for name, each in first.items() if not each or each[1].resolvable})
            )
    return found
