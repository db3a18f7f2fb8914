"""Mirrors every kind, and sends heartbeats while all of them are current."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

from streams.kafka.feed import STORED_KINDS, ClusterFeed
from streams.kafka.producer import event_producer
from streams.kube.bridge.losses import Losses
from streams.kube.bridge.mirror import Mirror
from streams.kube.bridge.status import BridgeStatus
from streams.kube.bridge.upgrades import WorkerUpgrades
from streams.kube.health import API_SERVER
from streams.kube.leadership import STARTING, Term, lead_when_chosen
from streams.kube.service import Service, Settings

log = logging.getLogger(__name__)

_HEARTBEATS_UNTIL_STALE = 6


@dataclass(frozen=True)
class Intervals:
    heartbeat_seconds: float
    metrics_seconds: float


class Bridge:
    def __init__(self, settings: Settings, intervals: Intervals) -> None:
        self._service = Service("bridge", settings)
        self._status = BridgeStatus(self._service)
        self._intervals = intervals

    async def run(self) -> None:
        await self._service.run(lambda: lead_when_chosen(self._service, "pods", self._lead))

    async def _lead(self, _: Term) -> None:
        settings = self._service.settings
        try:
            async with (
                event_producer(settings.connection, settings.topics) as producer,
                Losses.from_now_on(settings.connection, settings.topics, settings.cluster) as losses,
            ):
                feed = ClusterFeed(producer, settings.cluster)
                upgrades = WorkerUpgrades(settings.connection, settings.topics)
                await upgrades.note_releases()
                while True:
                    log.info("%s, so every kind is listed again", await self._mirror_until(feed, upgrades, losses))
        finally:
            self._status.forget_states()

    async def _mirror_until(self, feed: ClusterFeed, upgrades: WorkerUpgrades, losses: Losses) -> str:
        """Returns why it must begin anew."""
        intervals = self._intervals
        await feed.begin(*STORED_KINDS)  # or the cluster could go on between one kind's list and another's
        mirrors = [Mirror(kind, self._service, feed, self._status) for kind in STORED_KINDS]
        async with asyncio.TaskGroup() as tasks:
            running = [
                tasks.create_task(mirror.run(intervals.metrics_seconds, intervals.heartbeat_seconds))
                for mirror in mirrors
            ]
            running.append(tasks.create_task(self._send_heartbeats(feed, mirrors)))
            causes = {
                tasks.create_task(upgrades.wait()): "the workers of another release have left",
                tasks.create_task(losses.wait()): "inputs have expired unread",
            }
            done, _ = await asyncio.wait(causes, return_when=asyncio.FIRST_COMPLETED)
            for task in (*running, *causes):
                task.cancel()
        return causes[done.pop()]

    async def _send_heartbeats(self, feed: ClusterFeed, mirrors: Sequence[Mirror]) -> None:
        health, interval_seconds = self._service.health, self._intervals.heartbeat_seconds
        while True:
            while API_SERVER in health.problems or not all(mirror.is_current for mirror in mirrors):
                await asyncio.sleep(0.1)
            self._status.stalled.look(time.monotonic())
            await feed.heartbeat(_HEARTBEATS_UNTIL_STALE * interval_seconds)
            self._status.heartbeat.set_to_current_time()
            health.recover(STARTING)
            await asyncio.sleep(interval_seconds)
