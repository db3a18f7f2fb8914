"""A unit's turn: which attempts it makes, and what its members are told."""

from functools import partial

from tests.twins import quota
from tests.twins.gang import spare
from tests.twins.gang.attempt import (
    attempt,
    differ_in_requests,
    fullest,
    member_order,
    needed,
    second_order,
    walk_for_extras,
    walks_for_need,
)
from tests.twins.gang.definition import NAME
from tests.twins.gang.unit import Unit
from tests.twins.node_affinity import REQUIRED
from tests.twins.objects import labels_of
from tests.twins.pod_affinity import AFFINITY, matches, terms
from tests.twins.profile import is_on, profile_for
from tests.twins.quota.admission import admits_together
from tests.twins.rejection import Prose, refused
from tests.twins.scheduler import decide
from tests.twins.selectors import selector_of


def possible_turns(world, member):
    """The turn of the unit's first member, then that of the first member it left untried, and so on.

    Each is worked out from the present world. So a later one holds only if those before it place nothing.
    """
    waiting = Unit(world, member).pending()
    while waiting:
        outcomes = turn(world, waiting[0])
        yield outcomes
        waiting = [pod for pod in waiting[1:] if pod.key not in outcomes]


def turn(world, leader, *, is_spare=False):
    """By pod key, in the order of the output: the fields of each Decision, repeated ones too."""
    unit = Unit(world, leader)
    members = member_order(world, unit.pending())
    waited_us, keys = max(map(world.waited_us, members)), {pod.key for pod in members}
    with world.supposing(unit_waited_us=waited_us, tried_together=keys):
        outcomes = spare_outcomes(unit, members, leader) if is_spare else outcomes_of(unit, members, leader)
    placed = {key for key, outcome in outcomes.items() if outcome["node"]}
    return {
        key: outcome | {"gang": gang_field(unit.gang_of(world.pods[key]), placed)} for key, outcome in outcomes.items()
    }


def outcomes_of(unit, members, leader):
    world = unit.world
    if not unit.is_complete():
        return refuse_all(members, "WaitingForGang", resolvable=False)
    if unit.lacks_resources(leader):
        return refuse_all(members, "Unschedulable", resolvable=True)
    if unit.lacks_quota_beside_debts(leader):
        return {pod.key: refused([{"plugin": quota.NAME}], "WaitingForQuota", resolvable=True) for pod in members}
    made = best_attempt(unit, members, leader, decide)
    if made.is_met:
        after = world.snapshot()
        for key, outcome in made.placed.items():
            after.pods[key].place(outcome, world.now_us)
        missed = [after.pods[pod.key] for pod in members if pod.key in made.missed]
        return made.placed | {pod.key: spare.diagnosed(after, pod, made.missed[pod.key]) for pod in missed}
    hopeless = [pod.key for pod in members if decide(world, pod)["status"] == "UnschedulableAndUnresolvable"]
    resolvable = unit.is_complete(without=hopeless)
    key, first = next(iter(made.missed.items()))
    if resolvable and spare.is_over_runtime(world, world.pods[key], first):
        with world.supposing(is_up_to_max=True):
            heeding = [
                pod for pod in needed(unit) if is_on(profile_for(world.config, pod.json), quota.NAME, "preFilter")
            ]
            if admits_together(world, heeding) and not (beyond := best_attempt(unit, members, leader, decide)).is_met:
                first = spare.with_reasons_of(first, next(iter(beyond.missed.values())))
    return refuse_all(members, first["waitReason"], first["reasons"], resolvable=resolvable)


def spare_outcomes(unit, members, leader):
    """Of the members that idle room is lent to."""
    if not (unit.is_complete() and spare.has_waited(unit.world, leader)):
        return {}
    if unit.lacks_resources(leader) or unit.lacks_quota_beside_debts(leader):
        return {}
    made = best_attempt(unit, members, leader, partial(spare.lend, rivals=spare.find_rivals(unit.world)))
    return made.placed if made.is_met else {}


def best_attempt(unit, members, leader, try_member):
    """The first that meets the need, else the very first."""
    walks, first = [*walks_for_need(unit), walk_for_extras(unit, unit.world.priority(leader))], None
    for order, options_for in tactics(unit.world, members):
        made = attempt(
            unit, order, walks, lambda world, pod, options_for=options_for: try_member(world, pod, **options_for(pod))
        )
        if made.is_met:
            return made
        first = first or made
    return first


def tactics(world, members):
    """Each is an order, and a function that gives a member's options for `decide`."""
    plain = [(members, lambda pod: {}), (second_order(world, members), lambda pod: {})]
    if differ_in_requests(members):
        plain.append((members, lambda pod: {"pick": partial(fullest, world, pod)}))
    yield from plain
    own = [(pod, term) for pod in members for term in terms(pod, AFFINITY, REQUIRED) if matches(world, term, pod, pod)]
    if not own:
        return
    owner, term = own[0]
    confined = [
        pod
        for pod in members
        if meaning(owner, term) in [meaning(pod, each) for each in terms(pod, AFFINITY, REQUIRED)]
    ]
    values = {name: labels_of(node).get(term["topologyKey"]) for name, node in world.nodes.items()}
    for value in sorted({value for value in values.values() if value is not None}):
        within = {"within": [name for name in values if values[name] == value]}
        for order, options_for in plain:
            yield (
                order,
                lambda pod, options_for=options_for, within=within: (
                    options_for(pod) | (within if pod in confined else {})
                ),
            )


def meaning(pod, term):
    return term, selector_of(term, pod.json)


def refuse_all(members, wait_reason, reasons=(), *, resolvable):
    own = {"plugin": NAME, "nodes": 0, "message": Prose(naming=["/"])}
    return {pod.key: refused([own, *reasons], wait_reason, resolvable=resolvable) for pod in members}


def gang_field(gang, placed_now):
    placed = len(gang.members_in("held", "running")) + sum(pod.key in placed_now for pod in gang.members)
    return {"name": gang.name, "placed": placed, "hyperNode": None}
