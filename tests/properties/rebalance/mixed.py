"""The ordinary random histories, with every pod made a replica and LowNodeLoad eager, so that it meets every plugin."""

import json
from copy import deepcopy
from functools import lru_cache

from streams.demo.manifests import controlled_by, deleted, key_of, node_metric
from tests.properties import history
from tests.properties.rebalance.services import Step
from tests.scenario import Scenario, batch_of

EAGER = {
    "highThresholds": {"cpu": 50},
    "anomalyCondition": {"consecutiveAbnormalities": 1},
    "cooldown": "0s",
    "skipCheckExpectedReplicas": True,
    "evictLocalStoragePods": True,
    "nodeMetricExpirationSeconds": 600,
}


def changed(event):
    if not isinstance(event, dict):
        return event
    event = deepcopy(event)
    thing = event.get("object", event)
    if event.get("type") == "POLICY":
        for profile in event["config"]["profiles"]:
            everywhere = profile["plugins"].setdefault("multiPoint", {})
            everywhere["enabled"] = [*everywhere.get("enabled", ()), {"name": "LowNodeLoad"}]
            profile["pluginConfig"].append({"name": "LowNodeLoad", "args": EAGER})
    elif thing.get("kind") == "Pod" and "metadata" in thing:
        thing["metadata"] |= controlled_by(thing["metadata"]["name"])
    return event


def heat_the_fullest_node(cluster, now_us):
    nodes = sorted(cluster.nodes, key=lambda node: (-len(node.pods), node.name))
    for node in nodes:
        listed = {key: {"cpu": "1m"} for key in node.pods}
        yield node_metric(node.name, now_us, "999" if node is nodes[0] else "0", pods=listed, interval_seconds=1)


def replace_moved_pods(step, rows):
    for eviction in step.records_of("Eviction"):
        if eviction["reason"] == "Rebalance":
            old = json.loads(rows["objects", f"Pod/{key_of(eviction['pod'])}"].value) | {"apiVersion": "v1"}
            names = {"name": old["metadata"]["name"] + "-again", "uid": eviction["id"]}
            yield old | {"metadata": old["metadata"] | names, "spec": old["spec"] | {"nodeName": ""}, "status": {}}
            yield deleted(old)


@lru_cache(maxsize=100)
def play(seed):
    scenario, steps = Scenario(explain=False), []
    for cycle in history.play(seed):
        events = [*replace_moved_pods(steps[-1], scenario.rows)] if steps else []
        events += [*map(changed, cycle.events), *heat_the_fullest_node(scenario.engine.cluster, cycle.time_us)]
        records = scenario.run(batch_of(cycle.time_us, events))
        steps.append(Step(cycle.time_us, events, records, dict(scenario.rows), scenario.engine.wake_us, {}, False))
    return steps
