"""A time limit that holds even if the work swallows a cancellation."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from streams.pipeline.cancelling import cancel_until_done

_T = TypeVar("_T")


async def within(limit_seconds: float, coroutine: Coroutine[Any, Any, _T]) -> _T:
    work = asyncio.create_task(coroutine)
    try:
        if (await asyncio.wait([work], timeout=limit_seconds))[0]:
            return work.result()
        raise TimeoutError
    finally:
        await cancel_until_done(work)
