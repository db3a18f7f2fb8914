"""A node whose report has expired stays open, but is chosen last."""

from streams.demo.cluster import pinned_pod, replicas
from streams.demo.stage import Stage
from streams.model.base.times import SECOND_US, parse_time


async def play(stage: Stage) -> None:
    cluster = stage.cluster
    silent = min(cluster.nodes.values(), key=lambda node: len(cluster.pods_on(node)))
    await stage.say(f"The agent on {silent.name} reports a spike, then dies. A pod asks for that node.")
    usual_share, silent.stray_cpu_share = silent.stray_cpu_share, 0.75
    await cluster.report()
    silent.stray_cpu_share, silent.agent_alive = usual_share, False

    repair = pinned_pod("repair", 500, silent)
    await cluster.add_pods([repair])
    await stage.show_decision(repair.decisions[0])
    await stage.say("Nothing more is heard from the node, until its report is too old to trust.")
    await cluster.run_until(lambda: repair.node, f"the report of {silent.name} to expire")
    await stage.show_decision(repair.decisions[-1])
    silence_seconds = (parse_time(repair.decisions[-1]["time"]) - silent.reported_us) / SECOND_US
    await stage.conclude(f"Placed {silence_seconds:.0f} s after the last report.")

    api = replicas("api", 10, cpu_milli=1000)
    await stage.say(f"{len(api)} pods arrive that may run anywhere. Unknown load earns a load score of 0.")
    await cluster.add_pods(api)
    await stage.show_nodes(api)
    placed = [pod.node for pod in api if pod.node]
    await stage.conclude(f"{len(placed)} pods placed, {placed.count(silent.name)} of them on {silent.name}.")
    silent.agent_alive = True
