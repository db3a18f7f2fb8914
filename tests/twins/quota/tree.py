"""Which quotas are in force, where they hang, and which of them a pod belongs to."""

import json
from dataclasses import dataclass, field

from tests.twins.objects import age_order, annotation, dig, key_of, labels_of, name_of
from tests.twins.profile import fair_resource, quota_args
from tests.twins.quota.queues import governed, queue_of, queues_in_force, quota_fields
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
    floor: dict = field(default_factory=dict)  # what it never lends
    namespace: str | None = None
    serves: list = field(default_factory=list)
    source: dict = field(default_factory=dict)  # its object
    priority: int = 0
    is_reclaimable: bool = True
    is_open: bool = True

    @property
    def is_queue(self):
        return self.source.get("kind") == "Queue"


class Tree:
    def __init__(self, world):
        self.world, self.args, self.fair_resource = world, quota_args(world.config), fair_resource(world.config)
        self.built_in = {name: Quota(name, amounts(self.args.get(argument))) for name, argument in BUILT_IN.items()}
        self.quotas = {}  # oldest first
        for name, thing in in_force(world).items():
            if name in BUILT_IN:
                self.built_in[name].max = amounts(dig(thing, "spec", "max"))
            elif name != ROOT:
                self.quotas[name] = read_quota(name, thing)
        queues = queues_in_force(world, self.quotas)
        self.has_queues = bool(queues)
        if queues:
            self._add_queues(queues, governed(world, queues.values()))

    def _add_queues(self, queues, resources):
        for name, queue in queues.items():
            named = dig(queue, "spec", "parent", default="")
            parent = ROOT if named in ("", "root") else named
            self.quotas[name] = Quota(name, parent=parent, source=queue, **quota_fields(queue, resources))
        for name in queues:
            self.quotas[name].is_parent = bool(self.children(name))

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
        named = labels_of(pod.json).get(PREFIX + "name")
        return named or self.wanted_in(pod.namespace, queue_of(self.world, pod) if self.has_queues else None)

    def wanted_in(self, namespace, queue):
        if namespace in self.quotas and self.quotas[namespace].namespace == namespace:
            return namespace
        last = DEFAULT if not queue or (queue == "default" and queue not in self.quotas) else queue
        return next((quota.name for quota in self.quotas.values() if namespace in quota.serves), last)

    def holds_pods(self, name):
        return name in BUILT_IN or (
            name in self.quotas and not self[name].is_parent and self.ancestors(name) is not None
        )

    def admits_to(self, name):
        return self.holds_pods(name) and self[name].is_open

    def counting(self, pod):
        """The name of the quota in which the pod counts, if any."""
        if pod.finished:
            return None
        wanted = self.wanted_by(pod)
        if pod.node:
            return wanted if self.holds_pods(wanted) else DEFAULT
        return wanted if self.admits_to(wanted) else None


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
    least = amounts(dig(thing, "spec", "min"))
    listed = annotation(thing, PREFIX + "namespaces")
    return Quota(
        name=name,
        max=ceiling,
        min=least,
        weights=weights if any(weights.values()) else ceiling,
        parent=labels.get(PREFIX + "parent") or ROOT,
        is_parent=is_parent,
        floor=least if labels.get(PREFIX + "allow-lent-resource") == "false" else {},
        namespace=namespace,
        serves=json.loads(listed) if listed else implied,
        source=thing,
    )


def is_protected(pod):
    return labels_of(pod.json).get(PREFIX + "preemptible") == "false"
