"""When pods have run long enough to be victims. It all follows from their starts, so it needs no row."""

from streams.engine.base.timers import Timers
from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import PodState


class RunTimes:
    def __init__(self, cluster: Cluster, minimums_us: set[int]) -> None:
        self._cluster = cluster
        self._timers = {minimum_us: Timers() for minimum_us in minimums_us}  # each by pod key
        self._reached: set[int] = set()  # the minimums that some pod has reached since the last news
        self._last_removed: tuple[str, int] | None = None  # its key and its start

    def add(self, pod: PodState) -> None:
        """An updated pod is removed just before, and its start may have moved into the past."""
        key, old_start_us = self._last_removed or ("", 0)
        self._last_removed = None
        for minimum_us, timers in self._timers.items():
            latest_start_us = self._cluster.now_us - minimum_us
            if pod.start_us > latest_start_us:
                timers.set(pod.key, pod.start_us + minimum_us)
            elif key == pod.key and old_start_us > latest_start_us:
                self._reached.add(minimum_us)

    def remove(self, pod: PodState) -> None:
        self._last_removed = pod.key, pod.start_us
        for timers in self._timers.values():
            timers.set(pod.key, None)

    def on_time(self) -> None:
        self._last_removed = None
        for minimum_us, timers in self._timers.items():
            if timers.take_due(self._cluster.now_us):
                self._reached.add(minimum_us)

    def take_reached(self) -> set[int]:
        reached, self._reached = self._reached, set()
        return reached

    def next_us(self) -> int | None:
        times_us = (timers.next_us() for timers in self._timers.values())
        return min((time_us for time_us in times_us if time_us is not None), default=None)
