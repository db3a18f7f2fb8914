"""Which waiting pods get a turn only so that their message stays true.

A pod is *ripe* once its last Decision is five minutes old. It is rechecked then, and afterwards with all other ripe
pods at fixed times, so that replicas share one search. A *pass* goes through the pods that have come due, by key, in
slices. One note says how far it has got, so a recheck that finds nothing new writes no row of the pod's.
"""

from collections.abc import Hashable, Iterator
from itertools import islice

from streams.engine.base.timers import Timers
from streams.engine.cluster.queue import Queue
from streams.engine.cluster.store import Store
from streams.engine.state.entities import PodState
from streams.model.base.times import SECOND_US

RECHECKS_NOTE = "rechecks"

_RIPE_AFTER_US = 300 * SECOND_US
_PERIOD_US = 240 * SECOND_US  # leaves a minute of the five for the next tick, and for the pass itself
_SLICE_GAP_US = SECOND_US
_MOST_PODS = 2000  # in a slice
_MOST_SEARCHES = 250  # likewise; a line needs one, and so does a gang
_LONG_AGO_US = -(2**62)


class Rechecks:
    def __init__(self, store: Store, queue: Queue) -> None:
        self._store = store
        self._clock = store.clock
        self._queue = queue
        note = store.note(RECHECKS_NOTE) or {}
        # The latest pass is for what came due between these two times.
        self._since_us: int = note.get("sinceUs", _LONG_AGO_US)
        self._until_us: int = note.get("untilUs", _LONG_AGO_US)
        self._next_key: str = note.get("nextKey", "")
        self.next_slice_us: int | None = note.get("nextSliceUs")  # while a pass is under way
        self._ripening = Timers()  # by pod key
        self._ripe: dict[str, PodState] = {}  # as of the latest pass
        self._keys_left: list[str] | None = None  # of that pass, the last first
        self._followers_left = 0  # in this cycle

    def is_ripe(self, pod: PodState) -> bool:
        return (told_us := pod.told_us) is not None and self._clock.now_us - told_us >= _RIPE_AFTER_US

    def follow(self, pod: PodState) -> None:
        """Call it when the pod gets a Decision, or its wait ends."""
        told_us = pod.told_us if pod.pending else None
        if told_us is not None and told_us + _RIPE_AFTER_US <= self._until_us:
            self._ripe[pod.key] = pod
            self._ripening.set(pod.key, None)
        else:
            self._ripe.pop(pod.key, None)
            self._ripening.set(pod.key, None if told_us is None else told_us + _RIPE_AFTER_US)

    def take_slice(self, pods: dict[str, PodState]) -> list[PodState]:
        """At the start of a cycle, which then ends with `save`."""
        self._followers_left = _MOST_PODS
        if self.next_slice_us is None:
            self._begin_pass_if_due(pods)
        return self._cut_slice() if self.next_slice_us is not None and self.next_slice_us <= self._clock.now_us else []

    def wake_line_behind(self, pod: PodState) -> None:
        """The pod has only a new message. Its line would sleep on with the old one."""
        line = self._queue.parked.get(pod)
        if line and line.head is pod:
            followers = [other for _, other in islice(line.entries, 1, 1 + self._followers_left)]
            self._followers_left -= len(followers)
            for other in filter(self.is_ripe, followers):
                self._queue.activate(other)

    def save(self) -> None:
        if self.next_slice_us is not None:
            note = {"sinceUs": self._since_us, "untilUs": self._until_us}
            self._store.put_note(RECHECKS_NOTE, note | {"nextKey": self._next_key, "nextSliceUs": self.next_slice_us})
        elif self._ripe:
            self._store.put_note(RECHECKS_NOTE, {"untilUs": self._until_us})
        else:
            self._until_us = _LONG_AGO_US
            self._store.put_note(RECHECKS_NOTE, None)

    def _begin_pass_if_due(self, pods: dict[str, PodState]) -> None:
        now_us = self._clock.now_us
        ripened = self._ripening.take_due(now_us)
        if ripened or (self._ripe and now_us // _PERIOD_US > self._until_us // _PERIOD_US):
            self._since_us, self._until_us = self._until_us, now_us
            self._next_key, self.next_slice_us = "", now_us
            self._ripe.update((key, pods[key]) for key in ripened)
            self._keys_left = sorted(self._ripe if self._is_for_all else ripened, reverse=True)

    @property
    def _is_for_all(self) -> bool:
        return self._until_us // _PERIOD_US > self._since_us // _PERIOD_US

    def _cut_slice(self) -> list[PodState]:
        taken: list[PodState] = []
        searches: set[Hashable] = set()
        for pod in self._rest_of_pass():
            member = pod.object.membership
            searches.add(member.gang if member else self._queue.parked.get(pod, pod))
            if len(taken) == _MOST_PODS or len(searches) > _MOST_SEARCHES:
                self._next_key, self.next_slice_us = pod.key, self._clock.now_us + _SLICE_GAP_US
                return taken
            taken.append(pod)
        self._next_key, self.next_slice_us = "", None
        return taken

    def _rest_of_pass(self) -> Iterator[PodState]:
        """A pod counts as done once the next is asked for."""
        if self._keys_left is None:  # after a restore
            self._keys_left = sorted((key for key in self._ripe if key >= self._next_key), reverse=True)
        is_for_all = self._is_for_all
        while self._keys_left:
            pod = self._ripe.get(self._keys_left[-1])
            if pod and (is_for_all or (pod.told_us or 0) + _RIPE_AFTER_US > self._since_us):
                yield pod
            self._keys_left.pop()
