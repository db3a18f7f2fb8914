"""Warns of a Volcano PodGroup that waits for a phase which nobody writes."""

from streams.model.base.times import SECOND_US
from streams.plugins.coscheduling.follow_ups.follow_up import FollowUp, Note
from streams.plugins.coscheduling.gang import Gang

_PATIENCE_US = 5 * 60 * SECOND_US


class UnwrittenPhases(FollowUp):
    """A note with no `dueUs` says that the PodGroup of that UID has had its warning, or a pod and so needs none."""

    prefix = "gang-unwritten/"

    def look_at(self, gang: Gang, note: Note | None) -> Note | None:
        group, now_us = gang.pod_group, self.cluster.now_us
        if group is None or not group.definition.volcano or group.has_phase:
            return None
        if note is None or note["uid"] != group.uid:
            note = {"uid": group.uid, "dueUs": now_us + _PATIENCE_US}
        if gang.members or "dueUs" not in note:
            return {"uid": group.uid}
        if now_us < note["dueUs"]:
            return note | {"dueUs": min(note["dueUs"], now_us + _PATIENCE_US)}  # the clock may have been set back
        self.cluster.warnings.append(
            f"PodGroup {gang.name} has had no phase and no pod for five minutes. Its controller may be waiting for "
            "the phase Inqueue, which the binder writes only with --write-status."
        )
        return {"uid": group.uid}
