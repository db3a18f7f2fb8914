"""Keeps the twins' world up with a cycle's records.

A retry can end a hold and take it again without a record. So the twins take holds from the engine's rows, and judge
what follows from them.
"""

import json
from itertools import takewhile

from tests.twins.gang import Unit, gang_of
from tests.twins.objects import key_of
from tests.twins.preemption.victims import BY_PRIORITY
from tests.twins.world import Hold


def subject(record):
    """The key of the pod whose turn made this Decision or Eviction."""
    return key_of(record.get("for") or record["pod"])


def turns(world, cycle):
    """Yields the records of each turn of a pod, or run of turns of a unit, with the world as it was before them."""
    records = cycle.records_of("Decision", "Eviction")
    while records:
        pod = world.pods[subject(records[0])]
        takers = Unit(world, pod).pending() if gang_of(world, pod) else [pod]
        keys, later = {each.key for each in takers}, set(map(subject, records))
        for ahead in takewhile(lambda each, keys=keys: each.key not in keys, world.queue()):
            if ahead.key not in later and ahead.decision and ahead.decision["status"] == "Preempting":
                copy_hold(world, cycle, ahead)
        turn = list(takewhile(lambda record, keys=keys: subject(record) in keys, records))
        if not gang_of(world, pod):
            turn = turn[: 1 + len(list(takewhile(lambda record: record["kind"] == "Eviction", turn)))]
        yield turn
        follow(world, cycle, turn, takers)
        del records[: len(turn)]
    for pod in world.pods.values():
        copy_hold(world, cycle, pod)


def follow(world, cycle, turn, takers):
    for record in turn:
        world.follow(record)
    evictions = [record for record in turn if record["kind"] == "Eviction"]
    for pod in takers:
        if pod.decision and pod.decision["status"] == "Preempting":
            hold = recorded_hold(cycle, pod)
            if hold is None or hold.node != pod.decision["node"]:  # it does not last until the cycle's end
                victims = {(key_of(each["pod"]), each["pod"]["uid"]) for each in evictions}
                hold = Hold(pod.decision["node"], any(each["reason"] != BY_PRIORITY for each in evictions), victims)
            world.take_hold(pod, hold)


def copy_hold(world, cycle, pod):
    pod.hold = recorded_hold(cycle, pod)
    if departure := progress(cycle, pod).get("departure"):
        pod.victim_since_us = pod.victim_since_us or departure["sinceUs"]


def recorded_hold(cycle, pod):
    hold = progress(cycle, pod).get("hold")
    return hold and Hold(hold["node"], hold["exclusive"], set(map(tuple, hold["victims"])), hold["group"])


def progress(cycle, pod):
    row = cycle.rows.get(("progress", f"pod/{pod.key}"))
    return json.loads(row.value) if row else {}


def follow_all(world, cycle):
    for _ in turns(world, cycle):
        pass
