"""Finds Volcano's PodGroups that wait for a status which nobody writes.

Their controllers make no pod until there is a phase, so no Decision can tell of them.
"""

import logging

import msgspec
from msgspec import Raw, Struct
from prometheus_client import Gauge

from streams.kube.bridge.resources import Resource
from streams.model.base.objects import Object
from streams.model.kinds.pod.objects import Pod

log = logging.getLogger(__name__)

_VOLCANO_POD_GROUPS = "podgroups.scheduling.volcano.sh"
_PATIENCE_SECONDS = 300


class _Status(Struct):
    phase: str = ""


class _PodGroup(Struct):
    status: _Status | None = None


class StalledGroups:
    def __init__(self, gauge: Gauge) -> None:
        self._gauge = gauge
        self._gang_of_pod: dict[bytes | None, str] = {}
        self._without_phase: set[str] = set()
        self._stalled_since_seconds: dict[str, float] = {}  # as of the last look, so it outlasts a new list
        self._reported: set[str] = set()

    def begin_list(self, kind: str) -> None:
        if kind == "Pod":
            self._gang_of_pod.clear()
        elif kind == "PodGroup":
            self._without_phase.clear()

    def put(self, resource: Resource, key: bytes | None, read: Object | None, raw: Raw) -> None:
        """`read` is None if the object is unreadable."""
        if isinstance(read, Pod) and read.membership:
            self._gang_of_pod[key] = read.membership.gang
        elif resource.kind == "PodGroup" and resource.name == _VOLCANO_POD_GROUPS and key and not _has_phase(raw):
            self._without_phase.add(key.decode())
        else:
            self.delete(resource, key)

    def delete(self, resource: Resource, key: bytes | None) -> None:
        if resource.kind == "Pod":
            self._gang_of_pod.pop(key, None)
        elif resource.name == _VOLCANO_POD_GROUPS and key:
            self._without_phase.discard(key.decode())

    def look(self, now_seconds: float) -> None:
        """Call it only while every list is whole."""
        stalled = self._without_phase.difference(self._gang_of_pod.values()) if self._without_phase else set()
        since = self._stalled_since_seconds = {
            name: self._stalled_since_seconds.get(name, now_seconds) for name in stalled
        }
        overdue = {name for name in stalled if now_seconds - since[name] >= _PATIENCE_SECONDS}
        for name in sorted(overdue - self._reported):
            log.warning(
                "PodGroup %s has had no phase and no pod for five minutes, and its controller may be waiting for "
                "one; if Volcano's scheduler is stopped, give the binder --write-status (binder.writeStatus in Helm)",
                name,
            )
        self._reported = overdue
        self._gauge.set(len(overdue))


def _has_phase(raw: Raw) -> bool:
    try:
        status = msgspec.json.decode(raw, type=_PodGroup).status
    except msgspec.ValidationError:
        return False
    return status is not None and status.phase != ""
