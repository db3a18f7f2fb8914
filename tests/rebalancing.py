"""What the tests of LowNodeLoad share."""

from streams.demo.manifests import controlled_by
from tests.scenario import node, pod, policy, profile, report, timestamp

HOUR = 3600


def rebalancing(**args):
    """A policy under which one hot report is enough, and a sole replica may move."""
    args = {"anomalyCondition": {"consecutiveAbnormalities": 1}, "skipCheckExpectedReplicas": True} | args
    return policy(profile(LowNodeLoad=args) | {"plugins": {"multiPoint": {"enabled": [{"name": "LowNodeLoad"}]}}})


def replica(name, of="web", on=None, kind="ReplicaSet", **fields):
    """On a node, it has run there for two hours."""
    if on:
        since = {"type": "PodScheduled", "status": "True", "lastTransitionTime": timestamp(-2 * HOUR)}
        fields |= {"nodeName": on, "status": {"phase": "Running", "conditions": [since]}}
    made = pod(name, **fields)
    made["metadata"] |= controlled_by(of, kind)
    return made


def hot_and_cool(seconds, hot_cpu="9", **cool_cpu):
    cool = [report(name, seconds, cpu=cpu) for name, cpu in ({"cool": "1"} | cool_cpu).items()]
    return [report("hot", seconds, cpu=hot_cpu, pods={"a": "3"}), *cool]


def two_nodes(moving=None, **args):
    return [rebalancing(**args), node("hot"), node("cool"), moving or replica("a", on="hot"), *hot_and_cool(0)]


def rows_of(scenario):
    return [key for key in scenario.table("progress") if key.startswith("rebalance/")]
