"""Repeats a request until the API server has judged it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import TypeVar

from streams.kube.api import NO_ANSWER, ApiError
from streams.kube.backoff import Backoff

_T = TypeVar("_T")

Check = Callable[[], Awaitable[None]]  # comes before each try, and may hold it up or raise


async def keep_trying(
    check: Check,
    lock: asyncio.Lock,
    turn: Callable[[], AbstractAsyncContextManager[None]],
    request: Callable[[], Awaitable[_T]],
    tries: float = float("inf"),
) -> _T:
    """Neither silence nor throttling counts as a try. A 409 is from a patch that crossed another change."""
    backoff = Backoff()
    while True:
        try:
            async with turn():
                return await _ask_until_answered(check, lock, request)
        except ApiError as error:
            tries -= 1
            if not tries or not (error.may_pass or error.status == 409):
                raise
            await backoff.wait(error.retry_after_seconds)


async def _ask_until_answered(check: Check, lock: asyncio.Lock, request: Callable[[], Awaitable[_T]]) -> _T:
    """Keeps its turn meanwhile, so that a server that is away or busy is not asked once for every pod."""
    backoff = Backoff()
    while True:
        try:
            async with lock:
                await check()
                return await request()
        except ApiError as error:
            if error.status not in (NO_ANSWER, 401) and not error.is_throttling:
                raise
            await backoff.wait(error.retry_after_seconds)
