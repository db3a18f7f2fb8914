"""A time limit that insists: an aiokafka client that is starting or stopping can swallow a cancellation."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

_T = TypeVar("_T")


async def within(limit_seconds: float, coroutine: Coroutine[Any, Any, _T]) -> _T:
    work = asyncio.create_task(coroutine)
    try:
        if (await asyncio.wait([work], timeout=limit_seconds))[0]:
            return work.result()
        raise TimeoutError
    finally:
        while not work.done():
            work.cancel()
            await asyncio.wait([work], timeout=1)
