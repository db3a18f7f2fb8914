"""Alibaba's GPU cluster trace of 2023 ("openb"), as Kubernetes objects, and an audit of placements on it."""

import csv
import gzip
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import click

from streams.demo.manifests import Json, node, pod
from streams.model.base.times import SECOND_US, format_time

GPU = "nvidia.com/gpu"

_GPU_MODEL = "nvidia.com/gpu.product"
_PODS_PER_NODE = 110

_Row = TypeVar("_Row")


@dataclass(frozen=True)
class TraceNode:
    name: str
    cpu_milli: int
    memory_mib: int
    gpus: int
    model: str

    def manifest(self) -> Json:
        labels = {_GPU_MODEL: self.model} if self.model else {}
        resources = {"pods": str(_PODS_PER_NODE)} | ({GPU: str(self.gpus)} if self.gpus else {})
        return node(self.name, f"{self.cpu_milli}m", f"{self.memory_mib}Mi", labels=labels, resources=resources)


@dataclass(frozen=True)
class TracePod:
    name: str
    cpu_milli: int
    memory_mib: int
    gpus: int  # a share of a GPU is rounded up to a whole one
    models: tuple[str, ...] = ()  # none means any
    created_seconds: int = 0

    def manifest(self) -> Json:
        spec: Json = {}
        if self.models:
            term = {"matchExpressions": [{"key": _GPU_MODEL, "operator": "In", "values": list(self.models)}]}
            required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
            spec["affinity"] = {"nodeAffinity": required}
        return pod(
            self.name,
            f"{self.cpu_milli}m",
            f"{self.memory_mib}Mi",
            resources={GPU: str(self.gpus)} if self.gpus else None,
            metadata={"creationTimestamp": format_time(self.created_seconds * SECOND_US)},
            **spec,
        )


def read_nodes(folder: Path) -> list[TraceNode]:
    def convert(row: dict[str, str]) -> TraceNode:
        return TraceNode(row["sn"], int(row["cpu_milli"]), int(row["memory_mib"]), int(row["gpu"]), row["model"])

    return _read(folder / "openb_node_list_all_node.csv", convert)


def read_pods(folder: Path, pod_list: str) -> list[TracePod]:
    def convert(row: dict[str, str]) -> TracePod:
        models = tuple(filter(None, row.get("gpu_spec", "").split("|")))
        amounts = int(row["cpu_milli"]), int(row["memory_mib"]), int(row["num_gpu"])
        return TracePod(row["name"], *amounts, models, int(row.get("creation_time", 0)))

    return _read(folder / f"openb_pod_list_{pod_list}.csv", convert)


def _read(plain: Path, convert: Callable[[dict[str, str]], _Row]) -> list[_Row]:
    path = plain if plain.exists() else plain.with_suffix(".csv.gz")
    try:
        with path.open() if path == plain else gzip.open(path, "rt") as text:
            rows = [convert(row) for row in csv.DictReader(text, restval="")]
    except FileNotFoundError:
        raise click.ClickException(f"{plain.parent} has neither {plain.name} nor {path.name}") from None
    except KeyError as error:
        raise click.ClickException(f"{path} has no column {error}") from error
    except (OSError, EOFError, ValueError) as error:
        raise click.ClickException(f"cannot read {path}: {error}") from error
    if not rows:
        raise click.ClickException(f"{path} has no rows")
    return rows


def audit(nodes: Iterable[TraceNode], placed: list[tuple[TracePod, str]]) -> list[str]:
    """Every fault in these placements. It adds up the trace's own numbers, and shares no code with the scheduler."""
    times_placed = Counter(tenant.name for tenant, _ in placed)
    faults = [f"{name} was placed {times} times" for name, times in times_placed.items() if times > 1]
    tenants: defaultdict[str, list[TracePod]] = defaultdict(list)
    for tenant, node_name in placed:
        tenants[node_name].append(tenant)
    for host in nodes:
        faults += _audit_node(host, tenants.pop(host.name, []))
    return faults + [f"{name} is not a node" for name in tenants]


def _audit_node(host: TraceNode, tenants: list[TracePod]) -> list[str]:
    booked_and_room = {
        "millicores": (sum(tenant.cpu_milli for tenant in tenants), host.cpu_milli),
        "MiB": (sum(tenant.memory_mib for tenant in tenants), host.memory_mib),
        "GPUs": (sum(tenant.gpus for tenant in tenants), host.gpus),
        "pods": (len(tenants), _PODS_PER_NODE),
    }
    faults = [
        f"{host.name} is overbooked: {booked} of {room} {unit}"
        for unit, (booked, room) in booked_and_room.items()
        if booked > room
    ]
    misplaced = [tenant for tenant in tenants if tenant.models and host.model not in tenant.models]
    return faults + [f"{tenant.name} cannot use the GPU model of {host.name}" for tenant in misplaced]
