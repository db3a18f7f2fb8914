"""Requests say that a node is the emptiest; its metrics say that it is the busiest."""

from streams.demo.cluster import pinned_pod, replicas
from streams.demo.stage import Stage


async def play(stage: Stage) -> None:
    cluster = stage.cluster
    hot = min(cluster.nodes.values(), key=lambda node: len(cluster.pods_on(node)))
    usual_share, hot.stray_cpu_share = hot.stray_cpu_share, 0.85
    web = replicas("web", 15, cpu_milli=1000)
    await stage.say(f"By requests {hot.name} is the emptiest node, but a runaway process eats its CPU.")
    await stage.say(f"{len(web)} pods arrive.")
    await cluster.add_pods(web)
    await stage.show_nodes(web)
    placed = [pod.node for pod in web if pod.node]
    await stage.conclude(f"{len(placed)} pods placed, {placed.count(hot.name)} of them on {hot.name}.")

    await stage.say(f"A pod asks for {hot.name} by name.")
    backup = pinned_pod("backup", 1000, hot)
    await cluster.add_pods([backup])
    await stage.show_decision(backup.decisions[0])
    await stage.say("The process ends, and the node's next report shows it.")
    hot.stray_cpu_share = usual_share
    await cluster.run_until(lambda: backup.node, f"{backup.name} to be placed")
    await stage.show_decision(backup.decisions[-1])
