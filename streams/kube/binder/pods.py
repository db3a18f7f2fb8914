"""One try at each thing that the binder asks of the API server. An ApiError that may pass means: try again."""

import socket
import time
from datetime import UTC, datetime
from urllib.parse import quote

from msgspec.structs import asdict

from streams.kube.api import ApiError, ApiServer
from streams.kube.binder.conditions import Json, status_patch
from streams.kube.binder.permissions import Caller, Permission
from streams.kube.binder.step import BindRefused
from streams.model.records import Decision, Eviction, PodReference

_LONGEST_NOTE_BYTES = 1024  # the API server's limit


class BindingAnnotations:
    """The API server gives a Binding's annotations to the pod in the write that sets its node, so no step is needed."""

    name = "annotations"
    permissions: tuple[Permission, ...] = (Permission("create", "pods/binding"),)


class Pods:
    def __init__(self, api: ApiServer) -> None:
        self._caller = Caller(api)
        self._instance = socket.gethostname()[:128]

    async def bind(self, decision: Decision) -> str | None:
        """Returns why it was refused, if it was."""
        pod = decision.pod
        binding = {
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": pod.name, "uid": pod.uid, "annotations": decision.annotations or {}},
            "target": {"kind": "Node", "name": decision.node},
        }
        try:
            await self._caller.call("create pods/binding", "POST", f"{_path(pod)}/binding", binding)
        except ApiError as error:
            if error.may_pass:
                raise
            # An earlier try may have gone through, whether this binder's or its predecessor's.
            return None if await self.is_bound_as_decided(decision) else str(error)
        return None

    async def is_bound_as_decided(self, decision: Decision) -> bool:
        found = await self.read_if_allowed(decision.pod)
        return found is not None and found["spec"].get("nodeName") == decision.node

    async def read_node_name(self, pod: PodReference) -> str:
        """Empty if the pod waits or is gone."""
        found = await self._read(pod)
        return str(found["spec"].get("nodeName", "")) if found else ""

    async def check_unbound(self, pod: PodReference) -> None:
        """Raises BindRefused unless the pod still waits for a node."""
        found = await self._read(pod)
        if found is None or "deletionTimestamp" in found["metadata"]:
            raise BindRefused(f"pod {pod.namespace}/{pod.name} has been deleted")
        if node := found["spec"].get("nodeName"):
            raise BindRefused(f"pod {pod.namespace}/{pod.name} is already assigned to node {node}")

    async def evict(self, eviction: Eviction) -> str | None:
        """Returns why it was refused, if it was. A victim that is gone already counts as evicted."""
        pod = eviction.pod
        body: Json = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        if pod.uid:
            body["deleteOptions"] = {"preconditions": {"uid": pod.uid}}
        try:
            await self._caller.call("create pods/eviction", "POST", f"{_path(pod)}/eviction", body)
        except ApiError as error:
            budget = error.causes.get("DisruptionBudget")
            if error.may_pass and (not budget or "still being processed" in budget):
                raise
            if error.status != 404 and not await self.is_leaving(pod):
                return f"{error} {budget}" if budget else str(error)
        return None

    async def is_leaving(self, pod: PodReference) -> bool:
        """Or gone."""
        try:
            found = await self._read(pod)
        except ApiError as error:
            if error.may_pass:
                raise
            return False
        return found is None or "deletionTimestamp" in found["metadata"]

    async def mark_waiting(self, decision: Decision) -> bool:
        """Returns whether the pod is still there and unbound."""
        found = await self._read(decision.pod)
        if found is None or found["spec"].get("nodeName"):
            return False
        if patch := status_patch(decision, found, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"):
            await self._caller.call("patch pods/status", "PATCH", f"{_path(decision.pod)}/status", patch)
        return True

    async def write_event(self, record: Decision | Eviction) -> None:
        pod, (event_type, reason, action, note) = record.pod, _describe(record)
        event = {
            "apiVersion": "events.k8s.io/v1",
            "kind": "Event",
            "metadata": {"name": f"{pod.name[:230].rstrip('.-')}.{time.time_ns():x}"},
            "eventTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
            "reportingController": record.scheduler_name,
            "reportingInstance": self._instance,
            "regarding": {"apiVersion": "v1", "kind": "Pod", **asdict(pod)},
            "type": event_type,
            "reason": reason,
            "action": action,
            "note": note.encode()[:_LONGEST_NOTE_BYTES].decode(errors="ignore"),
        }
        path = f"/apis/events.k8s.io/v1/namespaces/{quote(pod.namespace, safe='')}/events"
        await self._caller.call("create events.events.k8s.io", "POST", path, event)

    async def read_if_allowed(self, pod: PodReference) -> Json | None:
        """None if it is gone, or may not be read."""
        try:
            return await self._read(pod)
        except ApiError as error:
            if error.may_pass:
                raise
            return None

    async def _read(self, pod: PodReference) -> Json | None:
        """None if it is gone, even if another has its name."""
        found = await self._caller.get("pods", _path(pod))
        return found if found and pod.uid in ("", found["metadata"]["uid"]) else None


def _path(pod: PodReference) -> str:
    return f"/api/v1/namespaces/{quote(pod.namespace, safe='')}/pods/{quote(pod.name, safe='')}"


def _describe(record: Decision | Eviction) -> tuple[str, str, str, str]:
    """An Event's type, reason, action and note."""
    if isinstance(record, Eviction):
        if record.reason == "GangBelowMinimum":  # no other pod takes its place
            return "Warning", record.reason, "Evicting", record.message
        if record.reason == "Rebalance":
            return "Normal", "Rebalanced", "Evicting", record.message
        return "Normal", "Preempted", "Preempting", f"{record.reason}: {record.message}"
    if record.status == "Scheduled":
        note = f"Successfully assigned {record.pod.namespace}/{record.pod.name} to {record.node}"
        return "Normal", "Scheduled", "Binding", note
    return "Warning", "FailedScheduling", "Scheduling", record.message
