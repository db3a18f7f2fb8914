"""Gangs that start together, and what they still need."""

import math
from collections import defaultdict

from tests.twins.gang.definition import COUNTED, NAME, define, gang_of, state_of, task_of
from tests.twins.gang.partition import partitions_of
from tests.twins.objects import allocatable
from tests.twins.profile import args_of, is_on, profile_for
from tests.twins.quota import NAME as QUOTAS
from tests.twins.quota import Ledger


class Gang:
    def __init__(self, unit, name, members):
        self.unit, self.name, self.members = unit, name, members
        self.definition = define(unit.world, name, members)
        self.partitions = partitions_of(self.definition.partition_policies, members) if self.definition else []

    def members_in(self, *states):
        return [pod for pod in self.members if state_of(self.unit.world, pod) in states]

    def counted(self, also=()):
        states = COUNTED.get(self.definition.policy(self.unit.args), {"held", "running", "succeeded"})
        return self.members_in(*states) + [pod for pod in also if self.unit.gang_of(pod) is self]

    def has_minimums(self):
        return not (self.unit.is_started and self.definition.policy(self.unit.args) == "once-satisfied")

    def lacks_members(self, also=()):
        return self.has_minimums() and len(self.counted(also)) < self.definition.minimum

    def lacks_task(self, task, also=()):
        least = self.definition.task_minimums.get(task, 0)
        return self.has_minimums() and sum(task_of(pod) == task for pod in self.counted(also)) < least

    def partition_of(self, pod):
        return next((each for each in self.partitions if any(pod is member for member in each.members)), None)

    def is_ready(self, partition, also=()):
        counted = sum(self.partition_of(pod) is partition for pod in self.counted(also))
        return not self.has_minimums() or counted >= partition.policy.get("subGroupSize", 1)

    def lacks_partitions(self, policy, also=()):
        ready = sum(each.policy is policy and self.is_ready(each, also) for each in self.partitions)
        return self.has_minimums() and ready < policy.get("minSubGroups", 0)

    def is_met(self, also=()):
        """`also` are pending pods to take as placed."""
        lacks = [self.lacks_members(also), *(self.lacks_task(task, also) for task in self.definition.task_minimums)]
        lacks += [self.lacks_partitions(policy, also) for policy in self.definition.partition_policies]
        return not any(lacks)

    @property
    def min_resources(self):
        listed = self.definition.min_resources if self.definition else {}
        return {
            name: least for name, least in listed.items() if not name.startswith(("count/", "requests.", "limits."))
        }

    def needs_resources(self):
        return not (self.is_met() or self.members_in("held", "running"))

    def owed(self, resource):
        used = sum(taken(pod, resource) for pod in self.members_in("held", "running", "succeeded"))
        return max(0, self.min_resources.get(resource, 0) - used)


class Unit:
    """A member's unit, under the arguments of that member's profile. It sees later placements, but no later event."""

    def __init__(self, world, member):
        self.world, self.args = world, args_of(profile_for(world.config, member.json), NAME)
        members = defaultdict(list, {name: [] for name in world.objects["PodGroup"]})
        for pod in world.pods.values():
            if (name := gang_of(world, pod)) and state_of(world, pod):
                members[name].append(pod)
        known = {name: Gang(self, name, pods) for name, pods in members.items()}
        names = linked(known, gang_of(world, member))
        self.is_started = any(known[name].members_in("running", "succeeded") for name in names & known.keys())
        names = names & known.keys() if self.is_started else names
        self.gangs = {name: known.get(name) or Gang(self, name, []) for name in sorted(names)}
        self.others = [gang for name, gang in known.items() if name not in names]

    def gang_of(self, pod):
        return self.gangs[gang_of(self.world, pod)]

    def pending(self):
        """In queue order. A member that is backing off counts, and is missed when tried."""
        members = [pod for gang in self.gangs.values() for pod in gang.members_in("pending")]
        return sorted(members, key=self.world.place_in_queue)

    def is_met(self):
        return all(gang.is_met() for gang in self.gangs.values())

    def partition_of(self, pod):
        return self.gang_of(pod).partition_of(pod)

    def startable(self, pending):
        """Leaves out the members of a partition that all of these could not make ready."""
        return [
            pod for pod in pending if not (part := self.partition_of(pod)) or self.gang_of(pod).is_ready(part, pending)
        ]

    def is_complete(self, without=()):
        pending = self.startable([pod for pod in self.pending() if pod.key not in without])
        return all(
            gang.definition and gang.definition.is_valid and gang.is_met(also=pending) for gang in self.gangs.values()
        )

    def wanted_resources(self):
        return [each for gang in self.gangs.values() if gang.needs_resources() for each in gang.min_resources.items()]

    def creditors(self, leader):
        """Each with its placed members."""
        placed = [(gang, gang.members_in("held", "running")) for gang in self.others]
        return [
            (gang, pods)
            for gang, pods in placed
            if any(self.world.priority(pod) >= self.world.priority(leader) for pod in pods)
        ]

    def lacks_resources(self, leader):
        return any(
            max(0, free(self.world, resource) - sum(gang.owed(resource) for gang, _ in self.creditors(leader))) < least
            for resource, least in self.wanted_resources()
        )

    def lacks_quota_beside_debts(self, leader):
        wanted = self.wanted_resources()
        if not wanted or not is_on(profile_for(self.world.config, leader.json), QUOTAS, "preFilter"):
            return False
        ledger = Ledger(self.world)
        home = ledger.tree.counting(leader)
        own = [gang for gang, pods in self.creditors(leader) if home in map(ledger.tree.counting, pods)]
        return any(
            owed and ledger.used(home, resource) + owed + least > ledger.tree[home].max.get(resource, math.inf)
            for resource, least in wanted
            for owed in [sum(gang.owed(resource) for gang in own)]
        )


def linked(gangs, name):
    links = [{gang.name, *(gang.definition.links or ())} for gang in gangs.values() if gang.definition]
    names = {name}
    while grown := [link for link in links if link & names and link - names]:
        names = names.union(*grown)
    return names


def free(world, resource):
    return sum(
        max(0, allocatable(node).get(resource, 0) - sum(taken(pod, resource) for pod in world.pods_on(node)))
        for node in world.nodes.values()
    )


def taken(pod, resource):
    return 1 if resource == "pods" else pod.request[resource]
