"""One pod's recorded life, apart from any policy."""

from dataclasses import dataclass, field
from enum import IntEnum

from streams.model.kinds.pod.objects import Pod


class Stage(IntEnum):
    LIVE = 0
    TERMINATING = 1
    FINISHED = 2
    DELETED = 3


def stage_of(pod: Pod) -> Stage:
    return Stage.FINISHED if pod.finished else Stage.TERMINATING if pod.terminating else Stage.LIVE


@dataclass(slots=True, eq=False)
class Life:
    pod: Pod  # as first seen
    is_workload: bool  # it came without a node, so a policy has a say in where it runs
    node: str = ""
    placed_us: int = 0
    was_bound: bool = False
    was_evicted: bool = False  # so how long it would have run is not known
    endings: list[tuple[int, Stage]] = field(default_factory=list)  # each with its time
    replaces: "Life | None" = None  # the pod that the history moved, if this one came in its place
    replacement: "Life | None" = None

    def continues_as(self, pod: Pod) -> bool:
        """A pod cannot lose its node, so that tells two of one name apart where there are no UIDs."""
        is_another = bool(pod.uid and self.pod.uid and pod.uid != self.pod.uid)
        return not is_another and not (self.was_bound and not pod.node_name and not pod.uid)

    def note_node(self, node: str, time_us: int, *, anew: bool = False) -> None:
        if anew or node != self.node:
            self.node, self.placed_us = node, time_us

    def note_stage(self, stage: Stage, time_us: int, *, evicted: bool) -> None:
        if stage > (self.endings[-1][1] if self.endings else Stage.LIVE):
            self.was_evicted |= evicted and not self.endings
            self.endings.append((time_us, stage))

    def endings_if_placed_at(self, placed_us: int | None) -> list[tuple[int, Stage]]:
        """A pod that ran runs as long again. One that never did is withdrawn when it was.

        A pod that the history moved runs for as long as it and its replacements did.
        """
        last = self
        while last.replacement:
            last = last.replacement
        if last.was_evicted:
            return []
        if not (self.was_bound and self.is_workload):
            return last.endings
        if placed_us is None:
            return []
        return [(time_us - self.placed_us + placed_us, stage) for time_us, stage in last.endings]
