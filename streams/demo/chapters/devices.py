"""Shares fill one GPU before they start on the next, and a claim waits for the one device that suits it."""

from streams.demo.cluster import Cluster, Node, Pod
from streams.demo.device_manifests import (
    DRIVER,
    device,
    device_class,
    gpu_device,
    request,
    resource_claim,
    resource_slice,
)
from streams.demo.manifests import binder_status
from streams.demo.scheduler import Scheduler, read_series
from streams.demo.stage import Stage
from streams.model.base.gpu_names import GPU

_LARGE = f'device.capacity["{DRIVER}"].memory.isGreaterThan(quantity("40Gi"))'


async def play(stage: Stage) -> None:
    node = Node("node-7", gpus=2, shares_gpus=True)
    await stage.cluster.scheduler.send([binder_status("annotations", "resourceClaims")])
    await stage.cluster.add_nodes([node])
    await _share_gpus(stage, node)
    await _claim_a_device(stage, node)
    await stage.cluster.lose_node(node)


async def _share_gpus(stage: Stage, node: Node) -> None:
    cluster = stage.cluster
    pods = [Pod(f"serve-{size}", 4000, fields={"resources": {GPU: str(size)}}) for size in (60, 70, 20, 45)]
    await cluster.add_objects([gpu_device(node.name, node.gpus)])
    await stage.say("A new node has two GPUs. Pods ask for 60, 70, 20 and 45 percent of one.")
    for pod in pods:
        await cluster.add_pods([pod])
    await stage.show_decision(*(pod.decisions[-1] for pod in pods))
    in_use = (await _read(cluster, "moorline_gpus"))["in_use"]
    minors = ", ".join(str(pod.decisions[-1]["devices"][0]["minor"]) for pod in pods if pod.node)
    await stage.conclude(f"The shares went to GPUs {minors}, and {in_use:g} GPUs are in use. The last fits on neither.")


async def _claim_a_device(stage: Stage, node: Node) -> None:
    cluster = stage.cluster
    first, second = (
        Pod(name, 1000, fields={"resourceClaims": [{"name": "gpu", "resourceClaimName": name}]})
        for name in ("tune-a", "tune-b")
    )
    offered = resource_slice(node.name, [device("small", "24Gi"), device("large", "80Gi")])
    await cluster.add_objects(
        [device_class(), offered, *(resource_claim(it.name, request(_LARGE)) for it in (first, second))]
    )
    await stage.say("A DRA driver offers a small device and a large one. Two claims each ask for more than 40Gi.")
    await cluster.add_pods([first])
    await cluster.add_pods([second])
    await stage.show_decision(first.decisions[-1], second.decisions[-1])
    await stage.say("The first pod ends.")
    await cluster.delete_pods([first])
    await cluster.run_until(lambda: second.node, "the second claim to be met")
    await stage.show_decision(second.decisions[-1])
    (result,) = second.decisions[-1]["resourceClaims"][0]["allocation"]["devices"]["results"]
    free = (await _read(cluster, "moorline_devices"))["free"]
    await stage.conclude(f"{second.name} got the device {result['device']}, and {free:g} is free.")


async def _read(cluster: Cluster[Scheduler], gauge: str) -> dict[str, float]:
    await cluster.scheduler.catch_up()
    return read_series(cluster.scheduler.scrape(), gauge, by="state")
