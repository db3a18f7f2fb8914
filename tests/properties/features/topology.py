"""A small cluster on an untidy network, and jobs that ask to stay close and keep losing members.

It brings its own nodes and pods, which are few and plain, so that brute force stays quick and domains often tie.
"""

import json

from tests.properties.story import Feature
from tests.scenario import node, pod, pod_group, policy, profile
from tests.twins.gang.definition import PREFIX, TOPOLOGY_KEYS
from tests.twins.topology.request import GATHER_KEY

NODES = [f"n{number}" for number in range(10)]
JOBS = ("eval", "ps", "train")
TIER_NAMES = {1: "rack", 2: "spine", 3: "core"}
LEVELS = {1: ["r0", "r1", "r2", "r3"], 2: ["s0", "s1"], 3: ["core"]}
DOMAINS = {name: tier for tier, names in LEVELS.items() for name in names}
GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
PLUGINS = ("NodeUnschedulable", "NodeResourcesFit", "Coscheduling", "NetworkTopology")
MODE_KEY, TIER_KEY = TOPOLOGY_KEYS


def new_node(story, name):
    rack = int(name[1:]) % 4 if story.chance(0.8) else story.randrange(4)
    labels = story.some({"rack": f"r{rack}", "spine": f"s{rack // 2}", "core": story.pick("c", "c", "c", "")}, 0.9)
    made = node(name, cpu=story.pick("2", "2", "2", "3", "4"), labels=labels, unschedulable=story.chance(0.05))
    made["status"]["allocatable"]["pods"] = story.pick("110", "110", "110", "2")
    return story.revised(made)


def member(kind, **selector):
    return {"type": kind, "selector": selector}


def usual_members(story, name):
    if DOMAINS[name] > 1:
        children = {"s0": ["r0", "r1"], "s1": ["r2", "r3"], "core": ["s0", "s1"]}[name]
        return [member("HyperNode", exactMatch={"name": child}) for child in story.some(children, 0.9)]
    own = NODES[int(name[1:]) :: 4]
    return story.pick(
        [member("Node", exactMatch={"name": each}) for each in story.some(own, 0.9)],
        [member("Node", regexMatch={"pattern": "|".join(each[1:] for each in own)})],
        [member("Node", labelMatch={"matchLabels": {"rack": name}})],
        [member("Node", labelMatch={"matchExpressions": [{"key": "rack", "operator": "In", "values": [name]}]})],
    )


def new_hyper_node(story, name):
    odd = [
        member("Node", exactMatch={"name": story.choice(NODES)}),
        member("HyperNode", exactMatch={"name": story.pick(*DOMAINS, "missing")}),
        story.pick(member("HyperNode", regexMatch={"pattern": "r"}), member("Node", labelMatch={})),
    ]
    tier = story.pick(0, 1, 2, 5) if story.chance(0.1) else DOMAINS[name]
    spec = {"tier": tier, "members": usual_members(story, name) + story.some(odd, 0.25)}
    spec |= story.some({"tierName": TIER_NAMES[DOMAINS[name]]}, 0.9)
    kind = {"apiVersion": "topology.volcano.sh/v1alpha1", "kind": "HyperNode"}
    return story.revised({**kind, "metadata": {"name": name}, "spec": spec})


def set_policy(story):
    tiers = [{"nodeLabel": name} for name in story.some(list(TIER_NAMES.values()), 0.9)] if story.chance(0.3) else []
    fit = {"scoringStrategy": {"type": story.pick("LeastAllocated", "MostAllocated")}}
    plugins = {
        "multiPoint": {"enabled": [{"name": name} for name in PLUGINS], "disabled": [{"name": "*"}]},
        "score": {"enabled": [{"name": "NodeResourcesFit", "weight": story.pick(1, 100)}]},
    }
    yield policy(profile(NetworkTopology={"tiers": tiers}, NodeResourcesFit=fit) | {"plugins": plugins})


def build_cluster(story):
    yield from (new_node(story, name) for name in story.some(NODES, 0.9))
    yield from (new_hyper_node(story, name) for name in story.some(list(DOMAINS), 0.9))


def change_tree(story):
    known = story.world.objects["HyperNode"].get(name := story.choice(list(DOMAINS)))
    yield story.deletion(known) if known and story.chance(0.3) else new_hyper_node(story, name)


def change_node(story):
    known = story.world.nodes.get(name := story.choice(NODES))
    yield story.deletion(known) if known and story.chance(0.4) else new_node(story, name)


