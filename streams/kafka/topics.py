"""The names of topics, and which record belongs on which."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

DEFAULT_PREFIX = "moorline."
DEFAULT_CLUSTER = "default"
CLUSTER_HEADER = "cluster"
MAX_CLUSTER_BYTES = 253

# Each input topic, and the kind that a tombstone on it deletes. With None, the key must name the kind.
# Pods come last, so that a backlog is taken in an order that spares them a first, needless refusal.
INPUTS: dict[str, str | None] = {
    "resources": None,
    "nodes": "Node",
    "node-metrics": "NodeMetric",
    "hyper-nodes": "HyperNode",
    "quotas": "ElasticQuota",
    "pod-groups": "PodGroup",
    "bind-results": None,
    "pods": "Pod",
}
OUTPUT_OF_KIND = {
    "Decision": "decisions",
    "Eviction": "decisions",
    "MetricCleanup": "metric-cleanup",
    "QuotaStatus": "quota-status",
    "GangStatus": "gang-status",
    "DeadLetter": "dead-letters",
    "Verdict": "shadow",
    "EvictionPlan": "shadow",
}
OUTPUTS = tuple(dict.fromkeys(OUTPUT_OF_KIND.values()))
# The topics out that are compacted, so that they always have the newest record of each key.
STATUS_KIND_OF_OUTPUT = {OUTPUT_OF_KIND[kind]: kind for kind in ("QuotaStatus", "GangStatus")}
CHECKPOINTS = "checkpoints"
TABLES = ("objects", "load-cache", "progress")


@dataclass(frozen=True)
class Topics:
    """Full names under one prefix. Installations with different prefixes share nothing."""

    prefix: str = DEFAULT_PREFIX

    def named(self, name: str) -> str:
        return self.prefix + name

    @property
    def group(self) -> str:
        """The workers' consumer group, which is also the Faust app's id."""
        return self.named("scheduler")

    @property
    def journal(self) -> str:
        return self.named("journal")

    @property
    def checkpoints(self) -> str:
        return self.named(CHECKPOINTS)

    @property
    def inputs(self) -> list[str]:
        return [self.named(name) for name in INPUTS]

    @property
    def outputs(self) -> list[str]:
        return [self.named(name) for name in OUTPUTS]

    def changelog(self, table: str) -> str:
        return f"{self.group}-{table}-changelog"

    def transactional_id(self, partition: int) -> str:
        """One for each journal partition, not each process: that is how a new owner fences the old."""
        return f"{self.group}-journal-{partition}"


def partition_of_cluster(cluster: str, partitions: int) -> int:
    return zlib.crc32(cluster.encode()) % partitions


def cluster_in_headers(headers: Sequence[tuple[str, bytes | None]]) -> bytes | None:
    """Headers may repeat; the last one wins."""
    for name, value in reversed(headers):
        if name == CLUSTER_HEADER:
            return value
    return None
