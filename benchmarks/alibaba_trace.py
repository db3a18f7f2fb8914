"""Alibaba's GPU cluster trace of 2023 ("openb"), as Kubernetes objects, and an audit of placements on it."""

import csv
import gzip
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import click

from streams.demo.device_manifests import gpu_device, gpu_totals
from streams.demo.manifests import Json, node, pod
from streams.model.base.gpu_names import GPU as GPU_SHARE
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
    shares_gpus: bool = False

    def manifests(self) -> list[Json]:
        return [self.manifest(), gpu_device(self.name, self.gpus)] if self.shares_gpus else [self.manifest()]

    def manifest(self) -> Json:
        labels = {_GPU_MODEL: self.model} if self.model else {}
        resources = {"pods": str(_PODS_PER_NODE)} | ({GPU: str(self.gpus)} if self.gpus else {})
        resources |= gpu_totals(self.gpus) if self.shares_gpus else {}
        return node(self.name, f"{self.cpu_milli}m", f"{self.memory_mib}Mi", labels=labels, resources=resources)


@dataclass(frozen=True)
class TracePod:
    name: str
    cpu_milli: int
    memory_mib: int
    gpus: int
    models: tuple[str, ...] = ()  # none means any
    created_seconds: int = 0
    percent_of_each: int | None = None  # None asks for whole GPUs by their vendor's name

    @property
    def milli_gpus(self) -> int:
        return self.gpus * 10 * (100 if self.percent_of_each is None else self.percent_of_each)

    def manifest(self) -> Json:
        spec: Json = {}
        if self.models:
            term = {"matchExpressions": [{"key": _GPU_MODEL, "operator": "In", "values": list(self.models)}]}
            required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
            spec["affinity"] = {"nodeAffinity": required}
        gpus = {GPU: str(self.gpus)} if self.percent_of_each is None else {GPU_SHARE: str(self.milli_gpus // 10)}
        return pod(
            self.name,
            f"{self.cpu_milli}m",
            f"{self.memory_mib}Mi",
            resources=gpus if self.gpus else None,
            metadata={"creationTimestamp": format_time(self.created_seconds * SECOND_US)},
            **spec,
        )


def read_nodes(folder: Path, *, with_shares: bool = False) -> list[TraceNode]:
    def convert(row: dict[str, str]) -> TraceNode:
        amounts = int(row["cpu_milli"]), int(row["memory_mib"]), int(row["gpu"])
        return TraceNode(row["sn"], *amounts, row["model"], with_shares)

    return _read(folder / "openb_node_list_all_node.csv", convert)


def read_pods(folder: Path, pod_list: str, *, with_shares: bool = False) -> list[TracePod]:
    """Without shares, a part of a GPU is rounded up to a whole one."""

    def convert(row: dict[str, str]) -> TracePod:
        models = tuple(filter(None, row.get("gpu_spec", "").split("|")))
        amounts = int(row["cpu_milli"]), int(row["memory_mib"]), int(row["num_gpu"])
        percent = -(-int(row["gpu_milli"]) // 10) if with_shares else None
        return TracePod(row["name"], *amounts, models, int(row.get("creation_time", 0)), percent)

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


def audit_shares(nodes: Iterable[TraceNode], decisions: Mapping[TracePod, Json]) -> list[str]:
    """The same for single GPUs. It takes only their minors from the Decisions."""
    faults, gpu_counts = [], {host.name: host.gpus for host in nodes}
    booked: Counter[tuple[str, int]] = Counter()
    for tenant, decision in decisions.items():
        if tenant.percent_of_each is not None:
            minors = {each["minor"] for each in decision.get("devices", ())} & set(range(gpu_counts[decision["node"]]))
            faults += [f"{tenant.name} got {len(minors)} of {tenant.gpus} GPUs"] * (len(minors) != tenant.gpus)
            booked.update({(decision["node"], minor): tenant.percent_of_each for minor in minors})
    return faults + [f"GPU {minor} of {name} is overbooked: {it}%" for (name, minor), it in booked.items() if it > 100]


def _audit_node(host: TraceNode, tenants: list[TracePod]) -> list[str]:
    booked_and_room = {
        "millicores": (sum(tenant.cpu_milli for tenant in tenants), host.cpu_milli),
        "MiB": (sum(tenant.memory_mib for tenant in tenants), host.memory_mib),
        "GPUs": (-(-sum(tenant.milli_gpus for tenant in tenants) // 1000), host.gpus),
        "pods": (len(tenants), _PODS_PER_NODE),
    }
    faults = [
        f"{host.name} is overbooked: {booked} of {room} {unit}"
        for unit, (booked, room) in booked_and_room.items()
        if booked > room
    ]
    misplaced = [tenant for tenant in tenants if tenant.models and host.model not in tenant.models]
    return faults + [f"{tenant.name} cannot use the GPU model of {host.name}" for tenant in misplaced]
