"""Membership, members' states, and what defines a gang."""

import json
import re
from dataclasses import dataclass, field

from tests.twins.membership import KEYS, OLD_PREFIX, PREFIX, key_used
from tests.twins.objects import age_order, annotation, dig, labels_of, name_of
from tests.twins.profile import is_on, profile_for, profiles_of
from tests.twins.units import amounts

NAME = "Coscheduling"
TASK = "volcano.sh/task-spec"
TOPOLOGY_KEYS = ("volcano.sh/network-topology-mode", "volcano.sh/network-topology-highest-tier")
INLINE_KEYS = KEYS[2:4]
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
        is_volcano = self.source["apiVersion"].startswith("scheduling.volcano.sh/")
        return "volcano" if is_volcano else args.get("defaultMatchPolicy", "once-satisfied")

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
    key = key_used(pod)
    name = dig(pod.json, "metadata", *key) if key else implied_name(pod)
    if name is None:
        return None
    own = profile_for(world.config, pod.json)
    if not any(is_on(profile, NAME, "preFilter") for profile in (profiles_of(world.config) if own is None else [own])):
        return None
    return f"{pod.json['metadata']['namespace']}/{name}"


def implied_name(pod):
    """A pod that names no gang, but asks for a topology, gathers with the others of its owner."""
    if key_used(pod) or all(annotation(pod.json, key) is None for key in TOPOLOGY_KEYS):
        return None
    owners = [
        each["uid"] for each in dig(pod.json, "metadata", "ownerReferences", default=[]) if each.get("controller")
    ]
    return f"podgroup-{owners[0] if owners else pod.uid or name_of(pod.json)}"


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


def define(world, name, members):
    if group := world.objects["PodGroup"].get(name):
        minimum, tasks = dig(group, "spec", "minMember", default=0), dig(group, "spec", "minTaskMember", default={})
        resources = amounts(dig(group, "spec", "minResources"))
        policies = dig(group, "spec", "subGroupPolicy", default=[])
        return Definition(group, minimum, tasks if sum(tasks.values()) <= minimum else {}, resources, policies)
    if any(map(implied_name, members)):
        return Definition({"apiVersion": "v1"}, 0)
    defining = [pod.json for pod in members if key_used(pod) in INLINE_KEYS and inline_minimum(pod.json) is not None]
    newest = max(defining, key=lambda pod: (age_order(pod), name_of(pod)), default=None)
    return newest and Definition(newest, inline_minimum(newest))


def inline_minimum(pod):
    text = labels_of(pod).get(OLD_PREFIX + "min-available", annotation(pod, PREFIX + "min-available"))
    return int(text) if re.fullmatch("[0-9]+", text or "") and int(text) < 2**31 else None
