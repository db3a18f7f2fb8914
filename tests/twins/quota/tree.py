"""Which quotas are in force, where they hang, and which of them a pod belongs to."""

import json
from dataclasses import dataclass, field

from tests.twins.objects import age_order, annotation, dig, key_of, labels_of, name_of
from tests.twins.profile import args_of, is_on, profiles_of
from tests.twins.units import amounts

NAME = "ElasticQuota"
PREFIX = "quota.scheduling.koordinator.sh/"
ROOT, DEFAULT, SYSTEM = (f"koordinator-{word}-quota" for word in ("root", "default", "system"))
BUILT_IN = {DEFAULT: "defaultQuotaGroupMax", SYSTEM: "systemQuotaGroupMax"}


@dataclass
class Quota:
    name: str
    max: dict
    min: dict = field(default_factory=dict)
    weights: dict = field(default_factory=dict)
    parent: str = ROOT
    is_parent: bool = False
    lends: bool = True
    namespace: str | None = None
    serves: list = field(default_factory=list)


class Tree:
    def __init__(self, world):
        enabling = [profile for profile in profiles_of(world.config) if is_on(profile, NAME, "preFilter")]
        self.args = args_of((enabling or profiles_of(world.config))[0], NAME)
        self.built_in = {name: Quota(name, amounts(self.args.get(argument))) for name, argument in BUILT_IN.items()}
        self.quotas = {}  # oldest first
        for name, thing in in_force(world).items():
            if name in BUILT_IN:
                self.built_in[name].max = amounts(dig(thing, "spec", "max"))
            elif name != ROOT:
                self.quotas[name] = read_quota(name, thing)

    def __getitem__(self, name):
        return self.built_in.get(name) or self.quotas[name]

    def ancestors(self, name):
        """Those below the root, nearest first. None if the quota is detached."""
        found, above = [], self[name].parent
        while above != ROOT:
            if above in found or above not in self.quotas or not self.quotas[above].is_parent:
                return None
            found.append(above)
            above = self.quotas[above].parent
        return found

    def children(self, name):
        return [quota for quota in self.quotas.values() if quota.parent == name]

    def wanted_by(self, pod):
        namespace = pod.json["metadata"]["namespace"]
        if named := labels_of(pod.json).get(PREFIX + "name"):
            return named
        if namespace in self.quotas and self.quotas[namespace].namespace == namespace:
            return namespace
        return next((quota.name for quota in self.quotas.values() if namespace in quota.serves), DEFAULT)

    def holds_pods(self, name):
        return name in BUILT_IN or (
            name in self.quotas and not self[name].is_parent and self.ancestors(name) is not None
        )

    def counting(self, pod):
        """The name of the quota in which the pod counts, if any."""
        if pod.finished:
            return None
        wanted = self.wanted_by(pod)
        return wanted if self.holds_pods(wanted) else DEFAULT if pod.node else None


def in_force(world):
    def seniority(thing):
        return age_order(thing), name_of(thing), thing["metadata"]["namespace"]

    found = {}
    for thing in sorted(world.objects["ElasticQuota"].values(), key=seniority):
        name = name_of(thing)
        if name in found and is_per_namespace(thing) and name not in (ROOT, *BUILT_IN):
            name = key_of(thing["metadata"])
        found.setdefault(name, thing)
    return found


def is_per_namespace(thing):
    return thing["apiVersion"].startswith("scheduling.x-k8s.io/")


def read_quota(name, thing):
    labels, namespace = labels_of(thing), thing["metadata"]["namespace"]
    ceiling, is_parent = amounts(dig(thing, "spec", "max")), labels.get(PREFIX + "is-parent") == "true"
    given = amounts(json.loads(annotation(thing, PREFIX + "shared-weight") or "{}"))
    weights = {resource: given.get(resource, most) for resource, most in ceiling.items()}
    implied = [namespace] if is_per_namespace(thing) and not is_parent else []
    listed = annotation(thing, PREFIX + "namespaces")
    return Quota(
        name=name,
        max=ceiling,
        min=amounts(dig(thing, "spec", "min")),
        weights=weights if any(weights.values()) else ceiling,
        parent=labels.get(PREFIX + "parent") or ROOT,
        is_parent=is_parent,
        lends=labels.get(PREFIX + "allow-lent-resource") != "false",
        namespace=namespace,
        serves=json.loads(listed) if listed else implied,
    )


def is_protected(pod):
    return labels_of(pod.json).get(PREFIX + "preemptible") == "false"
