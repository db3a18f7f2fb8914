"""A team that lent its share gets it back, and only as many pods are evicted as that takes."""

from streams.demo.cluster import gpu_pods
from streams.demo.manifests import GPU, QUOTA_NAME, quota
from streams.demo.stage import Stage


async def play(stage: Stage) -> None:
    cluster = stage.cluster
    await cluster.add_objects([quota(team, {GPU: "24"}, {GPU: "48"}) for team in ("ads", "search")])
    borrowers = gpu_pods("ads", 12, gpus=4, labels={QUOTA_NAME: "ads"})
    (owner,) = gpu_pods("search", 1, gpus=8, labels={QUOTA_NAME: "search"})
    await cluster.add_pods(borrowers)
    await stage.say("ads has borrowed every GPU. Then search, which was promised 24, asks for 8.")
    await cluster.add_pods([owner])
    await cluster.run_until(lambda: owner.node, f"{owner.name} to be placed")
    evictions = cluster.records_of("Eviction")
    await stage.show_decision(owner.decisions[0])
    await stage.show_evictions(evictions)
    await stage.show_decision(owner.decisions[-1])
    await stage.show_quotas()
    await stage.conclude(f"{len(evictions)} of {len(borrowers)} pods were evicted, and {owner.name} runs.")
