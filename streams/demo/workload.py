"""What the endless cluster is made of, and the jobs that come to it.

Its 96 GPUs are promised to four teams. ads always wants more than its share and vision uses none, so one always borrows
from the other. Whenever speech starts a training job, it has to take some back.
"""

import random
from dataclasses import dataclass, field

from streams.demo.cluster import Node, Pod
from streams.demo.manifests import (
    GPU,
    HOSTNAME,
    POD_GROUP,
    QUOTA_NAME,
    Json,
    controlled_by,
    hyper_node,
    pod_group,
    quota,
)

SIMULATED = "demo.moorline.dev/simulated"  # a label of every pod that is made here

_RACKS = 3
_NODES_PER_RACK = 4
_CPU_MILLI_PER_GPU = 1000
_FIRST_TRAINING_SECOND = 4
_SECONDS_BETWEEN_TRAININGS = 75
_TRAINING_SECONDS = 45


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
        quota("ml", {GPU: "88"}, {GPU: "96"}, is_parent=True),
        quota("ads", {GPU: "24"}, {GPU: "80"}, parent="ml"),
        quota("speech", {GPU: "40"}, {GPU: "64"}, parent="ml"),
        quota("vision", {GPU: "24"}, {GPU: "48"}, parent="ml"),
        quota("search", {GPU: "8"}, {GPU: "16"}),
        *(hyper_node(name, 1, [node.name for node in members]) for name, members in racks.items()),
        hyper_node("spine", 2, list(racks)),
    ]


def opening_jobs() -> list[Job]:
    """One gang runs for good, and one waits for good."""
    short_of_a_member = _training("default", "stalled", "vision", 3)
    short_of_a_member.pods.pop()
    return [short_of_a_member, _training("default", "resident", "speech", 2)]


def arrivals(second: int, dice: random.Random, suffix: str, hot: Node) -> list[Job]:
    """The new jobs of one second. Those that wait for good come one by one, so that their waits differ."""
    web = _pods("shop", "web", dice.randint(1, 4), dice.choice([250, 500, 1000]), "ReplicaSet", suffix=f"-{suffix}")
    jobs = [Job(web, seconds=dice.uniform(10, 60))]
    if second == 1:
        jobs.append(Job(_pods("search", "ranker", 2, 4000, "StatefulSet", **_gpus(4, "search"))))
        jobs.append(Job(_pods("ads", "sweep", 16, 4 * _CPU_MILLI_PER_GPU, "Job", **_gpus(4, "ads"))))
    if second == 2:
        jobs.append(Job(_pods("shop", "backup", 1, 1000, "Job", nodeSelector={HOSTNAME: hot.name})))
    if second == 3:
        jobs.append(Job(_pods("analytics", "warehouse", 3, 48_000, "StatefulSet")))
    if second % _SECONDS_BETWEEN_TRAININGS == _FIRST_TRAINING_SECOND:
        jobs.append(_training("speech", f"train-{suffix}", "speech", dice.randint(2, 3), _TRAINING_SECONDS))
    return jobs


def _training(namespace: str, name: str, team: str, members: int, seconds: float = float("inf")) -> Job:
    group = pod_group(name, members, networkTopology={"mode": "soft"})
    group["metadata"]["namespace"] = namespace
    fields = _gpus(8, team)
    fields["labels"][POD_GROUP] = name
    return Job(_pods(namespace, name, members, 8 * _CPU_MILLI_PER_GPU, "Job", **fields), [group], seconds)


def _gpus(count: int, team: str) -> Json:
    return {"resources": {GPU: str(count)}, "labels": {QUOTA_NAME: team}}


def _pods(
    namespace: str, owner: str, count: int, cpu_milli: int, owner_kind: str, suffix: str = "", **fields: Json
) -> list[Pod]:
    labels = {SIMULATED: "true", **fields.get("labels", {})}
    shared = {**fields, "namespace": namespace, "labels": labels, "metadata": controlled_by(owner, owner_kind)}
    return [Pod(f"{owner}{suffix}-{number}", cpu_milli, fields=shared) for number in range(count)]
