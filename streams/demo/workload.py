"""What the endless cluster is made of, and the jobs that come to it."""

import random
from dataclasses import dataclass, field

from streams.demo.cluster import Node, Pod, gpu_pods, pinned_pod, replicas
from streams.demo.manifests import GPU, POD_GROUP, QUOTA_NAME, Json, hyper_node, pod_group, quota

_RACKS = 3
_NODES_PER_RACK = 4
_BORROWER, _OWNER = "ads", "asr"


@dataclass
class Job:
    pods: list[Pod]
    objects: list[Json] = field(default_factory=list)
    seconds: float = float("inf")  # from its arrival until it is deleted, whether or not it ran


def make_nodes() -> list[Node]:
    """The first is hot."""
    nodes = [Node(f"node-{number:02}") for number in range(1, _RACKS * _NODES_PER_RACK + 1)]
    nodes[0].stray_cpu_share = 0.85
    return nodes


def quotas_and_network(nodes: list[Node]) -> list[Json]:
    racks = {f"rack-{rack + 1}": nodes[rack * _NODES_PER_RACK :][:_NODES_PER_RACK] for rack in range(_RACKS)}
    return [
        quota(_BORROWER, {GPU: "32"}, {GPU: "96"}),
        quota(_OWNER, {GPU: "56"}, {GPU: "80"}),
        *(hyper_node(name, 1, [node.name for node in members]) for name, members in racks.items()),
        hyper_node("spine", 2, list(racks)),
    ]


def opening_jobs(hot: Node) -> list[Job]:
    """Two jobs that wait for good, and two that run."""
    short_of_a_member = _training("stalled", 3)
    short_of_a_member.pods.pop()
    return [
        Job([pinned_pod("backup", 1000, hot)]),
        short_of_a_member,
        _training("resident", 2),
        Job(gpu_pods("tuning", 14, gpus=4, labels={QUOTA_NAME: _BORROWER}), seconds=60),
    ]


def arrivals(dice: random.Random, suffix: str) -> list[Job]:
    """One second's new jobs. Together they want more GPUs than there are, so the owner has to reclaim some."""
    jobs = [Job(replicas(f"web-{suffix}", dice.randint(1, 4), dice.choice([250, 500, 1000])), [], dice.uniform(10, 60))]
    if dice.random() < 0.3:
        jobs.append(Job(gpu_pods(f"tune-{suffix}", 1, 4, {QUOTA_NAME: _BORROWER}), [], dice.uniform(30, 90)))
    if dice.random() < 0.025:
        jobs.append(_training(f"train-{suffix}", dice.randint(2, 5), dice.uniform(45, 120)))
    return jobs


def _training(name: str, members: int, seconds: float = float("inf")) -> Job:
    pods = gpu_pods(name, members, gpus=8, labels={POD_GROUP: name, QUOTA_NAME: _OWNER})
    return Job(pods, [pod_group(name, members, networkTopology={"mode": "soft"})], seconds)
