"""When the owner of an earmark could start on its nodes, found by trying each pod's end in turn."""

from tests.twins.gang.attempt import member_order
from tests.twins.gang.definition import gang_of
from tests.twins.gang.turn import best_attempt
from tests.twins.gang.unit import Unit
from tests.twins.scheduler import decide
from tests.twins.units import SECOND_US


def deadline_us(pod):
    return pod.json["spec"].get("activeDeadlineSeconds", 0) * SECOND_US


def expected_start_us(world, first, names):
    """`first` is the lone pod, or the unit's first pending member."""
    own = Unit(world, first).gangs if gang_of(world, first) else ()
    others = [pod for pod in world.pods.values() if pod.node in names and gang_of(world, pod) not in own]
    ends_us = {pod.key: pod.start_us + deadline_us(pod) for pod in others if deadline_us(pod)}
    for time_us in sorted(set(ends_us.values())):
        then = world.snapshot()
        then.pods = {key: pod for key, pod in then.pods.items() if ends_us.get(key, time_us + 1) > time_us}
        if fits(then, then.pods[first.key], names):
            return time_us
    return None


def fits(world, first, names):
    def try_there(world, pod, within=names, **options):
        return decide(world, pod, within=set(within) & set(names) & world.nodes.keys(), **options)

    if not gang_of(world, first):
        return try_there(world, first)["node"]
    unit = Unit(world, first)
    with world.supposing(tried_together={pod.key for pod in unit.pending()}):
        return best_attempt(unit, member_order(world, unit.pending()), first, try_there).is_met
