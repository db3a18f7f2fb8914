"""Which quotas have used more than their runtime for longer than `delayEvictTime`."""

from collections.abc import Collection

from streams.engine.cluster.cluster import Cluster
from streams.plugins.elastic_quota.quota import Quota

_NOTES = "over-runtime/"


class Overdue:
    def __init__(self, cluster: Cluster, delay_us: int) -> None:
        self._cluster = cluster
        self._delay_us = delay_us
        notes = cluster.store.notes_under(_NOTES)
        self._since_us: dict[str, int] = {name: note["sinceUs"] for name, note in notes.items()}
        self.names = {name for name, note in notes.items() if note["overdue"]}

    def check(self, quotas: Collection[Quota]) -> bool:
        """At the start of a cycle. Returns whether a quota has become overdue."""
        if not (quotas or self._since_us):
            return False
        now_us, before = self._cluster.now_us, self.names
        over = [
            quota.name for quota in quotas if any(quota.staying(name) > most for name, most in quota.runtime.items())
        ]
        for name in self._since_us.keys() - over:
            self._cluster.store.put_note(_NOTES + name, None)
        self._since_us = {name: self._since_us.get(name, now_us) for name in over}
        self.names = {name for name, since_us in self._since_us.items() if now_us - since_us > self._delay_us}
        for name, since_us in self._since_us.items():
            self._cluster.store.put_note(_NOTES + name, {"sinceUs": since_us, "overdue": name in self.names})
        return not self.names <= before

    def wake_us(self) -> int | None:
        times = (since_us + self._delay_us + 1 for since_us in self._since_us.values())
        return min((time_us for time_us in times if time_us > self._cluster.now_us), default=None)
