"""Ends a task that uses Kafka. An aiokafka client that is starting or stopping can swallow a cancellation."""

import asyncio
from typing import Any


async def cancel_until_done(task: asyncio.Task[Any]) -> None:
    while not task.done():
        task.cancel()
        await asyncio.wait([task], timeout=1)
