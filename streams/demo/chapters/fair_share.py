"""A team that has had the cluster for hours gives way to a newcomer, though its own jobs are older."""

from pathlib import Path

from streams.demo.cluster import Cluster, Node, gpu_pods
from streams.demo.engine_scheduler import EngineScheduler
from streams.demo.manifests import QUEUE_NAME, queue
from streams.demo.scheduler import Scheduler, read_series
from streams.demo.stage import Stage

_POLICY = Path(__file__).with_suffix(".yaml")
_HOUR_SECONDS = 3600


async def play(stage: Stage) -> None:
    await stage.say("This takes hours, so it plays through the engine alone, on two nodes and a simulated clock.")
    scheduler = EngineScheduler(_POLICY, real_time=False)
    cluster: Cluster[Scheduler] = Cluster(scheduler)
    stage = stage.with_cluster(cluster)
    await cluster.add_nodes([Node("node-1"), Node("node-2")])
    await cluster.add_objects([queue("llm"), queue("robotics")])
    regulars = gpu_pods("llm", 4, gpus=8, labels={QUEUE_NAME: "llm"})
    newcomers = gpu_pods("robotics", 2, gpus=8, labels={QUEUE_NAME: "robotics"})
    await cluster.add_pods(regulars)
    await stage.say("Two queues have equal weights. llm runs two jobs for three hours, and has two more waiting.")
    scheduler.skip(3 * _HOUR_SECONDS)
    await cluster.add_pods(newcomers)
    used = read_series(scheduler.scrape(), "moorline_quota_past_use_seconds", by="name")
    hours = ", ".join(f"{name} {seconds / _HOUR_SECONDS:.0f}" for name, seconds in sorted(used.items()))
    await stage.say(f"robotics submits its first two jobs, and those of llm end. Past use, in GPU-hours: {hours}.")
    await cluster.delete_pods([pod for pod in regulars if pod.node])
    await cluster.run_until(lambda: all(map(cluster.pods_on, cluster.nodes.values())), "both nodes to be taken")
    await stage.show_decision(*(pod.decisions[-1] for pod in cluster.pods.values() if pod.node))
    started = sum(bool(pod.node) for pod in newcomers)
    await stage.conclude(
        f"robotics got {started} of 2 nodes, and {len(cluster.records_of('Eviction'))} pods were evicted."
    )
