"""Deadlines by key."""

import heapq

_STALE_ENTRIES_ALLOWED = 64


class Timers:
    """At most one deadline a key. A replaced deadline never fires, so a restored engine has the same ones."""

    def __init__(self) -> None:
        self._deadline_us: dict[str, int] = {}
        self._heap: list[tuple[int, str]] = []

    def set(self, key: str, deadline_us: int | None) -> None:
        if deadline_us is None:
            self._deadline_us.pop(key, None)
        elif self._deadline_us.get(key) != deadline_us:
            self._deadline_us[key] = deadline_us
            heapq.heappush(self._heap, (deadline_us, key))
        if len(self._heap) > 2 * len(self._deadline_us) + _STALE_ENTRIES_ALLOWED:
            self._heap = sorted((deadline, key) for key, deadline in self._deadline_us.items())

    def next_us(self) -> int | None:
        while self._heap and self._deadline_us.get(self._heap[0][1]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def take_due(self, now_us: int) -> list[str]:
        due = []
        while self._heap and self._heap[0][0] <= now_us:
            deadline_us, key = heapq.heappop(self._heap)
            if self._deadline_us.get(key) == deadline_us:
                del self._deadline_us[key]
                due.append(key)
        return due
