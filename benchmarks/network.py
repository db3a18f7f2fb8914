"""A GPU cluster in three tiers, and training jobs on it whose members can fail."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count

from benchmarks.engine_alone import EngineAlone
from streams.demo.manifests import GPU, POD_GROUP, Json, deleted, hyper_node, node, pod, pod_group

TIERS = (1, 2, 3)
ANYWHERE = len(TIERS) + 1

_RACKS_A_SPINE = 16
_SPINES_A_HALL = 10


class Network:
    def __init__(self, node_count: int, rack_count: int) -> None:
        self.nodes: dict[str, Json] = {}
        self._domains: dict[str, tuple[str, ...]] = {}  # by node, lowest tier first
        for index in range(node_count):
            name, rack = f"node-{index:05}", index * rack_count // node_count
            spine = rack // _RACKS_A_SPINE
            self.nodes[name] = node(name, "64", "256Gi", resources={GPU: "8"})
            self._domains[name] = (f"rack-{rack:03}", f"spine-{spine:02}", f"hall-{spine // _SPINES_A_HALL}")

    def objects(self) -> list[Json]:
        members: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
        for name, domains in self._domains.items():
            for tier, domain, member in zip(TIERS, domains, (name, *domains), strict=False):
                members[domain, tier].add(member)
        return [*self.nodes.values(), *(hyper_node(*domain, sorted(inside)) for domain, inside in members.items())]

    def tier_spanned(self, node_names: list[str]) -> int:
        shared = (tier for tier in TIERS if len({self._domains[name][tier - 1] for name in node_names}) == 1)
        return next(shared, ANYWHERE)

    def lowest_tier_for(self, node_count: int) -> int:
        """Were the cluster empty."""
        for tier in TIERS:
            if max(Counter(domains[tier - 1] for domains in self._domains.values()).values()) >= node_count:
                return tier
        return ANYWHERE


@dataclass
class Job:
    engine: EngineAlone
    name: str
    gpus_a_member: int
    request: Json
    members: list[Json] = field(default_factory=list)  # bound
    _numbers: "count[int]" = field(default_factory=count)

    @property
    def node_names(self) -> list[str]:
        return [member["spec"]["nodeName"] for member in self.members]

    def start(self, size: int) -> float:
        """Returns the CPU that it took, in milliseconds, as `replace` does."""
        return self._add(size, pod_group(self.name, size, networkTopology=self.request))

    def replace(self, index: int, *causes: Json) -> float:
        """A member's deletion, its causes and its replacement come in one batch."""
        return self._add(1, *causes, deleted(self.members.pop(index)))

    def end(self) -> None:
        self.engine.step(map(deleted, [*self.members, pod_group(self.name, 0)]))

    def _add(self, size: int, *others: Json) -> float:
        labels, gpus = {POD_GROUP: self.name}, {GPU: str(self.gpus_a_member)}
        pods = [
            pod(f"{self.name}-{next(self._numbers)}", "8", "32Gi", labels=labels, resources=gpus) for _ in range(size)
        ]
        outcome = self.engine.place(pods, *others)
        self.members += self.engine.bind(pods, outcome)
        return outcome.cpu_ms
