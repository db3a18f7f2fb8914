"""The Decisions of the cycle under way. Of those for one pod, only the last leaves the engine."""

from msgspec import Struct

from streams.engine.state.entities import LastDecision, PodState
from streams.model.records import Record


class _Entry(Struct, gc=False):
    record_id: str
    # Both as they were before the cycle.
    told: LastDecision | None
    waiting_since_us: int | None


class Decided:
    def __init__(self) -> None:
        self.by_pod: dict[PodState, _Entry] = {}
        self._superseded: set[str] = set()

    def add(self, pod: PodState, record_id: str) -> None:
        """Call it before the pod's progress changes."""
        if entry := self.by_pod.get(pod):
            self._superseded.add(entry.record_id)
            entry.record_id = record_id
        elif pod.progress:
            self.by_pod[pod] = _Entry(record_id, pod.last_decision, pod.waiting_since_us)
        else:
            self.by_pod[pod] = _Entry(record_id, None, None)

    def has_placed(self, pod: PodState) -> bool:
        return not pod.pending and pod in self.by_pod

    def close(self, records: list[Record]) -> list[Record]:
        """Leaves out the superseded Decisions, and those that tell a waiting pod what it knew before the cycle."""
        dropped, self._superseded = self._superseded, set()
        for pod, entry in self.by_pod.items():
            if pod.pending and (pod.last_decision is None or pod.last_decision.says_the_same(entry.told)):
                dropped.add(entry.record_id)
        self.by_pod.clear()
        return [record for record in records if record.id not in dropped] if dropped else records
