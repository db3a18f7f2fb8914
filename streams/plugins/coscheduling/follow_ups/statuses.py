"""The GangStatus records. A gang's note is the last one sent, without its message."""

from collections.abc import Callable

import msgspec

from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.lookup import group_of
from streams.engine.placement.checks import Refusal
from streams.engine.placement.rule import Rule
from streams.engine.state.entities import PodState
from streams.model.kinds.gang.objects import PodGroup
from streams.model.records import GangPhase, GangReason, GangStatus, StatusOwner
from streams.plugins.coscheduling.follow_ups.follow_up import FollowUp, Note
from streams.plugins.coscheduling.gang import NAME, Gang
from streams.plugins.coscheduling.roster import Roster

_UNSCHEDULABLE = ("Unschedulable", "UnschedulableAndUnresolvable")
_COMPARED = ("object", "schedulerName", "phase", "running", "succeeded", "failed", "reason", "expectedStart")


class Statuses(FollowUp):
    prefix = "gang-status/"

    def __init__(self, cluster: Cluster, roster: Roster, expected_start: Callable[[str], str | None]) -> None:
        super().__init__(cluster, roster)
        self._expected_start = expected_start
        # Else no member is counted, and a binder would write that over another scheduler's status.
        self._is_on = any(NAME in profile.pre_filters for profile in cluster.policy.profiles)
        self._without_pods: set[str] = set()  # Volcano's, whose phase depends on their queue

    def note_queues_changed(self) -> None:
        self._unseen |= self._without_pods
        self._without_pods.clear()

    def look_at(self, gang: Gang, note: Note | None) -> Note | None:
        self._without_pods.discard(gang.name)
        if gang.pod_group is None or not self._is_on:
            if note is not None:
                self.cluster.send(GangStatus(name=gang.name, deleted=True))
            return None
        status = self._status_of(gang, gang.pod_group)
        fields = msgspec.to_builtins(status)
        new = {field: fields[field] for field in _COMPARED}
        if new != note:
            self.cluster.send(status)
        return new

    def _status_of(self, gang: Gang, group: PodGroup) -> GangStatus:
        minimum = max(1, group.definition.min_member)
        failed = sum(pod.object.phase == "Failed" for pod in gang.members.values())
        stuck, refusal = _first_unschedulable(gang), self._queue_refusal(gang, group)
        reason: GangReason | None = None
        message = None
        if refusal:
            reason, message = "QueueNotReady", refusal.message
        elif stuck and len(gang.placed) + len(gang.by_state["succeeded"]) < minimum:
            reason, message = self._why_stuck(stuck)
        return GangStatus(
            name=gang.name,
            object=StatusOwner(group.api_version, group.kind, group.namespace, group.name, group.uid),
            scheduler_name=gang.members[min(gang.members)].object.shape.scheduler_name if gang.members else None,
            phase="Pending" if refusal else _phase(gang, minimum, failed, is_stuck=stuck is not None),
            running=len(gang.by_state["running"]),
            succeeded=len(gang.by_state["succeeded"]),
            failed=failed,
            reason=reason,
            message=message,
            expected_start=self._expected_start(gang.name),
        )

    def _queue_refusal(self, gang: Gang, group: PodGroup) -> Refusal | None:
        if gang.members or not group.definition.volcano:
            return None
        self._without_pods.add(gang.name)
        rules = self.cluster.plugins.overriding(Rule.admit_pod_group)
        return next(filter(None, (rule.admit_pod_group(group) for rule in rules)), None)

    def _why_stuck(self, member: PodState) -> tuple[GangReason, str]:
        """A row of an earlier release has no message."""
        unit, told = group_of(self.cluster, member), member.progress.message if member.progress else ""
        if unit and unit.incomplete:
            return "NotEnoughTasks", told or unit.incomplete.message
        return "NotEnoughResources", told or f"pod {member.key} is unschedulable"


def _first_unschedulable(gang: Gang) -> PodState | None:
    pods = (pod for pod in gang.by_state["pending"] if pod.last_decision and pod.last_decision.status in _UNSCHEDULABLE)
    return min(pods, key=lambda pod: pod.key, default=None)


def _phase(gang: Gang, minimum: int, failed: int, *, is_stuck: bool) -> GangPhase:
    succeeded = len(gang.by_state["succeeded"])
    if succeeded + failed >= minimum and not (gang.by_state["pending"] or gang.placed):
        return "Completed"
    if len(gang.by_state["running"]) + succeeded >= minimum:
        return "Running"
    return "Unknown" if is_stuck and gang.is_short else "Inqueue"
