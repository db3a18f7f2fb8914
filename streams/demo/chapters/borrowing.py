"""A team borrows what another leaves idle, and a deleted quota leaves no series behind."""

from streams.demo.cluster import Cluster, gpu_pods
from streams.demo.manifests import GPU, QUOTA_NAME, quota
from streams.demo.scheduler import Scheduler
from streams.demo.stage import Stage


async def play(stage: Stage) -> None:
    cluster = stage.cluster
    speech, vision = (quota(team, {GPU: "24"}, {GPU: "40"}) for team in ("speech", "vision"))
    await cluster.add_objects([speech, vision])
    pods = gpu_pods("vision", 11, gpus=4, labels={QUOTA_NAME: "vision"})
    await stage.say("Two teams are each promised 24 GPUs. speech is idle, and vision asks for 44.")
    await cluster.add_pods(pods)
    await stage.show_quotas()
    waiting = [pod for pod in pods if not pod.node]
    for pod in waiting:
        await stage.show_decision(pod.decisions[-1])
    await stage.conclude(f"vision runs {len(pods) - len(waiting)} of {len(pods)} pods.")

    await stage.say("The quota speech is deleted.")
    series_before = _count_series(cluster, "speech")
    await cluster.delete_objects([speech])
    await cluster.run_until(lambda: cluster.records_of("MetricCleanup"), "a MetricCleanup")
    await stage.say(f"A MetricCleanup goes out for {cluster.records_of('MetricCleanup')[-1]['object']['name']}.")
    series_after = _count_series(cluster, "speech")
    await stage.conclude(f"The series of speech in /metrics went from {series_before} to {series_after}.")


def _count_series(cluster: Cluster[Scheduler], quota_name: str) -> int:
    return cluster.scheduler.scrape().count(f'name="{quota_name}"')
