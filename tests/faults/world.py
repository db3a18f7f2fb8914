"""A small, crowded cluster and its binder. Its pods give every plugin something to decide."""

import itertools
import random
import time

from streams.demo import manifests
from streams.demo.manifests import HOSTNAME, POD_GROUP, QUOTA_NAME, ZONE
from tests.faults import devices, storage
from tests.faults.bug import HOOKS, cursed_node

NODE_CPU = 8
RACKS = {f"rack-{rack}": [f"n{rack}{number}" for number in range(3)] for rack in range(3)}
NODES = [name for names in RACKS.values() for name in names]
QUOTAS = {"red": (20, 44), "blue": (20, 44)}  # CPUs: min and max
PROBE_NODE = "reserved"
MOST_JOBS = 34
KEPT_CLAIMS = ("first", "second", "last")  # each names a volume's claim and a device's
BINDER_STATUS = manifests.binder_status("volumes", "resourceClaims", "annotations")


def _nodes():
    nodes = [
        manifests.node(name, str(NODE_CPU), labels={ZONE: rack}, resources=devices.allocatable(RACKS, name))
        for rack, names in RACKS.items()
        for name in names
    ]
    nodes[0]["status"]["images"] = [{"names": ["app:1"], "sizeBytes": 500 << 20}]
    nodes.append(manifests.node(PROBE_NODE, str(NODE_CPU), taints=[{"key": "probes", "effect": "NoSchedule"}]))
    nodes.append(manifests.node("cordoned", str(NODE_CPU), unschedulable=True))
    return nodes


