"""Keeps the twins' world up with a cycle's turns.

A retry can end a hold and take it again without a record. So the twins take holds from the engine, and judge what
follows from them.
"""

from tests.twins.objects import key_of
from tests.twins.profile import fair_resource, profile_for
from tests.twins.quota import Ledger, read_meters


def subject(record):
    """The key of the pod whose turn made this Decision or Eviction."""
    return key_of(record.get("for") or record["pod"])


def turns(world, cycle):
    """Yields each turn, with the world as it was before it."""
    told = {key: pod.told for key, pod in world.pods.items()} | {subject(each): each for each in cycle.decisions}
    for turn in cycle.turns:
        copy_holds(world, turn.holds)
        yield turn
        follow(world, turn)
    copy_holds(world, cycle.holds)
    for key, pod in world.pods.items():
        pod.told = told[key]
    for decision in cycle.decisions:  # a waiting pod's last one may not have been sent, but a placement's always is
        if decision["status"] == "Scheduled":
            assert world.pods[subject(decision)].decision == decision
    for eviction in from_short_gangs(cycle):
        world.follow(eviction)
    if fair_resource(world.config):
        read_meters(Ledger(world))
    world.end_cycle()


def from_short_gangs(cycle):
    """These Evictions follow the last turn."""
    return [each for each in cycle.records_of("Eviction") if each["reason"] == "GangBelowMinimum"]


def follow(world, turn):
    for key in turn.undone & world.placed_now:
        world.undo(world.pods[key])
    for key in {subject(record) for record in turn.records if evicts_foreign_pod(world, record)}:
        world.pods[key].foreign_preemptions += 1
    for record in turn.records:
        world.follow(record)
        if record.get("status") == "Scheduled":
            world.pods[subject(record)].foreign_preemptions = 0


def evicts_foreign_pod(world, record):
    victim = world.pods[key_of(record["pod"])]
    return record["kind"] == "Eviction" and not victim.terminating and profile_for(world.config, victim.json) is None


def copy_holds(world, holds):
    awaited = {victim for hold in holds.values() for victim in hold.victims}
    for pod in world.pods.values():
        pod.hold = holds.get(pod.key)
        if (pod.key, pod.uid) in awaited and pod.node and pod.spared_until_us <= world.now_us:
            pod.victim_since_us = pod.victim_since_us or world.now_us


def follow_all(world, cycle):
    for _ in turns(world, cycle):
        pass
