"""A node heats up long after its pods were placed, and one of them moves to room that is held for it."""

from pathlib import Path

from streams.demo.cluster import Cluster, Node, Pod
from streams.demo.engine_scheduler import EngineScheduler
from streams.demo.manifests import controlled_by
from streams.demo.scheduler import Scheduler, read_series
from streams.demo.stage import Stage

_POLICY = Path(__file__).with_suffix(".yaml")
_HOUR_SECONDS = 3600


def _replica(number: int) -> Pod:
    return Pod(f"shop-{number}", 5000, fields={"metadata": controlled_by("shop")})


async def play(stage: Stage) -> None:
    await stage.say(
        "A pod must have run for half an hour to move, so this plays on a simulated clock, with LowNodeLoad."
    )
    scheduler = EngineScheduler(_POLICY, real_time=False)
    cluster: Cluster[Scheduler] = Cluster(scheduler)
    stage, hot = stage.with_cluster(cluster), Node("node-1")
    await cluster.add_nodes([hot, Node("node-2"), Node("node-3")])
    await cluster.add_pods([_replica(number) for number in range(9)])
    scheduler.skip(_HOUR_SECONDS)
    hot.stray_cpu_share = 0.4
    await stage.say(f"An hour after nine replicas were placed, a process on {hot.name} starts to eat CPU.")
    await cluster.report()
    await stage.show_nodes([])
    await cluster.run_until(lambda: cluster.records_of("Eviction"), "a pod to be moved")
    evictions = cluster.records_of("Eviction")
    await stage.show_evictions(evictions)
    await stage.say(f"It is {evictions[0]['message']}. Its ReplicaSet makes another.")
    await cluster.add_pods([replacement := _replica(9)])
    await stage.show_decision(replacement.decisions[-1])
    await cluster.run_for(10)
    share = read_series(scheduler.scrape(), "moorline_node_usage_ratio", by="node", resource="cpu")[hot.name]
    await stage.conclude(f"{hot.name} is at {share:.0%}, and {len(cluster.records_of('Eviction'))} of 9 pods moved.")