class World:
    """Each method returns the events to send. No two objects in them have the same resourceVersion."""

    def __init__(self, seed):
        self._draw = random.Random(seed)
        self._serials = itertools.count(1)
        self._jobs = []  # each a list of manifests
        self.pods = {}
        self._bound = {}  # each pod as its binder left it, by name

    def opening(self):
        network = [manifests.hyper_node(rack, 1, names) for rack, names in RACKS.items()]
        network.append(manifests.hyper_node("spine", 2, list(RACKS)))
        quotas = [
            manifests.quota(name, *({"cpu": str(cpu), "memory": "200Gi"} for cpu in bounds))
            for name, bounds in QUOTAS.items()
        ]
        volumes = [*storage.bound_claim_and_volume(), *storage.static_supply(RACKS, len(KEPT_CLAIMS))]
        claims = [storage.open_claim(name, storage.KEPT) for name in KEPT_CLAIMS]
        gpus = [*devices.supply(RACKS, PROBE_NODE, len(KEPT_CLAIMS)), *map(devices.claim, KEPT_CLAIMS)]
        objects = [self._revised(each) for each in (*_nodes(), *network, *quotas, *volumes, *claims, *gpus)]
        return [BINDER_STATUS, *objects, *(self._reserved_pod("keeper", name) for name in KEPT_CLAIMS[:-1])]

    def move(self):
        moves = {self._submit_pod: 6, self._submit_gang: 1.5, self._report: 2, self._garble: 0.4}
        moves |= {self._submit_stateful_pod: 1.2, self._submit_claiming_pod: 1.2, self._submit_sharing_pod: 1.5}
        events = self._draw.choices(list(moves), list(moves.values()))[0]()
        if len(self._jobs) > MOST_JOBS:
            for manifest in self._jobs.pop(self._draw.randrange(len(self._jobs) // 2)):
                events += self._delete(manifest)
        return events

    def probe(self):
        """A pod for which there is always room. It gets what a keeper was promised, if a fault has lost that."""
        return self._reserved_pod("probe", KEPT_CLAIMS[-1])

    def full_list(self):
        """Only pods can have been lost or revived. To name the `kinds` would say that the feed carries no others."""
        return [*self._listed("Node", _nodes()), *self._listed("Pod", (self.pods | self._bound).values())]

    def set_off_bug(self):
        return [self._revised(cursed_node(self._draw.choice(HOOKS)))]

    def remove_bugs_cause(self):
        return [manifests.deleted(self._revised(cursed_node(""))), *self.full_list()]

    def doomed_pod_in_a_backlog(self):
        """It would evict others, but is deleted 1,500 records later."""
        doomed = self._new_pod("doomed", NODE_CPU, priority=1000)
        gated = self._new_pod("gated", 1, schedulingGates=[{"name": "never"}])
        return [doomed, *(self._revised(gated) for _ in range(1500)), *self._delete(gated), *self._delete(doomed)]

    def answer(self, record):
        if record["kind"] == "DeadLetter":
            return self.full_list() if record.get("needsList") else []
        pod = self.pods.get(record["pod"]["name"])
        if record["kind"] == "Eviction":
            return [manifests.eviction_result(record), *(self._delete(pod) if pod else [])]
        if record["status"] != "Scheduled" or pod is None:
            return []
        if POD_GROUP not in pod["metadata"]["labels"] and self._draw.random() < 0.1:
            return [manifests.bind_result(record, bound=False, message="denied by a webhook")]
        bound = self._bound[record["pod"]["name"]] = devices.bound_as_decided(pod, record)
        return [manifests.bind_result(record), self._revised(bound)]

    def _listed(self, kind, objects):
        begin, end = ({"type": "SYNC", "phase": phase, "kind": kind} for phase in ("begin", "end"))
        return [begin, *map(self._revised, objects), end]

    def _submit_pod(self):
        draw, selector = self._draw, {"labelSelector": {"matchLabels": {"app": "web"}}}
        spread = {"topologyKey": ZONE, "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule", **selector}
        repel = {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": HOSTNAME, **selector}]}
        traits = [
            ({}, {}),
            ({}, {"priority": 100}),
            ({"app": "web"}, {"topologySpreadConstraints": [spread]}),
            ({}, {"affinity": {"podAntiAffinity": repel}}),
            ({}, {"nodeSelector": {ZONE: draw.choice(list(RACKS))}}),
            ({}, {"volumes": storage.mounts("data")}),
        ]
        labels, spec = draw.choice(traits)
        if draw.random() < 0.6:
            labels[QUOTA_NAME] = draw.choice(list(QUOTAS))
        pod = self._new_pod("pod", draw.randint(1, 4), labels=labels, **spec)
        if draw.random() < 0.15:
            pod["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
        self._jobs.append([pod])
        return [pod]

    def _submit_stateful_pod(self):
        name = f"claim-{next(self._serials)}"
        claim = self._revised(storage.open_claim(name, storage.PASSING))
        self._jobs.append([claim, self._new_pod("stateful", 1, volumes=storage.mounts(name))])
        return list(self._jobs[-1])

    def _submit_claiming_pod(self):
        name = f"device-{next(self._serials)}"
        claim = self._revised(devices.claim(name))
        self._jobs.append([claim, self._new_pod("claiming", 1, resourceClaims=devices.uses(name))])
        return list(self._jobs[-1])

    def _submit_sharing_pod(self):
        share = {devices.GPU_SHARE: str(self._draw.choice(devices.SHARES))}
        self._jobs.append([self._new_pod("sharing", 1, resources=share)])
        return list(self._jobs[-1])

    def _submit_gang(self):
        name, size = f"gang-{next(self._serials)}", self._draw.randint(2, 4)
        topology = self._draw.choice([{"mode": "hard", "highestTierAllowed": 1}, {"mode": "soft"}])
        labels, priority = {POD_GROUP: name, QUOTA_NAME: self._draw.choice(list(QUOTAS))}, self._draw.choice([0, 50])
        job = [self._revised(manifests.pod_group(name, size, networkTopology=topology))]
        job += [self._new_pod(name, 2, labels=labels, priority=priority) for _ in range(size)]
        self._jobs.append(job)
        return list(job)

    def _report(self):
        used_milli = self._draw.randint(0, NODE_CPU * 720)  # now and then above the threshold
        return [
            self._revised(manifests.node_metric(self._draw.choice(NODES), time.time_ns() // 1000, f"{used_milli}m"))
        ]

    def _garble(self):
        return [manifests.pod(f"garbled-{next(self._serials)}", "plenty")]

    def _reserved_pod(self, stem, claim_name):
        place = {"tolerations": [{"key": "probes"}], "nodeSelector": {HOSTNAME: PROBE_NODE}}
        return self._new_pod(
            stem, 1, volumes=storage.mounts(claim_name), resourceClaims=devices.uses(claim_name), **place
        )

    def _new_pod(self, stem, cpu, **fields):
        name = f"{stem}-{next(self._serials)}"
        self.pods[name] = self._revised(manifests.pod(name, str(cpu), metadata={"uid": f"uid-{name}"}, **fields))
        return self.pods[name]

    def _delete(self, manifest):
        self._bound.pop(manifest["metadata"]["name"], None)
        if manifest["kind"] == "Pod" and self.pods.pop(manifest["metadata"]["name"], None) is None:
            return []
        return [manifests.deleted(self._revised(manifest))]

    def _revised(self, manifest):
        return manifest | {"metadata": manifest["metadata"] | {"resourceVersion": str(next(self._serials))}}
