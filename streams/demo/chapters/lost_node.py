"""A job keeps to one rack, also when it loses a node."""

from streams.demo.cluster import gpu_pods
from streams.demo.manifests import POD_GROUP, hyper_node, pod_group
from streams.demo.stage import Stage


async def play(stage: Stage) -> None:
    cluster = stage.cluster
    names = list(cluster.nodes)
    racks = {"rack-a": names[: len(names) // 2], "rack-b": names[len(names) // 2 :]}
    rack_of = {name: rack for rack, nodes in racks.items() for name in nodes}
    *members, replacement = gpu_pods("llm", 3, gpus=8, labels={POD_GROUP: "llm"})
    job = pod_group("llm", len(members), networkTopology={"mode": "soft"})
    await cluster.add_objects([*(hyper_node(rack, 1, nodes) for rack, nodes in racks.items()), job])
    layout = " and ".join(f"{rack} holds {nodes[0]} to {nodes[-1]}" for rack, nodes in racks.items())
    await stage.say(f"{layout}. A job asks to stay close.")
    await cluster.add_pods(members)
    await cluster.run_until(lambda: all(pod.node for pod in members), "the job to start")
    await stage.show_decision(*(pod.decisions[-1] for pod in members))

    lost = min((cluster.nodes[str(pod.node)] for pod in members), key=lambda node: len(cluster.pods_on(node)))
    await stage.say(f"{lost.name} is lost, and the job's controller makes a new pod.")
    await cluster.lose_node(lost)
    free = [node for node in cluster.nodes.values() if not any(pod in members for pod in cluster.pods_on(node))]
    emptiest = min(free, key=lambda node: len(cluster.pods_on(node))).name
    await cluster.add_pods([replacement])
    decision = replacement.decisions[-1]
    await stage.show_decision(decision)
    domain = decision["gang"]["hyperNode"] or "both racks"
    await stage.conclude(f"The job is in {domain}. The emptiest node was {emptiest}, in {rack_of[emptiest]}.")
    await cluster.add_nodes([lost])
