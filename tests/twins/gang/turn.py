"""A unit's turn: which attempts it makes, and what its members are told."""

from tests.twins.gang.attempt import attempt, member_order, second_order, walk_for_extras, walks_for_need
from tests.twins.gang.definition import NAME
from tests.twins.gang.unit import Unit
from tests.twins.rejection import Prose, refused
from tests.twins.scheduler import decide


def possible_turns(world, member):
    """The turn of the unit's first member, then that of the first member it left untried, and so on.

    Each is worked out from the present world. So a later one holds only if those before it place nothing.
    """
    waiting = Unit(world, member).pending()
    while waiting:
        outcomes = turn(world, waiting[0])
        yield outcomes
        waiting = [pod for pod in waiting[1:] if pod.key not in outcomes]


def turn(world, leader):
    """By pod key, in the order of the output: the fields of each Decision, repeated ones too."""
    unit = Unit(world, leader)
    outcomes = outcomes_of(unit, member_order(world, unit.pending()), world.priority(leader))
    placed = {key for key, outcome in outcomes.items() if outcome["node"]}
    return {
        key: outcome | {"gang": gang_field(unit.gang_of(world.pods[key]), placed)} for key, outcome in outcomes.items()
    }


def outcomes_of(unit, members, priority):
    if not unit.is_complete():
        return refuse_all(members, resolvable=False)
    if unit.lacks_resources():
        return refuse_all(members, resolvable=True)
    made = []
    for each in attempts(unit, members, priority):
        if each.is_met:
            return each.placed | {pod.key: each.missed[pod.key] for pod in members if pod.key in each.missed}
        made.append(each)
    hopeless = [pod.key for pod in members if decide(unit.world, pod)["status"] == "UnschedulableAndUnresolvable"]
    first_missed = next(iter(made[0].missed.values()))
    return refuse_all(members, first_missed["reasons"], resolvable=unit.is_complete(without=hopeless))


def attempts(unit, members, priority):
    walks = [*walks_for_need(unit), walk_for_extras(unit, priority)]
    for order in (members, second_order(unit.world, members)):
        yield attempt(unit, order, walks, decide)


def refuse_all(members, reasons=(), *, resolvable):
    own = {"plugin": NAME, "nodes": 0, "message": Prose(naming=["/"])}
    return {pod.key: refused([own, *reasons], resolvable=resolvable) for pod in members}


def gang_field(gang, placed_now):
    placed = len(gang.members_in("held", "running")) + sum(pod.key in placed_now for pod in gang.members)
    return {"name": gang.name, "placed": placed, "hyperNode": None}
