"""The kinds whose status the binder writes. A record that names any other is left alone."""

from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote

from streams.kube.binder.conditions import Json
from streams.kube.binder.statuses.pod_groups import native_fields, scheduler_plugins_fields, volcano_fields
from streams.kube.binder.statuses.quotas import usage_fields
from streams.kube.binder.statuses.records import GangStatus, Status
from streams.model.kinds.registry import KINDS

_GANG_FIELDS: dict[tuple[str, str], Callable[[GangStatus, Json, str], Json]] = {
    ("scheduling.volcano.sh", "PodGroup"): volcano_fields,
    ("scheduling.k8s.io", "PodGroup"): native_fields,
    ("scheduling.x-k8s.io", "PodGroup"): scheduler_plugins_fields,
    ("scheduling.sigs.k8s.io", "PodGroup"): scheduler_plugins_fields,
}
_USAGE_FIELD = {
    ("scheduling.volcano.sh", "Queue"): "allocated",
    ("scheduling.x-k8s.io", "ElasticQuota"): "used",
    ("scheduling.sigs.k8s.io", "ElasticQuota"): "used",
}
WRITTEN_KINDS = (*_GANG_FIELDS, *_USAGE_FIELD)  # each is an API group and a kind


class Target(NamedTuple):
    """The object that a record describes."""

    group: str
    version: str
    kind: str
    namespace: str
    name: str
    uid: str

    @property
    def plural(self) -> str:
        return KINDS[self.kind].plural

    @property
    def discovery_path(self) -> str:
        return f"/apis/{self.group}/{quote(self.version, safe='')}"

    @property
    def path(self) -> str:
        scope = f"/namespaces/{quote(self.namespace, safe='')}" if KINDS[self.kind].namespaced else ""
        return f"{self.discovery_path}{scope}/{self.plural}/{quote(self.name, safe='')}"

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


def find_target(status: Status) -> Target | None:
    if (owner := status.object) is None:
        return None
    group, _, version = owner.api_version.partition("/")
    if (group, owner.kind) not in (_GANG_FIELDS if isinstance(status, GangStatus) else _USAGE_FIELD):
        return None
    return Target(group, version, owner.kind, owner.namespace, owner.name, owner.uid)


def changed_fields(status: Status, target: Target, found: Json, now: str) -> Json:
    """A merge patch for the status of `found`, which is empty if that agrees with the record."""
    old: Json = found["status"] if isinstance(found.get("status"), dict) else {}
    if isinstance(status, GangStatus):
        return _GANG_FIELDS[target.group, target.kind](status, old, now)
    return usage_fields(_USAGE_FIELD[target.group, target.kind], status, old)
