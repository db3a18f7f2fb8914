"""A cluster of services in a closed loop: controllers replace evicted pods, and reports follow the pods."""

import itertools
import json
import random
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from tests.rebalancing import rebalancing, replica
from tests.scenario import (
    QUOTA_PREFIX,
    Scenario,
    batch_of,
    deleted,
    elastic_quota,
    eviction_result,
    node,
    report,
    time_us,
)

NODE_MILLI = 10_000
HIGH_PERCENT, LOW_PERCENT = 65, 55
STEP_SECONDS = 30
WILD_STEPS, STEADY_STEPS = 40, 160


@dataclass
class Service:
    name: str
    kind: str
    request_milli: int
    use_milli: int
    has_port: bool
    fields: dict


@dataclass
class Replica:
    name: str
    uid: str
    service: Service
    node: str | None = None
    gone_at_step: int | None = None

    def manifest(self):
        service = self.service
        made = replica(self.name, service.name, kind=service.kind, uid=self.uid, **service.fields)
        container = made["spec"]["containers"][0]
        container["resources"]["requests"] = {"cpu": f"{service.request_milli}m"}
        container["ports"] = [{"containerPort": 80, "hostPort": 80}] * service.has_port
        made["spec"] |= {"nodeName": self.node} if self.node else {}
        made["metadata"] |= {"deletionTimestamp": "2026-01-01T00:00:00Z"} if self.gone_at_step is not None else {}
        return made


class Step(NamedTuple):
    time_us: int
    events: list
    records: list  # as they are sent
    rows: dict
    wake_us: int | None
    usage_milli: dict  # by node, as last reported
    is_steady: bool

    def records_of(self, kind):
        return [record for record in map(json.loads, self.records) if record["kind"] == kind]


@dataclass
class Services:
    dice: random.Random
    stray_milli: dict = field(default_factory=dict)  # by node
    usage_milli: dict = field(default_factory=dict)
    pods: dict = field(default_factory=dict)
    serials: itertools.count = field(default_factory=itertools.count)

    def open(self):
        dice = self.dice
        thresholds = {"highThresholds": {"cpu": HIGH_PERCENT}, "lowThresholds": {"cpu": LOW_PERCENT}}
        limits = {"maxMigratingPerWorkload": dice.randint(1, 2), "maxEvictionsPerMinute": dice.choice([1, 10])}
        yield rebalancing(cooldown=dice.choice(["0s", "3m"]), **thresholds, **limits)
        yield elastic_quota("team", min={"cpu": "3"}, max={"cpu": "3"})
        for number in range(dice.randint(4, 7)):
            self.stray_milli[f"n{number}"] = 0
            yield node(f"n{number}", labels={"kubernetes.io/hostname": f"n{number}"})
        for number in range(dice.randint(4, 7)):
            service = self._new_service(f"s{number}")
            yield from [self._create(service).manifest() for _ in range(dice.randint(1, 4))]

    def _new_service(self, name):
        dice, labels = self.dice, {"app": name}
        term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": dict(labels)}}
        apart = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
        labels |= {QUOTA_PREFIX + "name": "team"} if dice.random() < 0.25 else {}
        fields = {"labels": labels, "priority": dice.choice([0, 0, 10])} | dice.choice([{}, {}, apart])
        kind = dice.choice(["ReplicaSet", "ReplicaSet", "StatefulSet"])
        return Service(
            name, kind, dice.choice([500, 1000, 3000]), dice.randint(300, 2000), dice.random() < 0.15, fields
        )

    def _create(self, service, name=None):
        serial = next(self.serials)
        made = Replica(name or f"{service.name}-{serial}", f"uid-{serial}", service)
        self.pods[made.name] = made
        return made

    def obey(self, record, step, is_steady):
        pod = self.pods.get(record["pod"]["name"])
        if record.get("status") == "Scheduled":
            pod.node = record["node"]
            yield pod.manifest()
        elif record["kind"] == "Eviction" and not is_steady and self.dice.random() < 0.15:
            yield eviction_result(record, evicted=False)
        elif record["kind"] == "Eviction":
            pod.gone_at_step = step + self.dice.choice([0, 1, 3])
            yield pod.manifest()
            if pod.service.kind == "ReplicaSet" and (is_steady or self.dice.random() < 0.9):
                yield self._create(pod.service).manifest()

    def end_grace_periods(self, step):
        for pod in [each for each in self.pods.values() if each.gone_at_step is not None and each.gone_at_step <= step]:
            yield deleted(self.pods.pop(pod.name).manifest())
            if pod.service.kind == "StatefulSet":
                yield self._create(pod.service, pod.name).manifest()

    def upset(self):
        dice = self.dice
        for name in self.stray_milli:
            if dice.random() < 0.15:
                self.stray_milli[name] = dice.choice([0, 0, 2000, 5000])
        if dice.random() < 0.1:
            yield self._create(dice.choice(list(self.pods.values())).service).manifest()
        if dice.random() < 0.1:
            yield {"type": dice.choice(["PAUSE", "RESUME", "RESUME"])}

    def reports(self, seconds):
        for name, stray_milli in self.stray_milli.items():
            uses = {pod.name: pod.service.use_milli for pod in self.pods.values() if pod.node == name}
            self.usage_milli[name] = min(NODE_MILLI, stray_milli + sum(uses.values()))
            listed = {pod: f"{milli}m" for pod, milli in uses.items()}
            yield report(name, seconds, cpu=f"{self.usage_milli[name]}m", pods=listed)


@lru_cache(maxsize=100)
def play(seed):
    """Load swings and the binder misbehaves at first. Then all is steady."""
    services, scenario, steps = Services(random.Random(seed)), Scenario(explain=False), []
    events = list(services.open())
    for step in range(WILD_STEPS + STEADY_STEPS):
        seconds, is_steady = step * STEP_SECONDS, step >= WILD_STEPS
        events += services.end_grace_periods(step)
        events += [{"type": "RESUME"}] * (step == WILD_STEPS) if is_steady else services.upset()
        events += services.reports(seconds) if step % 2 else ()
        records = scenario.run(batch_of(time_us(seconds), events))
        state = (dict(scenario.rows), scenario.engine.wake_us, dict(services.usage_milli))
        steps.append(Step(time_us(seconds), events, records, *state, is_steady))
        answered = [*steps[-1].records_of("Decision"), *steps[-1].records_of("Eviction")]
        events = [event for record in answered for event in services.obey(record, step, is_steady)]
    return steps
