"""A worker's life: start, run until a signal or a failure, stop. What it runs is `rounds/main_loop.py`."""

import asyncio
import logging
import signal
import sys
import tempfile
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import uvloop

from streams.kafka.admin import ensure_topics
from streams.kafka.coordinators import check_coordinators
from streams.pipeline.app import Pipeline
from streams.pipeline.garbage import collect_garbage
from streams.pipeline.owner.preflight import check_changelogs_exist, check_stored
from streams.pipeline.owner.shadow import check_no_live_workers
from streams.pipeline.owner.upkeep import keep_engines_up
from streams.pipeline.owner.watch import Watch
from streams.pipeline.routes.http import serve_http
from streams.pipeline.settings import Settings
from streams.telemetry import Telemetry

log = logging.getLogger(__name__)

STOP_STEP_SECONDS = 10
# Beside a long cycle on its thread, the event loop waits this long after each of a round's many system calls.
_SWITCH_SECONDS = 0.001


def run_on_uvloop(work: Coroutine[None, None, None]) -> None:
    """Through the policy, so that the consumer's thread gets one too. A round is dozens of passes of these loops."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    asyncio.run(work)


async def run_worker(settings: Settings) -> None:
    """Returns after SIGTERM or SIGINT. Raises whatever else ended it."""
    signalled = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    telemetry = Telemetry()
    with tempfile.TemporaryDirectory(prefix="moorline-") as datadir:  # Faust makes one, though it stores nothing
        pipeline = Pipeline(settings, telemetry, datadir)
        async with serve_http(settings, pipeline.owner, telemetry, pipeline.partitions_by_worker):
            await _prepare(settings)
            log.info("joining group %s; HTTP on %s:%d", settings.topics.group, settings.http_host, settings.http_port)
            collecting = asyncio.create_task(collect_garbage())
            try:
                await _run_until(signalled, pipeline, Watch(settings, pipeline.owner))
            finally:
                await _stop(pipeline)
                collecting.cancel()


async def _prepare(settings: Settings) -> None:
    """What can be refused without the topics is refused before any is made."""
    topics = settings.topics
    await check_coordinators(settings.connection, topics.group, topics.transactional_id(0))
    if settings.policy.shadow:
        await check_no_live_workers(settings)
    await check_changelogs_exist(settings)
    await ensure_topics(settings.connection, topics, settings.layout)
    await check_stored(settings)


async def _run_until(signalled: asyncio.Event, pipeline: Pipeline, watch: Watch) -> None:
    async def run_app() -> None:
        await pipeline.app.start()
        await pipeline.app.wait_until_stopped()

    running, waiting = asyncio.create_task(run_app()), asyncio.create_task(signalled.wait())
    watching = asyncio.create_task(watch.run())
    keeping_up = asyncio.create_task(keep_engines_up(pipeline.owner.states, pipeline.unhurried))
    endings: list[asyncio.Future[Any]] = [running, waiting, watching, keeping_up, pipeline.failure]
    await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
    waiting.cancel()
    watch.stop()
    if not keeping_up.cancel():
        keeping_up.result()
    if pipeline.failure.done():
        raise pipeline.failure.result()
    if watching.done() and (problem := watching.result()):
        raise problem
    if running.done():
        raise running.exception() or pipeline.app.crash_reason or RuntimeError("Faust stopped by itself")


async def _stop(pipeline: Pipeline) -> None:
    """Leaving the group hands the partitions over at once. With no broker to tell, each step is given up."""
    log.info("stopping")
    for step in (pipeline.finish, pipeline.owner.stop, pipeline.app.stop):
        with suppress(TimeoutError):
            await asyncio.wait_for(step(), STOP_STEP_SECONDS)
