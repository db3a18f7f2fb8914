"""A gang holds nothing while it lacks a member or room, and then starts in one cycle."""

from streams.demo.cluster import gpu_pods
from streams.demo.manifests import POD_GROUP, pod_group
from streams.demo.stage import Stage


async def play(stage: Stage) -> None:
    cluster = stage.cluster
    others = gpu_pods("render", 3, gpus=8, labels={})
    members = gpu_pods("train", 4, gpus=8, labels={POD_GROUP: "train"})
    first = members[0]
    await cluster.add_objects([pod_group("train", len(members))])
    await stage.say("A job needs four whole nodes, and three are free. Three of its pods arrive.")
    await cluster.add_pods(others)
    await cluster.add_pods(members[:-1])
    await stage.show_decision(first.decisions[-1])

    await stage.say("The fourth arrives.")
    await cluster.add_pods(members[-1:])
    await stage.show_decision(members[-1].decisions[-1])

    await stage.say("Another pod ends, which frees a fourth node.")
    await cluster.delete_pods(others[:1])
    await cluster.run_until(lambda: all(pod.node for pod in members), "the gang to start")
    await stage.show_decision(*(pod.decisions[-1] for pod in members))
    cycles = {pod.decisions[-1]["time"] for pod in members}
    await stage.conclude(f"{first.decisions[-1]['gang']['placed']} members placed, in {len(cycles)} cycle.")
