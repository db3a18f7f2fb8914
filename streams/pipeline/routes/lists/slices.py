"""Works on an engine between its steps, in slices so short that no decision waits long for one."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from streams.engine.base.stages import Stages
from streams.engine.engine import Engine
from streams.pipeline.owner.owner import Owner
from streams.pipeline.routes.refused import Refused

log = logging.getLogger(__name__)
T = TypeVar("T")

_SLICE_SECONDS = 0.002
# A round is dozens of passes of the event loop. With no real pause, a slice would come between every two of them.
_PAUSE_SECONDS = 0.001
_PAUSE_WHILE_BUSY_SECONDS = 0.003
# Between long steps a slice may take this share of the time that it has waited, or the work would never end.
_SHARE_OF_WAIT = 0.1
_LONGEST_SLICE_SECONDS = 0.25


class Work(Generic[T]):
    """Its stages are made on the first slice, from the engine that it then keeps to."""

    result: T

    def __init__(self, begin: Callable[[Engine], Stages[T]]) -> None:
        self._begin = begin
        self._engine: Engine | None = None
        self.due_at = 0.0  # when its next slice was asked for
        self.cpu_seconds = 0.0
        self.is_done = False

    def take_slice(self, engine: Engine) -> bool:
        """False if the engine is another than before."""
        if self._engine is None:
            self._engine, self._stages = engine, self._begin(engine)
        if engine is not self._engine:
            return False
        began_at, cpu_before = time.monotonic(), time.thread_time()
        seconds = min(_SLICE_SECONDS + _SHARE_OF_WAIT * (began_at - self.due_at), _LONGEST_SLICE_SECONDS)
        try:
            while time.monotonic() < began_at + seconds:
                next(self._stages)
        except StopIteration as end:
            self.result, self.is_done = end.value, True
        except Exception as error:
            log.exception("cluster %r could not be listed", engine.cluster.name)
            raise Refused(500, f"a fault in Moorline: {type(error).__name__}: {error}; see the worker's log") from None
        self.cpu_seconds += time.thread_time() - cpu_before
        return True


class Slicer:
    """All work shares its pauses, so many callers take no more of the event loop than one."""

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._pausing = asyncio.Lock()
        self._unpaused_seconds = 0.0  # of work, since the last pause

    async def finish(self, cluster: str, work: Work[T]) -> T:
        while not work.is_done:
            async with self._pausing:
                if self._unpaused_seconds > _SLICE_SECONDS / 2:
                    await asyncio.sleep(_PAUSE_WHILE_BUSY_SECONDS if self._owner.is_busy else _PAUSE_SECONDS)
                    self._unpaused_seconds = 0
            state, work.due_at, cpu_before = self._owner.state_of(cluster), time.monotonic(), work.cpu_seconds
            went_on = None if state is None else await state.glance(cluster, work.take_slice)
            if not went_on:
                raise Refused(503, f"cluster {cluster!r} is being opened anew; ask again shortly")
            self._unpaused_seconds += work.cpu_seconds - cpu_before
        return work.result
