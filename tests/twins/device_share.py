"""DeviceShare. Every answer adds up the node's pods anew."""

import json
from typing import NamedTuple

from tests.twins.objects import allocatable, annotation, dig, labels_of, name_of
from tests.twins.profile import args_of, is_on, profile_for
from tests.twins.rejection import Prose, Rejection
from tests.twins.units import MEBIBYTE, amounts

NAME = "DeviceShare"
ALLOCATED = "scheduling.koordinator.sh/device-allocated"
HINT = "scheduling.koordinator.sh/device-allocate-hint"
PARTITIONS, ISOLATION = "node.koordinator.sh/gpu-partition-policy", "koordinator.sh/gpu-isolation-provider"
VENDOR, MODEL = "node.koordinator.sh/gpu-vendor", "node.koordinator.sh/gpu-model"
GPU = "koordinator.sh/gpu"
CORE, RATIO, BYTES, SHARED = (GPU + end for end in ("-core", "-memory-ratio", "-memory", ".shared"))
PLAIN = ("nvidia.com/gpu", "amd.com/gpu", "dcu.com/gpu")
RDMA = "koordinator.sh/rdma"
LEFT_OUT = ("volcano.sh/vgpu-", RDMA, "koordinator.sh/fpga", "huawei.com/npu-")
INSUFFICIENT = "Insufficient gpu devices"


class Ask(NamedTuple):
    gpus: int
    core: int
    ratio: int
    memory: int


def gpu_requests(pod):
    return {name: asked for name, asked in pod.request.items() if asked and (name in PLAIN or name.startswith(GPU))}


def has_share_name(pod):
    return any(name not in PLAIN for name in gpu_requests(pod))


