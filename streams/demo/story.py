"""Plays the chapters, through Kafka and a worker or through the engine alone."""

import asyncio
from collections import Counter
from contextlib import AbstractContextManager
from pathlib import Path

from rich.console import Console

from streams.demo.broker import Broker
from streams.demo.chapters import CHAPTERS
from streams.demo.cluster import Cluster, Node, Pod
from streams.demo.engine_scheduler import EngineScheduler
from streams.demo.kafka_scheduler import kafka_scheduler
from streams.demo.scheduler import Scheduler
from streams.demo.servers import broker_and_worker
from streams.demo.stage import Stage
from streams.demo.worker import WorkerProcess
from streams.kafka.topics import DEFAULT_PREFIX

POLICY = Path(__file__).with_name("policy.yaml")

_RESIDENT_PODS = {"node-1": 4, "node-2": 3, "node-3": 0, "node-4": 5, "node-5": 2, "node-6": 4}


def play_on_engine(console: Console) -> None:
    console.print("Playing through the engine alone, with no broker and no worker.")
    asyncio.run(play(console, EngineScheduler(POLICY, real_time=console.is_terminal)))


def play_on_kafka(console: Console, starting: AbstractContextManager[Broker]) -> None:
    with broker_and_worker(console, starting, "--config", str(POLICY)) as (broker, worker):
        asyncio.run(_play_through(console, broker, worker))
    console.print("The worker and the broker are stopped, and their data is removed.")


async def _play_through(console: Console, broker: Broker, worker: WorkerProcess) -> None:
    async with kafka_scheduler(broker.address, DEFAULT_PREFIX, worker) as scheduler:
        await play(console, scheduler)


async def play(console: Console, scheduler: Scheduler) -> None:
    cluster = Cluster(scheduler)
    stage = Stage(console, cluster)
    await _populate(cluster)
    residents = set(cluster.pods)
    console.print(f"A simulated cluster has {len(cluster.nodes)} nodes, {len(residents)} running pods and a binder.")
    for number, (title, play_chapter) in enumerate(CHAPTERS.items(), start=1):
        stage.heading(f"{number}. {title}")
        await play_chapter(stage)
        await cluster.delete_pods([pod for key, pod in cluster.pods.items() if key not in residents])
        await cluster.delete_objects(cluster.objects)
    counts = Counter(record.get("status", record["kind"]) for record in cluster.records)
    console.print(f"\nRecords out: {', '.join(f'{count} {what}' for what, count in counts.most_common())}.")


async def _populate(cluster: Cluster[Scheduler]) -> None:
    await cluster.add_nodes([Node(name) for name in _RESIDENT_PODS])
    await cluster.add_pods(
        [Pod(f"db-{node}-{number}", 2000, node) for node, count in _RESIDENT_PODS.items() for number in range(count)]
    )
