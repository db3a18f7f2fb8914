"""Which quotas are in force, how they hang together, and which one a pod belongs to."""

from collections.abc import Iterable

from msgspec.structs import replace

from streams.model.base.limits import MOST_QUOTA_LEVELS
from streams.model.kinds.quota.objects import DEFAULT_QUEUE, ROOT_QUOTA, ElasticQuota, Queue
from streams.plugins.elastic_quota.args import Args
from streams.plugins.elastic_quota.queues import as_quotas, queues_in_force
from streams.plugins.elastic_quota.quota import DEFAULT_QUOTA, SYSTEM_QUOTA, Quota


def _age(spec: ElasticQuota) -> tuple[bool, int]:
    return spec.created_us is not None, spec.created_us or 0


class Tree:
    """A function of the quota objects, and of the resources that nodes list. It is built anew when they change."""

    def __init__(
        self, objects: Iterable[ElasticQuota], queues: Iterable[Queue], node_resources: Iterable[str], args: Args
    ) -> None:
        specs: dict[str, ElasticQuota] = {}
        self.warnings: list[str] = []
        for spec in sorted(objects, key=lambda spec: (_age(spec), spec.name, spec.namespace)):
            if spec.name == ROOT_QUOTA or specs.setdefault(spec.name, spec) is spec:
                continue
            if spec.per_namespace and spec.name not in (DEFAULT_QUOTA, SYSTEM_QUOTA):
                specs[spec.key] = replace(spec, name=spec.key)
            else:
                self.warnings.append(f"ElasticQuota {spec.key} is not in force: {specs[spec.name].key} has its name")
        queues = queues_in_force(queues, {*specs, ROOT_QUOTA, DEFAULT_QUOTA, SYSTEM_QUOTA})
        parents = {each.parent for each in queues} | {spec.parent for spec in specs.values()}
        specs |= {spec.name: spec for spec in as_quotas(queues, node_resources, parents)}
        self.has_queues = bool(queues)
        self.has_objects = bool(specs)
        self.root = Quota.without_object(ROOT_QUOTA, {})
        self.default = _built_in(DEFAULT_QUOTA, specs.pop(DEFAULT_QUOTA, None), args)
        self.system = _built_in(SYSTEM_QUOTA, specs.pop(SYSTEM_QUOTA, None), args)
        self.quotas = {name: Quota(specs[name]) for name in sorted(specs)}
        self._serving: dict[str, str] = {}
        for spec in specs.values():
            for namespace in spec.namespaces:
                self._serving.setdefault(namespace, spec.name)
        self.all_lend = not any(quota.floor for quota in self.quotas.values())
        self.attached = self._attach()  # parents before their children
        for quota in self.quotas.values():
            if quota.parent is None:
                quota.problem = self._why_detached(quota)
        self.quotas |= {DEFAULT_QUOTA: self.default, SYSTEM_QUOTA: self.system}

    def quota_for(self, namespace: str, label: str, queue: str) -> Quota | str:
        """The leaf that such a pod belongs to, or what is wrong."""
        if (name := self.name_for(namespace, label, queue)) is None:
            return f"queue {queue} not found"
        quota = self.quotas.get(name)
        if name == ROOT_QUOTA or (quota and quota.spec.is_parent and not quota.problem):
            return f"quota {name} is a parent, and holds no pods"
        if quota is None:
            return f"quota {name} not found"
        return f"quota {name} is detached: {quota.problem}" if quota.problem else quota

    def name_for(self, namespace: str, label: str, queue: str) -> str | None:
        """The name of such a pod's quota, whether or not that can hold pods. None if its queue is unknown."""
        if name := label or self._name_serving(namespace):
            return name
        if queue and self.has_queues:
            if queue in self.quotas and not self.quotas[queue].built_in:
                return queue
            if queue != DEFAULT_QUEUE:
                return None
        return DEFAULT_QUOTA

    def _name_serving(self, namespace: str) -> str:
        namesake = self.quotas.get(namespace)
        owns = namesake and not namesake.built_in and namesake.spec.namespace == namespace
        return namespace if owns else self._serving.get(namespace, "")

    def _attach(self) -> list[Quota]:
        by_parent: dict[str, list[Quota]] = {}
        for quota in self.quotas.values():
            by_parent.setdefault(quota.spec.parent, []).append(quota)
        attached = [self.root]
        for parent in attached:
            if not parent.spec.is_parent or parent.depth == MOST_QUOTA_LEVELS:
                continue
            parent.children = by_parent.get(parent.name, [])
            for child in parent.children:
                child.parent, child.depth = parent, parent.depth + 1
                child.counted_in = {name: [child, *parent.counted_in.get(name, ())] for name in child.spec.max}
            attached += parent.children
        return attached[1:]

    def _why_detached(self, quota: Quota) -> str:
        seen = {quota.name}
        while len(seen) <= MOST_QUOTA_LEVELS:
            name = quota.spec.parent
            parent = self.quotas.get(name)
            if name in (DEFAULT_QUOTA, SYSTEM_QUOTA) or (parent and not parent.spec.is_parent):
                return f"{quota.name} names {name} as its parent, which is not labelled is-parent"
            if parent is None:
                return f"{quota.name} names {name} as its parent, which was not found"
            if name in seen:
                return f"its parents form a cycle through {name}"
            if parent.parent:
                break
            seen.add(name)
            quota = parent
        return f"it is more than {MOST_QUOTA_LEVELS} levels deep"


def _built_in(name: str, spec: ElasticQuota | None, args: Args) -> Quota:
    if spec:
        return Quota(ElasticQuota(name=name, namespace=spec.namespace, min={}, max=spec.max, weights={}))
    return Quota.without_object(
        name, args.default_quota_group_max if name == DEFAULT_QUOTA else args.system_quota_group_max
    )
