"""Membership, members' states, and what defines a gang."""

import json
import re
from dataclasses import dataclass, field

from tests.twins.membership import KEYS, OLD_PREFIX, PREFIX, key_used, named_gang
from tests.twins.objects import age_order, annotation, dig, is_volcanos, labels_of, name_of
from tests.twins.profile import is_on, profile_for, profiles_of
from tests.twins.units import amounts

NAME = "Coscheduling"
TASK = "volcano.sh/task-spec"
TOPOLOGY_KEYS = ("volcano.sh/network-topology-mode", "volcano.sh/network-topology-highest-tier")
INLINE_KEYS = KEYS[2:4]
NOT_HONOURED = (["schedulingConstraints", "topology"], ["parentCompositePodGroupName"], ["resourceClaims"])
COUNTED = {"once-satisfied": {"held"}, "waiting-and-running": {"held", "running"}, "only-waiting": {"held"}}


@dataclass
class Definition:
    source: dict  # the PodGroup or pod
    minimum: int
    task_minimums: dict = field(default_factory=dict)
    min_resources: dict = field(default_factory=dict)
    partition_policies: list = field(default_factory=list)

    def policy(self, args):
        named = annotation(self.source, PREFIX + "match-policy") or annotation(self.source, OLD_PREFIX + "match-policy")
        if named in COUNTED:
            return named
        counts_all = is_volcanos(self.source) or is_native(self.source)
        return "volcano" if counts_all else args.get("defaultMatchPolicy", "once-satisfied")

    @property
    def goes_whole(self):
        return is_native(self.source) and dig(self.source, "spec", "disruptionMode") in ("PodGroup", {"all": {}})

    @property
    def is_valid(self):
        is_too_much = is_native(self.source) and any(dig(self.source, "spec", *path) for path in NOT_HONOURED)
        return self.links is not None and not is_too_much

    @property
    def links(self):
        """None if the annotation is malformed."""
        try:
            listed = json.loads(annotation(self.source, PREFIX + "groups") or "[]")
        except ValueError:
            return None
        is_valid = isinstance(listed, list) and all(re.fullmatch("[^/]+/[^/]+", str(each)) for each in listed)
        return listed if is_valid else None


def gang_of(world, pod):
    name = named_gang(pod) or implied_name(pod)
    if name is None:
        return None
    own = profile_for(world.config, pod.json)
    if not any(is_on(profile, NAME, "preFilter") for profile in (profiles_of(world.config) if own is None else [own])):
        return None
    return name


def implied_name(pod):
    """A pod that names no gang, but asks for a topology, gathers with the others of its owner."""
    if named_gang(pod) or all(annotation(pod.json, key) is None for key in TOPOLOGY_KEYS):
        return None
    owners = [
        each["uid"] for each in dig(pod.json, "metadata", "ownerReferences", default=[]) if each.get("controller")
    ]
    return f"{pod.namespace}/podgroup-{owners[0] if owners else pod.uid or name_of(pod.json)}"


def state_of(world, pod):
    if dig(pod.json, "metadata", "deletionTimestamp"):
        return None
    if pod.finished:
        return "succeeded" if pod.json["status"]["phase"] == "Succeeded" else None
    if pod.node:
        return "running" if pod.bound else "held"
    return "pending" if world.is_pending(pod) else None


def task_of(pod):
    return annotation(pod.json, TASK) or labels_of(pod.json).get(TASK)


def is_native(thing):
    return thing["apiVersion"].startswith("scheduling.k8s.io/")


def define(world, name, members):
    group = world.objects["PodGroup"].get(name)
    if group and is_native(group):
        return Definition(group, dig(group, "spec", "schedulingPolicy", "gang", "minCount", default=0))
    if ":" in name:
        return define_by_workload(world, *name.split(":")[:2])
    if group:
        minimum, tasks = dig(group, "spec", "minMember", default=0), dig(group, "spec", "minTaskMember", default={})
        resources = amounts(dig(group, "spec", "minResources"))
        policies = dig(group, "spec", "subGroupPolicy", default=[])
        return Definition(group, minimum, tasks if sum(tasks.values()) <= minimum else {}, resources, policies)
    if any(map(implied_name, members)):
        return Definition({"apiVersion": "v1"}, 0)
    defining = [pod.json for pod in members if key_used(pod) in INLINE_KEYS and inline_minimum(pod.json) is not None]
    newest = max(defining, key=lambda pod: (age_order(pod), name_of(pod)), default=None)
    return newest and Definition(newest, inline_minimum(newest))


def define_by_workload(world, key, entry_name):
    workload = world.objects["Workload"].get(key, {})
    for entry in dig(workload, "spec", "podGroups", default=[]):
        if entry["name"] == entry_name:
            return Definition(workload, dig(entry, "policy", "gang", "minCount", default=0))
    return None


def inline_minimum(pod):
    text = labels_of(pod).get(OLD_PREFIX + "min-available", annotation(pod, PREFIX + "min-available"))
    return int(text) if re.fullmatch("[0-9]+", text or "") and int(text) < 2**31 else None
