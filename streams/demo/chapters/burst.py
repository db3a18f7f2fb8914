"""Pods that arrive between two reports do not all land on the node that looked idlest."""

import time

from streams.demo.cluster import replicas
from streams.demo.stage import Stage


async def play(stage: Stage) -> None:
    cluster = stage.cluster
    jobs = replicas("job", 300, cpu_milli=250)
    await stage.say(f"{len(jobs)} pods arrive at once, faster than any agent can report them.")
    await stage.say("Each placement adds an estimate to its node's load, which the next pod sees.")
    started = time.monotonic()
    await cluster.add_pods(jobs)
    elapsed_ms = (time.monotonic() - started) * 1000
    await stage.show_nodes(jobs)
    placed = [pod.node for pod in jobs if pod.node]
    await stage.conclude(f"{len(placed)} pods placed on {len(set(placed))} nodes in {elapsed_ms:.0f} ms.")
