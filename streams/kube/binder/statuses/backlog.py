"""The newest status of each key, and which of them are still to be written."""

import asyncio
from collections import OrderedDict
from collections.abc import Mapping

from streams.kube.binder.statuses.records import Status

_REST_SECONDS = 1.0  # after a try, so that a quota that changes with every pod costs one write a second
_LONGEST_REST_SECONDS = 60.0


class Backlog:
    """A key is with one writer at a time. News goes before catching up and before repeats, which may be thousands."""

    def __init__(self, rest_seconds: float = _REST_SECONDS) -> None:
        self._rest_seconds = rest_seconds
        self._newest: dict[bytes, Status] = {}
        self._unwritten: set[bytes] = set()
        self._news: OrderedDict[bytes, None] = OrderedDict()
        self._others: OrderedDict[bytes, None] = OrderedDict()
        self._taken: set[bytes] = set()  # being written, or resting
        self._failed_rest_seconds: dict[bytes, float] = {}  # of the keys whose last try failed
        self._has_work = asyncio.Event()

    def __len__(self) -> int:
        return len(self._unwritten)

    @property
    def failing(self) -> int:
        return len(self._failed_rest_seconds)

    def get(self, key: bytes) -> Status | None:
        return self._newest.get(key)

    def catch_up(self, statuses: Mapping[bytes, Status]) -> None:
        """Takes a whole topic, oldest first. The last leader is least likely to have written the newest."""
        for key in self._newest.keys() - statuses.keys():
            self._forget(key)
        for key in reversed(list(statuses)):
            self._note(key, statuses[key], self._others)

    def put(self, key: bytes, status: Status | None) -> None:
        if status is None:
            self._forget(key)
        else:
            self._note(key, status, self._news)

    async def take(self) -> tuple[bytes, Status]:
        """The caller must `finish` or `fail` the key."""
        while not (queue := self._news or self._others):
            self._has_work.clear()
            await self._has_work.wait()
        key, _ = queue.popitem(last=False)
        self._taken.add(key)
        return key, self._newest[key]

    def finish(self, key: bytes, written: Status | None) -> None:
        """With None, the key gets another try soon."""
        if self._newest.get(key) is written:
            self._unwritten.discard(key)
        self._failed_rest_seconds.pop(key, None)
        asyncio.get_running_loop().call_later(self._rest_seconds, self._release, key, self._news)

    def fail(self, key: bytes) -> None:
        """It is never given up, since the worker does not say the same twice, and a job may wait for it."""
        seconds = min(2 * self._failed_rest_seconds.get(key, self._rest_seconds / 2), _LONGEST_REST_SECONDS)
        if key in self._newest:
            self._failed_rest_seconds[key] = seconds
        asyncio.get_running_loop().call_later(seconds, self._release, key, self._others)

    def _note(self, key: bytes, status: Status, queue: OrderedDict[bytes, None]) -> None:
        if status == self._newest.get(key):
            return
        self._newest[key] = status
        self._unwritten.add(key)
        if key not in self._taken and key not in self._news:
            self._others.pop(key, None)
            self._enqueue(key, queue)

    def _forget(self, key: bytes) -> None:
        self._unwritten.discard(key)
        for entries in (self._newest, self._news, self._others, self._failed_rest_seconds):
            entries.pop(key, None)

    def _release(self, key: bytes, queue: OrderedDict[bytes, None]) -> None:
        self._taken.discard(key)
        if key in self._unwritten:
            self._enqueue(key, queue)

    def _enqueue(self, key: bytes, queue: OrderedDict[bytes, None]) -> None:
        queue[key] = None
        self._has_work.set()
