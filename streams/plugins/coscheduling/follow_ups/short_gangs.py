"""Evicts what is left of a gang that has been below its minimum for too long."""

from streams.engine.cluster.evictions import send_eviction
from streams.engine.state.entities import PodState
from streams.model.base.times import SECOND_US, format_time
from streams.plugins.coscheduling.follow_ups.follow_up import FollowUp, Note
from streams.plugins.coscheduling.gang import NAME, Gang


def _may_go(pod: PodState) -> bool:
    return pod.is_evictable and pod.object.shape.preemptible and not pod.is_leaving


class ShortGangs(FollowUp):
    prefix = "gang-short/"

    def look_at(self, gang: Gang, note: Note | None) -> Note | None:
        if not gang.is_short:
            return None
        now_us = self.cluster.now_us
        since_us = min(note["sinceUs"], now_us) if note else now_us
        own = sorted((pod for pod in gang.by_state["running"] if pod.profile), key=lambda pod: pod.key)
        limit_seconds = own[0].own_profile.args[NAME].evict_short_gang_after_seconds if own else 0
        if not limit_seconds:
            return {"sinceUs": since_us}
        due_us = since_us + limit_seconds * SECOND_US
        if due_us <= now_us:
            self._evict(gang, list(filter(_may_go, own)), limit_seconds)
        return {"sinceUs": since_us, "dueUs": due_us}

    def facts(self, gang: Gang) -> dict[str, str]:
        note = self.cluster.store.note(self.prefix + gang.name) or {}
        return {"evictAt": format_time(note["dueUs"])} if "dueUs" in note else {}

    def _evict(self, gang: Gang, members: list[PodState], limit_seconds: int) -> None:
        cluster = self.cluster
        if not members:
            return
        if cluster.is_behind:  # the replacements may be among the inputs that are still waiting
            cluster.clock.evictions_put_off = True
            self._unseen.add(gang.name)
            return
        message = f"gang {gang.name} has been below its minimum of {gang.minimum} members for {limit_seconds:,} s"
        for pod in members:
            send_eviction(cluster, pod, pod, "GangBelowMinimum", message)
        cluster.clock.missed_changes = True  # the cycle is over, so waiting pods hear of these in the next
