"""Writes history.jsonl: an hour of a made-up cluster with eight GPU nodes, with its bindings.

    python examples/make_history.py > examples/history.jsonl

The real engine decides. This file plays the users, the binder, the kubelets and the metrics agents.
"""

import json
import random
from collections import defaultdict

from streams.demo import manifests
from streams.engine.engine import Engine
from streams.model.base.times import SECOND_US, format_time, parse_time
from streams.model.codec.reading import read_event
from streams.model.events import Batch
from streams.model.records import Source, encode_record
from streams.plugins.registry import PLUGINS
from streams.policy import read_policy

START_US = parse_time("2026-01-06T09:00:00Z")
NODES = [f"n{number}" for number in range(1, 9)]


class Cluster:
    def __init__(self, seed=1, config=None):
        self.random = random.Random(seed)
        self.engine = Engine("default", PLUGINS, read_policy)
        self.agenda = defaultdict(list)  # events, by second
        self.history, self.records = [], []
        self.pods, self.lifetime_seconds, self.used_millicores = {}, {}, {}  # by name
        self.agenda[0] += [{"type": "POLICY", "config": config}, *hardware()]

    def submit(self, second, name, cpu, gpus, lifetime_seconds, **more):
        metadata = {"uid": f"uid-{name}", "creationTimestamp": format_time(START_US + second * SECOND_US)}
        resources = {manifests.GPU: str(gpus)} if gpus else None
        pod = manifests.pod(name, str(cpu), f"{4 * cpu}Gi", resources=resources, metadata=metadata, **more)
        self.pods[name], self.lifetime_seconds[name] = pod, lifetime_seconds
        self.used_millicores[name] = cpu * self.random.randint(200, 800)
        self.agenda[second].append(pod)

    def submit_workload(self):
        between = self.random.randint
        for number in range(12):
            self.submit(between(1, 600), f"web-{number}", between(1, 4), 0, between(1800, 7200))
        for number in range(48):
            self.submit(between(1, 3000), f"notebook-{number}", 2, between(1, 2), between(600, 1800))
        for number in range(5):
            self.submit(900 + 500 * number, f"finetune-{number}", 8, 8, 600)
        for number in range(3):
            second, gang = 600 + 900 * number, f"train-{number}"
            self.agenda[second].append(manifests.pod_group(gang, 3, networkTopology={"mode": "soft"}))
            for member in range(3):
                self.submit(second, f"{gang}-{member}", 4, 4, 500, labels={manifests.POD_GROUP: gang})
        self.submit(2000, "urgent", 8, 8, 300, priority=1000)
        for number in range(4):
            self.submit(3450, f"pretrain-{number}", 16, 8, 7200)
        return self

    def run(self, seconds=3600):
        for second in range(seconds + 1):
            time_us = START_US + second * SECOND_US
            events = self.agenda.pop(second, []) + (self.reports(time_us) if second % 150 == 0 else [])
            for record in self.step(events, time_us) if events else ():
                self.act(record, second)
        return self

    def step(self, events, time_us):
        wrapped = (event if "type" in event else {"type": "MODIFIED", "object": event} for event in events)
        lines = [json.dumps({"time": format_time(time_us)} | event, separators=(",", ":")) for event in wrapped]
        self.history += lines
        parsed = [event for line in lines for event in read_event(line.encode(), Source()).events]
        records = [json.loads(encode_record(record)) for record in self.engine.step(Batch(time_us, parsed)).records]
        self.records += records
        return records

    def act(self, record, second):
        if record["kind"] == "Eviction":
            self.agenda[second + 10].append(self.deletion(record["pod"]["name"]))
        elif record.get("status") == "Scheduled":
            name = record["pod"]["name"]
            self.agenda[second + 1].append(manifests.bound_to(record["node"], self.pods[name]))
            self.agenda[second + self.lifetime_seconds[name]].append(self.deletion(name))

    def deletion(self, name):
        metadata = {"name": name, "namespace": "default", "uid": f"uid-{name}"}
        return manifests.deleted({"apiVersion": "v1", "kind": "Pod", "metadata": metadata})

    def reports(self, time_us):
        used = {node: {} for node in NODES}
        for key, state in self.engine.cluster.pods.items():
            if state.object.node_name:
                used[state.object.node_name][key] = self.used_millicores[state.object.name]
        return [report(node, time_us, pods) for node, pods in used.items()]


def hardware():
    nodes = [manifests.node(name, "32", "256Gi", resources={manifests.GPU: "8"}) for name in NODES]
    racks = [manifests.hyper_node(f"rack-{rack}", 1, NODES[2 * rack : 2 * rack + 2]) for rack in range(4)]
    return [*nodes, *racks, manifests.hyper_node("spine", 2, [rack["metadata"]["name"] for rack in racks])]


def report(node, time_us, millicores):
    pods = {key: {"cpu": f"{amount}m"} for key, amount in millicores.items()}
    return manifests.node_metric(node, time_us, f"{500 + sum(millicores.values())}m", "16Gi", pods=pods)


if __name__ == "__main__":
    print("\n".join(Cluster().submit_workload().run().history))
