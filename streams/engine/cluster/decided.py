"""The Decisions of the cycle under way. Of those for one pod, only the last leaves the engine."""

from msgspec import Struct

from streams.engine.cluster.rechecks import Rechecks
from streams.engine.state.entities import LastDecision, PodState, Said
from streams.model.records import Record


class _Entry(Struct, gc=False):
    record_id: str
    # These three as they were before the cycle.
    told: LastDecision | None = None
    said: Said | None = None
    waiting_since_us: int | None = None
    may_be_retold: bool = False  # a new message is enough for a Decision


class Decided:
    def __init__(self, rechecks: Rechecks) -> None:
        self.by_pod: dict[PodState, _Entry] = {}
        self._rechecks = rechecks
        self._superseded: set[str] = set()

    def add(self, pod: PodState, record_id: str, *, retells: bool = False) -> None:
        """Call it before the pod's progress changes. `retells` if only the message is new."""
        if entry := self.by_pod.get(pod):
            self._superseded.add(entry.record_id)
            entry.record_id = record_id
            entry.may_be_retold |= retells
        elif pod.progress:
            may_be_retold = retells or self._rechecks.is_ripe(pod)
            self.by_pod[pod] = _Entry(record_id, pod.last_decision, pod.said, pod.waiting_since_us, may_be_retold)
        else:
            self.by_pod[pod] = _Entry(record_id)

    def has_placed(self, pod: PodState) -> bool:
        return not pod.pending and pod in self.by_pod

    def close(self, records: list[Record]) -> list[Record]:
        """Leaves out the superseded Decisions, and those that tell a waiting pod what it knew before the cycle."""
        dropped, self._superseded = self._superseded, set()
        for pod, entry in self.by_pod.items():
            if pod.pending and not _is_news(pod, entry):
                dropped.add(entry.record_id)
                if pod.progress and pod.last_decision:
                    pod.progress.said = entry.said
                    self._rechecks.follow(pod)
        self.by_pod.clear()
        return [record for record in records if record.id not in dropped] if dropped else records


def _is_news(pod: PodState, entry: _Entry) -> bool:
    if pod.last_decision is None:
        return False
    has_new_message = (pod.said and pod.said.checksum) != (entry.said and entry.said.checksum)
    return not pod.last_decision.says_the_same(entry.told) or (entry.may_be_retold and has_new_message)
