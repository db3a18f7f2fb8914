"""What is said of a gang after a cycle, and who is evicted from one that stays short."""

from tests.twins.gang.definition import NAME, define, gang_of, state_of
from tests.twins.gang.unit import Unit
from tests.twins.objects import is_volcanos, owner_of
from tests.twins.profile import DEFAULT_NAME, args_of, is_on, profile_for, profiles_of
from tests.twins.quota.queues import queue_of_group
from tests.twins.quota.tree import NAME as QUOTAS
from tests.twins.quota.tree import Tree
from tests.twins.units import SECOND_US


class Members:
    """All pods of one gang, by name."""

    def __init__(self, world, name):
        self.world = world
        self.pods = [pod for _, pod in sorted(world.pods.items()) if gang_of(world, pod) == name]
        definition = define(world, name, [pod for pod in self.pods if state_of(world, pod)])
        self.minimum = definition.minimum if definition else 0

    def being(self, *states):
        return [pod for pod in self.pods if state_of(self.world, pod) in states]

    def told(self, *statuses):
        return [pod for pod in self.being("pending") if pod.decision and pod.decision["status"] in statuses]

    def is_short(self):
        promised = len(self.being("held", "running")) + len(self.told("Preempting"))
        return bool(self.being("running")) and not self.being("succeeded") and promised < self.minimum


def statuses(world):
    """By name, the fields of each gang's GangStatus, but for `expectedStart`."""
    if not any(is_on(profile, NAME, "preFilter") for profile in profiles_of(world.config)):
        return {}
    return {name: status(world, name, group) for name, group in world.objects["PodGroup"].items()}


def status(world, name, group):
    gang = Members(world, name)
    least, stuck = max(1, gang.minimum), gang.told("Unschedulable", "UnschedulableAndUnresolvable")
    running, succeeded = len(gang.being("running")), len(gang.being("succeeded"))
    failed = sum(pod.json["status"].get("phase") == "Failed" for pod in gang.pods)
    phases = {
        "Completed": succeeded + failed >= least and not gang.being("pending", "held", "running"),
        "Running": running + succeeded >= least,
        "Unknown": gang.is_short() and stuck,
        "Pending": not gang.pods and is_volcanos(group) and is_kept_out_by_its_queue(world, group),
        "Inqueue": True,
    }
    fields = {
        "name": name,
        "object": owner_of(group),
        "schedulerName": gang.pods[0].json["spec"].get("schedulerName", DEFAULT_NAME) if gang.pods else None,
        "phase": next(phase for phase, applies in phases.items() if applies),
        "running": running,
        "succeeded": succeeded,
        "failed": failed,
    }
    if fields["phase"] == "Pending":
        return fields | {"reason": "QueueNotReady"}
    if stuck and len(gang.being("held", "running", "succeeded")) < least:
        reason = "NotEnoughResources" if Unit(world, stuck[0]).is_complete() else "NotEnoughTasks"
        return fields | {"reason": reason, "message": stuck[0].decision["message"]}
    return fields | {"reason": None, "message": None}


def is_kept_out_by_its_queue(world, group):
    tree = Tree(world)
    if not (tree.has_queues and any(is_on(profile, QUOTAS, "preFilter") for profile in profiles_of(world.config))):
        return False
    return not tree.admits_to(tree.wanted_in(group["metadata"]["namespace"], queue_of_group(group)))


def short_gangs(world):
    gangs = {name: Members(world, name) for name in {gang_of(world, pod) for pod in world.pods.values()} - {None}}
    return {name: gang for name, gang in gangs.items() if gang.is_short()}


def overdue_members(gang, short_since_us):
    """Those with a profile, once the gang has been short for too long."""
    world = gang.world
    own = [pod for pod in gang.being("running") if profile_for(world.config, pod.json) is not None]
    seconds = own and args_of(profile_for(world.config, own[0].json), NAME).get("evictShortGangAfterSeconds")
    return own if seconds and world.now_us - short_since_us >= seconds * SECOND_US else []