def ask_of(pod):
    """None unless it asks for GPUs in a valid way."""
    asked = gpu_requests(pod)
    if len(asked) == 1 and not has_share_name(pod):
        return Ask(*asked.values(), 100, 100, 0)
    if list(asked) == [GPU]:
        asked = {CORE: asked[GPU], RATIO: asked[GPU]}
    if (RATIO in asked) == (BYTES in asked) or asked.keys() - {CORE, RATIO, BYTES, SHARED}:
        return None
    count = asked.get(SHARED) or max(1, asked.get(RATIO, asked.get(CORE, 0)) // 100)
    if all(asked.get(name, 0) in range(0, 100 * count + 1, count) for name in (CORE, RATIO)):
        return Ask(count, *(asked.get(name, 0) // count for name in (CORE, RATIO, BYTES)))
    return None


def fault(world, pod):
    asked = gpu_requests(pod)
    if left_out := [name for name, amount in pod.request.items() if amount and name.startswith(LEFT_OUT)]:
        return Prose(naming=left_out)
    if not is_on(profile_for(world.config, pod.json), NAME, "filter"):
        return Prose(naming=list(asked)) if has_share_name(pod) else None
    if asked and annotation(pod.json, HINT):
        return Prose(naming=[HINT])
    if asked and not ask_of(pod):
        return Prose(naming=list(asked))
    if has_share_name(pod) and not world.binder_does(pod, "annotations"):
        return "the binder does not write annotations"
    return None


def is_heard(world, pod):
    if not is_on(profile_for(world.config, pod.json) or {}, NAME, "filter"):
        return False
    return not gpu_requests(pod) or (ask_of(pod) and (has_share_name(pod) or world.binder_does(pod, "annotations")))


def gpus_of(world, node):
    listed = dig(world.objects["Device"], name_of(node), "spec", "devices", default=[])
    return sorted((each for each in listed if each["type"] == "gpu"), key=lambda gpu: gpu["minor"])


def allocation_of(pod):
    """None if it has none."""
    if not pod.bound:
        return pod.devices or None
    try:
        listed = json.loads(annotation(pod.json, ALLOCATED) or "{}").get("gpu", [])
        booked = [(each["minor"], amounts(each["resources"])) for each in listed]
    except ValueError:
        return None
    names = {"core": CORE, "memoryRatio": RATIO, "memoryBytes": BYTES}
    return [{"minor": minor} | {key: it.get(name, 0) for key, name in names.items()} for minor, it in booked] or None


def bookings_on(world, node):
    """Each pod's allocation. A holder has what it would take with the victims gone, the strongest choosing first."""
    here = world.pods_on(node)
    holders = [pod for pod in here if world.is_only_supposed(pod)]
    booked = {pod: allocation_of(pod) for pod in here if pod not in holders}
    for holder in sorted(
        holders, key=lambda pod: (not (pod.hold and pod.hold.is_exclusive), world.place_in_queue(pod))
    ):
        booked[holder] = taken(world, holder, node, {pod: it for pod, it in booked.items() if not pod.victim_since_us})
    return booked


def is_managed(world, node, booked):
    return bool(gpus_of(world, node)) and all(it is not None for pod, it in booked.items() if gpu_requests(pod))


def is_left_to_kubelet(world, pod, node, booked):
    has_shares = any(it is not None or has_share_name(other) for other, it in booked.items())
    return not (is_managed(world, node, booked) or has_share_name(pod) or has_shares)


def free_on(gpu, booked):
    shares = [share for each in booked.values() for share in each or () if share["minor"] == gpu["minor"]]
    size = amounts(gpu.get("resources"))
    pairs = ((CORE, "core"), (RATIO, "memoryRatio"), (BYTES, "memoryBytes"))
    return {key: size.get(name, 0) - sum(share[key] for share in shares) for name, key in pairs}


def room_on(gpu, booked):
    free = free_on(gpu, booked)
    return max(0, min(free["core"], free["memoryRatio"], 100))


def share_of(gpu, ask):
    size = amounts(gpu.get("resources")).get(BYTES, 0)
    ratio, memory = (100 * ask.memory // size, ask.memory) if ask.memory else (ask.ratio, ask.ratio * size // 100)
    named = {"id": gpu["id"]} if gpu.get("id") else {}
    return {
        "type": "gpu",
        "minor": gpu["minor"],
        **named,
        "core": ask.core,
        "memoryRatio": ratio,
        "memoryBytes": memory,
    }


def plugin_args(world, pod):
    return args_of(profile_for(world.config, pod.json) or {}, NAME)


def strategy_of(args):
    return dig(args, "scoringStrategy", "type", default="LeastWaste")


def chosen(world, pod, node, booked):
    ask, sign = ask_of(pod), -1 if strategy_of(plugin_args(world, pod)) == "LeastAllocated" else 1
    fitting = [
        gpu
        for gpu in gpus_of(world, node)
        if gpu.get("health") and all(share_of(gpu, ask)[key] <= free for key, free in free_on(gpu, booked).items())
    ]
    best = sorted(fitting, key=lambda gpu: (sign * room_on(gpu, booked), gpu["minor"]))[: ask.gpus]
    return [share_of(gpu, ask) for gpu in fitting if gpu in best] if len(best) == ask.gpus else []


def taken(world, pod, node, booked):
    """None if the pod gets no allocation, and empty if it does not fit."""
    if not (gpu_requests(pod) and is_heard(world, pod)) or is_left_to_kubelet(world, pod, node, booked):
        return None
    return [] if obstacle(world, pod, node, booked) else chosen(world, pod, node, booked)


def is_supported(world, pod, node):
    ask, labels = ask_of(pod), labels_of(node)
    if ask.gpus > 1 and "Honor" in (
        labels.get(PARTITIONS),
        labels_of(world.objects["Device"][name_of(node)]).get(PARTITIONS),
    ):
        return False
    model = {"vendor": labels.get(VENDOR), "model": labels.get(MODEL)}
    is_isolated = labels_of(pod.json).get(ISOLATION) in (None, labels.get(ISOLATION))
    return ask.ratio == 100 or (
        is_isolated and model not in plugin_args(world, pod).get("gpuShareUnsupportedModels", [])
    )


def obstacle(world, pod, node, booked):
    if is_left_to_kubelet(world, pod, node, booked):
        return None
    if has_share_name(pod) and not gpus_of(world, node):
        return Rejection(["node(s) had no GPU Device"], resolvable=False)
    if not is_managed(world, node, booked):
        return Rejection(["node(s) had pods on unknown GPUs"], resolvable=True)
    if not is_supported(world, pod, node):
        return Rejection(["node(s) didn't support this GPU request"], resolvable=False)
    if not chosen(world, pod, node, booked):
        return Rejection([INSUFFICIENT], resolvable=bool(chosen(world, pod, node, {})))
    return None


def reject(world, pod, node, args):
    if not (gpu_requests(pod) and is_heard(world, pod)):
        return None
    found = obstacle(world, pod, node, bookings_on(world, node))
    is_beside_holders = any(map(world.is_only_supposed, world.pods_on(node)))
    return Rejection([INSUFFICIENT], resolvable=True) if found and is_beside_holders else found


def fields(world, pod, node):
    """Those of a Decision that places the pod there."""
    if not (gpu_requests(pod) and (shares := taken(world, pod, node, bookings_on(world, node)))):
        return {}
    listed = []
    for share in shares:
        named = {CORE: share["core"] or None, BYTES: share["memoryBytes"], RATIO: share["memoryRatio"]}
        entry = {"minor": share["minor"], "resources": {key: str(it) for key, it in named.items() if it is not None}}
        listed.append(entry | ({"id": share["id"]} if "id" in share else {}))
    return {"devices": shares, "annotations": {ALLOCATED: json.dumps({"gpu": listed}, separators=(",", ":"))}}


def score(world, pod, nodes, args):
    if not (world.objects["Device"] and is_heard(world, pod)):
        return None
    before = {name_of(node): bookings_on(world, node) for node in nodes}
    managed = [node for node in nodes if is_managed(world, node, before[name_of(node)])]
    after = {name_of(it): before[name_of(it)] | {pod: taken(world, pod, it, before[name_of(it)])} for it in managed}
    if strategy_of(args) != "LeastWaste":
        if not gpu_requests(pod):
            return None
        means = {name_of(it): sum(rooms := rooms_on(world, it, after[name_of(it)])) // len(rooms) for it in managed}
        if strategy_of(args) == "MostAllocated":
            means = {name: 100 - mean for name, mean in means.items()}
        return [means.get(name_of(node), 0) for node in nodes]
    mix = mix_of(world)
    costs = {
        name_of(it): waste(world, it, after[name_of(it)], mix) - waste(world, it, before[name_of(it)], mix)
        for it in managed
    }
    if not costs:
        return None
    least, most = min(costs.values()), max(costs.values())
    scores = {name: 99 * (most - cost) // (most - least) if most > least else 99 for name, cost in costs.items()}
    return [scores.get(name_of(node), 0 if gpu_requests(pod) else 100) for node in nodes]


def rooms_on(world, node, booked):
    return [room_on(gpu, booked) for gpu in gpus_of(world, node) if gpu.get("health")]


def mix_of(world):
    pods = [pod for pod in world.pods.values() if pod.node in world.nodes and allocation_of(pod)]
    sizes = {pod: [max(share["core"], share["memoryRatio"]) for share in allocation_of(pod)] for pod in pods}
    if not (total := sum(map(sum, sizes.values()))):
        return 100, 400, 0, 1
    partial = [size for each in sizes.values() for size in each if size < 100]
    return (
        max(1, sum(pod.request["cpu"] for pod in pods) // total),
        max(1, sum(pod.request["memory"] for pod in pods) // MEBIBYTE // total),
        100 * sum(sum(each) for each in sizes.values() if len(each) > 1) // total,
        next(least for least in range(1, 100) if 20 * sum(size <= least for size in partial) >= len(partial)),
    )


def waste(world, node, booked, mix):
    (cpu_each, memory_each, several, least), rooms = mix, rooms_on(world, node, booked)
    cpu, memory = (
        max(0, allocatable(node).get(name, 0) - sum(pod.request[name] for pod in booked)) for name in ("cpu", "memory")
    )
    g, c, m = (
        sum(room for room in rooms if room >= least),
        min(cpu // cpu_each, 10000),
        memory // MEBIBYTE // memory_each,
    )
    n = len(rooms) if all(room == 100 for room in rooms) else 0
    return (
        sum(room * (100 - room) // 5 for room in rooms)
        + 100 * (max(g - c, 0) ** 2 + max(g - m, 0) ** 2) // (g + 50)
        + 33 * max(c - g, 0) ** 2 // (c + 50)
        - (n * c) ** 2 * (25 + several) // 1_000_000
    )
