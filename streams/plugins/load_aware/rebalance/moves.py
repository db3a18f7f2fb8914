"""A move, from its Eviction until the pod is gone and its replacement is placed."""

from collections.abc import Callable

from msgspec import Struct, convert, to_builtins

from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.nominations import set_nomination
from streams.engine.state.entities import NodeState, Nomination, PodState
from streams.model.base.times import SECOND_US
from streams.model.codec.writing import read_object
from streams.model.kinds.pod.objects import Pod
from streams.plugins.load_aware.rebalance import copies
from streams.plugins.load_aware.rebalance.workloads import Workload, Workloads, workload_of

_NOTES = "rebalance/move/"
_RECENT_NOTE = "rebalance/recent"
_MINUTE_US = 60 * SECOND_US
WAIT_FOR_REPLACEMENT_US = 5 * _MINUTE_US


class Move(Struct, rename="camel", omit_defaults=True):
    """Its row."""

    pod: str
    uid: str
    workload: Workload
    priority: int
    manifest: str  # the pod's slim JSON, so that its copy can hold the target after a restart too
    source: str
    target: str
    eviction: str  # the record's id
    message: str  # and its message
    began_us: int
    number: int = 0  # of that record, which orders the moves of one cycle
    gone_us: int | None = None
    replacement: str = ""  # the key of the pod that has taken over the hold, until that is placed
    is_replaced: bool = False

    @property
    def key(self) -> str:
        return f"{self.pod}/{self.began_us}"

    @property
    def awaits_replacement(self) -> bool:
        return not (self.replacement or self.is_replaced)


class Moves:
    def __init__(self, cluster: Cluster, workloads: Workloads, on_end: Callable[[str, str], None]) -> None:
        """`on_end` hears of the source and the target of each move that ends."""
        self._cluster = cluster
        self._workloads = workloads
        self._on_end = on_end
        self._copies: dict[str, PodState] = {}  # by their moves' keys
        self.open = [convert(note, Move) for note in cluster.store.notes_under(_NOTES).values()]  # the oldest first
        self.open.sort(key=_age)
        self.recent_us: list[int] = []  # when each move of the last minute began
        # A broker's clock may have been wrong, so nothing is left to lie in the future.
        recent = cluster.store.note(_RECENT_NOTE)
        self._set_recent([min(time_us, cluster.now_us) for time_us in recent["beganUs"]] if recent else [])
        for move in self.open:
            move.gone_us = move.gone_us and min(move.gone_us, cluster.now_us)
            self._save(move)

    def node_names(self) -> set[str]:
        return {name for move in self.open for name in (move.source, move.target)}

    def wake_times_us(self) -> list[int]:
        ends_us = [move.gone_us + WAIT_FOR_REPLACEMENT_US for move in self.open if move.gone_us is not None]
        return ends_us + [time_us + _MINUTE_US for time_us in self.recent_us[:1]]

    def forget_old(self) -> None:
        if self.recent_us:
            self._set_recent([time_us for time_us in self.recent_us if self._cluster.now_us < time_us + _MINUTE_US])

    def begin(self, pod: PodState, target: NodeState, message: str) -> None:
        """The pod has just had its Eviction."""
        workload, now_us = workload_of(pod.object), self._cluster.now_us
        assert workload
        assert pod.node
        assert pod.departure
        move = Move(
            pod=pod.key,
            uid=pod.object.uid,
            workload=workload,
            priority=pod.priority,
            manifest=pod.source.decode(),
            source=pod.node.name,
            target=target.name,
            eviction=pod.departure.eviction,
            message=message,
            began_us=now_us,
            number=self._cluster.clock.records_sent,
        )
        self.open = sorted([*self.open, move], key=_age)
        self._set_recent([*self.recent_us, now_us])
        self._save(move)

    def review(self) -> None:
        """Follows the pod and the replacement of each move, and ends those that are over."""
        for move in list(self.open):
            self._follow_replacement(move)
            if self._is_given_up(move):
                self._end(move)
                continue
            if move.gone_us is None and not self._leaving_pod(move):
                move.gone_us = self._cluster.now_us
            if move.gone_us is not None and (move.is_replaced or self._has_waited_in_vain(move.gone_us)):
                self._end(move)
            else:
                self._save(move)

    def hand_over(self) -> None:
        """Before a cycle: each new pod of a controller takes the oldest hold that waits for one."""
        for move in filter(lambda move: move.awaits_replacement, self.open):
            new = (pod for pod in self._workloads.pods_of(move.workload) if pod.pending)
            free = (pod for pod in new if not (pod.moved_from or pod.nomination or pod.object.membership))
            if replacement := min(free, key=lambda pod: pod.order, default=None):
                move.replacement = replacement.key
                self._save(move)
                self._give_hold(move, replacement)

    def _give_hold(self, move: Move, replacement: PodState) -> None:
        cluster = self._cluster
        cluster.edit_progress(replacement).moved_from = move.source
        if cluster.nodes.known(move.target):
            awaited = ((move.pod, move.uid),) if move.gone_us is None else ()
            set_nomination(cluster, replacement, Nomination(move.target, awaited, exclusive=False))
        cluster.wake(replacement)

    def _leaving_pod(self, move: Move) -> PodState | None:
        pod = self._cluster.pods.get(move.pod)
        return pod if pod and pod.departure and pod.departure.eviction == move.eviction else None

    def _is_given_up(self, move: Move) -> bool:
        """The engine spares a pod whose Eviction is refused, or comes to nothing."""
        pod = self._cluster.pods.get(move.pod)
        if move.gone_us is not None or pod is None or pod.progress is None:
            return False
        return pod.progress.spared_until_us is not None

    def _has_waited_in_vain(self, gone_us: int) -> bool:
        return self._cluster.now_us >= gone_us + WAIT_FOR_REPLACEMENT_US

    def _follow_replacement(self, move: Move) -> None:
        """One that goes before it is placed leaves the hold to the next."""
        pod = self._cluster.pods.get(move.replacement)
        if move.replacement and not (pod and pod.moved_from):
            move.replacement, move.is_replaced = "", bool(pod and pod.node)

    def _end(self, move: Move) -> None:
        self.open.remove(move)
        self._cluster.store.put_note(_NOTES + move.key, None)
        self._release(move)
        if replacement := self._cluster.pods.get(move.replacement):
            self._cluster.edit_progress(replacement).moved_from = ""
        self._on_end(move.source, move.target)

    def _save(self, move: Move) -> None:
        """Brings its row and its hold up to date."""
        self._cluster.store.put_note(_NOTES + move.key, to_builtins(move) | {"workload": list(move.workload)})
        if not move.awaits_replacement:
            self._release(move)
        elif move.key not in self._copies and (pod := self._pod_as_it_was(move)):
            self._copies[move.key] = copies.copy_of(self._cluster, pod, move.priority, move.began_us)
            copies.hold(self._cluster, self._copies[move.key], move.target)

    def _pod_as_it_was(self, move: Move) -> Pod | None:
        """A pod that `diff` has made up has no JSON."""
        if not move.manifest:
            return leaving.object if (leaving := self._leaving_pod(move)) else None
        pod = read_object(Pod.kind, move.manifest.encode())
        assert isinstance(pod, Pod)
        return pod

    def _release(self, move: Move) -> None:
        if copy := self._copies.pop(move.key, None):
            copies.release(self._cluster, copy)

    def _set_recent(self, times_us: list[int]) -> None:
        self.recent_us = times_us
        self._cluster.store.put_note(_RECENT_NOTE, {"beganUs": times_us} if times_us else None)


def _age(move: Move) -> tuple[int, int]:
    return move.began_us, move.number