def spec_request(story):
    limit = story.pick(*({"highestTierAllowed": tier} for tier in (1, 1, 2, 2, 3, 9)), {"highestTierName": "rack"}, {})
    return limit | story.pick({}, {"mode": "hard"}, {"mode": "soft"})


def gather_request(story):
    layers = story.some(["spine", "rack", "ClusterTopologyLayer"]) + story.some(["row"], 0.1)
    entries = [{"layer": layer, "strategy": story.pick("MustGather", "PreferGather")} for layer in layers]
    return "{" if story.chance(0.1) else json.dumps({"gatherStrategy": entries})


def pod_request(story):
    if story.chance(0.1):
        return story.pick({MODE_KEY: "firm"}, {TIER_KEY: "-1"})
    return story.some({MODE_KEY: story.pick("hard", "Hard", "SOFT"), TIER_KEY: story.pick("1", "2", "3")}, 0.8)


def partition_policy(story):
    made = {"name": "part", "subGroupSize": story.pick(1, 2, 2, 2), "minSubGroups": story.pick(0, 0, 1, 1, 2)}
    made |= story.some({"matchLabelKeys": ["part"], "networkTopology": spec_request(story)}, 0.8)
    return made | story.some({"labelSelector": {"matchLabels": {"part": story.pick("0", "1")}}}, 0.2)


def new_group(story, name, size):
    spec = story.some({"networkTopology": spec_request(story)}, 0.6)
    spec |= story.some({"subGroupPolicy": [partition_policy(story) for _ in range(story.pick(1, 1, 2))]}, 0.45)
    annotations = story.some({GATHER_KEY: gather_request(story)})
    annotations |= story.some({PREFIX + "groups": json.dumps([f"default/{story.choice(JOBS)}"])}, 0.08)
    annotations |= story.some({PREFIX + "match-policy": "once-satisfied"}, 0.3)
    made = pod_group(name, max(0, size - story.pick(0, 0, 1, 2, 4, 4)), annotations=annotations, **spec)
    return story.revised(made | {"apiVersion": "scheduling.volcano.sh/v1beta1"})


def new_pod(story, name, cpu, labels, **metadata):
    made = pod(name, cpu=cpu, memory="100Mi", uid=f"uid-{story.serial()}", labels=labels)
    made["metadata"] |= {"creationTimestamp": story.ago(0), **metadata}
    return story.revised(made)


def submit_job(story):
    name, size = story.choice(JOBS), story.pick(2, 2, 3, 4, 4, 6)
    yield from (story.deletion(each.json) for each in pods_of(story, name))
    sizes = story.pick(["1"], ["2"], ["2"], ["1", "2"], ["1", "2", "3"])
    annotations = pod_request(story) if story.chance(0.5) else {}
    owners = [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": name, "controller": True}]
    has_group = not annotations or story.chance(0.7)
    if has_group:
        yield new_group(story, name, size)
    for index in range(size):
        labels = story.some({"part": str(index // 2)}, 0.95) | ({GROUP_LABEL: name} if has_group else {})
        yield new_pod(
            story, f"{name}-{index}", story.choice(sizes), labels, annotations=annotations, ownerReferences=owners
        )


def pods_of(story, job):
    return [each for each in story.world.pods.values() if each.key.startswith(f"default/{job}-")]


def fail_members(story):
    """Each is replaced at once. Often its node is cordoned, so that the replacement cannot just go back."""
    placed = [each for each in pods_of(story, story.choice(JOBS)) if each.node]
    for failed in story.sample(placed, min(len(placed), story.pick(1, 1, 2, 3))):
        if failed.node in story.world.nodes and story.chance(0.3):
            yield story.revised(story.world.nodes[failed.node] | {"spec": {"unschedulable": True}})
        replacement = story.revised(failed.json)
        replacement["metadata"] |= {"uid": f"uid-{story.serial()}", "creationTimestamp": story.ago(0)}
        replacement["spec"].pop("nodeName", None)
        yield story.deletion(failed.json)
        yield replacement


def rewire_and_fail(story):
    yield from change_tree(story)
    yield from fail_members(story)


def bind(story):
    for held in story.some([each for each in story.world.pods.values() if each.held], 0.9):
        yield story.revised(held.json | {"spec": held.json["spec"] | {"nodeName": held.node}})


def end_job(story):
    yield from (story.deletion(each.json) for each in pods_of(story, story.choice(JOBS)))


FEATURE = Feature(
    opening=(set_policy, build_cluster, submit_job),
    moves={
        submit_job: 8,
        fail_members: 10,
        bind: 6,
        end_job: 2,
        change_tree: 2,
        rewire_and_fail: 4,
        change_node: 4,
        set_policy: 0.5,
    },
)
