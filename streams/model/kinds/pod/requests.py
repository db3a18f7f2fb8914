"""What a pod asks for: its containers, sidecars, a resize in progress, pod-level resources and overhead, added up."""

from typing import NamedTuple

from msgspec import Struct

from streams.model.base.faults import check_count
from streams.model.base.fields import read_amounts
from streams.model.base.limits import MOST_RESOURCE_NAMES
from streams.model.base.meta import Quantities
from streams.model.base.objects import Amounts
from streams.model.kinds.pod import wire

Sums = dict[str, int]

_PADDING = {"cpu": 100, "memory": 200 * 2**20}


class Resize(NamedTuple):
    """What a pod's status says that it and its containers hold."""

    containers: tuple[wire.ContainerStatus, ...]
    init_containers: tuple[wire.ContainerStatus, ...]
    pod_level: wire.GrantedResources | None
    pod_level_allocated: Quantities
    infeasible: bool


class Demand(Struct, gc=False):
    """As the fields of Shape with these names."""

    requests: Amounts
    padded_requests: Amounts
    scored_requests: Amounts
    spec_requests: Amounts
    spec_limits: Amounts
    best_effort: bool


def lasting_containers(spec: wire.PodSpec) -> tuple[wire.Container, ...]:
    """Containers and sidecars."""
    return (
        spec.containers + tuple(filter(_is_sidecar, spec.init_containers)) if spec.init_containers else spec.containers
    )


def read_demand(spec: wire.PodSpec, resize: Resize | None) -> Demand:
    if len(spec.containers) == 1 and not (spec.init_containers or spec.resources or spec.overhead or resize):
        return _read_sole_container(spec.containers[0].resources)
    asked, limits = _read_containers(spec)
    held = _apply_resize(spec, asked, resize) if resize else asked
    overhead = read_amounts(spec.overhead, "spec.overhead") if spec.overhead else {}
    _check_names(overhead, *asked, *held)
    asked_total, limit_total = _combine(spec, asked), _combine(spec, limits)
    held_total = _combine(spec, held) if resize else asked_total
    pod_asked, pod_limits = _read_pod_level(spec.resources, asked_total) if spec.resources else ({}, {})
    pod_requests = _apply_pod_level_resize(pod_asked, resize) if resize else pod_asked

    requests = _finish(held_total | pod_requests, overhead)
    scored_total = _combine(spec, [_PADDING | amounts for amounts in held])
    scored = padded = requests if scored_total == held_total and not pod_requests else _finish(scored_total, overhead)
    if pod_requests or pod_limits:
        named = held_total | pod_requests | overhead
        padding = {resource: amount for resource, amount in _PADDING.items() if resource not in named}
        padded = _finish(_combine(spec, [padding | amounts for amounts in held]) | pod_requests, overhead)

    limited = limit_total | pod_limits
    return Demand(
        requests,
        padded,
        scored,
        _finish(asked_total | pod_asked, overhead) if resize else requests,
        _finish(limited, {resource: amount for resource, amount in overhead.items() if limited.get(resource)}),
        not any(map(_has_cpu_or_memory, (asked_total, limit_total, pod_asked, pod_limits))),
    )


def _read_sole_container(resources: wire.Resources) -> Demand:
    """A shortcut for the commonest pod, in which there is nothing to add up."""
    limits = read_amounts(resources.limits, "spec.containers[0].resources.limits") if resources.limits else {}
    asked = limits | read_amounts(resources.requests, "spec.containers[0].resources.requests")
    if limits:
        _check_names(asked)
    requests = _finish(asked, {})
    padded = requests if "cpu" in asked and "memory" in asked else _finish(_PADDING | asked, {})
    best_effort = not (_has_cpu_or_memory(asked) or _has_cpu_or_memory(limits))
    return Demand(requests, padded, padded, requests, limits and _finish(limits, {}), best_effort)


def _check_names(*each: Sums) -> None:
    check_count(len(set[str]().union(*each)), MOST_RESOURCE_NAMES, "resource names", "spec.containers")


def _read_containers(spec: wire.PodSpec) -> tuple[list[Sums], list[Sums]]:
    """The requests and the limits of each container, and then of each init container."""
    asked, limits = [], []
    for field, containers in (("containers", spec.containers), ("initContainers", spec.init_containers)):
        for index, container in enumerate(containers):
            resources, path = container.resources, f"spec.{field}[{index}].resources"
            limit = read_amounts(resources.limits, path + ".limits") if resources.limits else {}
            limits.append(limit)
            asked.append(limit | read_amounts(resources.requests, path + ".requests"))
    return asked, limits


def _apply_resize(spec: wire.PodSpec, asked: list[Sums], resize: Resize) -> list[Sums]:
    granted = _read_granted(resize.containers, "status.containerStatuses")
    granted |= _read_granted(resize.init_containers, "status.initContainerStatuses")
    held = list(asked)
    for index, container in enumerate(spec.containers + spec.init_containers):
        if container.name in granted and (index < len(spec.containers) or _is_sidecar(container)):
            held[index] = _larger({} if resize.infeasible else asked[index], granted[container.name])
    return held


def _apply_pod_level_resize(asked: Sums, resize: Resize) -> Sums:
    """The status lists the containers' sums too, so only the resources that are asked for at pod level count."""
    if resize.pod_level is None:
        return asked
    granted = _larger(
        read_amounts(resize.pod_level.requests, "status.resources.requests"),
        read_amounts(resize.pod_level_allocated, "status.allocatedResources"),
    )
    return {name: max(0 if resize.infeasible else amount, granted.get(name, 0)) for name, amount in asked.items()}


def _read_granted(statuses: tuple[wire.ContainerStatus, ...], path: str) -> dict[str, Sums]:
    granted = {}
    for index, status in enumerate(statuses):
        # Read even where it is not used: what is stored unread could be nested too deeply to read back.
        allocated = read_amounts(status.allocated_resources, f"{path}[{index}].allocatedResources")
        if status.resources is not None:
            requests = read_amounts(status.resources.requests, f"{path}[{index}].resources.requests")
            granted[status.name] = _larger(requests, allocated)
    return granted


def _combine(spec: wire.PodSpec, each: list[Sums]) -> Sums:
    """The most that the pod needs at one time: while an init container runs, or once all its containers do."""
    if len(each) == 1:
        return each[0]
    running: Sums = {}
    peak: Sums = {}
    for container, amounts in zip(spec.init_containers, each[len(spec.containers) :], strict=True):
        if _is_sidecar(container):
            running = _add(running, amounts)
        else:
            peak = _larger(peak, _add(running, amounts))
    for amounts in each[: len(spec.containers)]:
        running = _add(running, amounts)
    return _larger(running, peak)


def _read_pod_level(resources: wire.Resources, asked: Sums) -> tuple[Sums, Sums]:
    """The requests and the limits that replace the containers' sums."""
    requests = _only_pod_level(read_amounts(resources.requests, "spec.resources.requests"))
    limits = _only_pod_level(read_amounts(resources.limits, "spec.resources.limits"))
    defaults = {name: limit for name, limit in limits.items() if not (name in ("cpu", "memory") and name in asked)}
    return defaults | requests, limits


def _only_pod_level(amounts: Sums) -> Sums:
    return {name: amounts[name] for name in amounts if name in ("cpu", "memory") or name.startswith("hugepages-")}


def _finish(amounts: Sums, overhead: Sums) -> Sums:
    """In name order, so that equal shapes are equal whichever pod came first."""
    if overhead:
        amounts = _add(amounts, overhead)
    return {resource: amounts[resource] for resource in sorted(amounts) if amounts[resource]}


def _is_sidecar(init_container: wire.Container) -> bool:
    return init_container.restart_policy == "Always"


def _has_cpu_or_memory(amounts: Sums) -> bool:
    return bool(amounts.get("cpu") or amounts.get("memory"))


def _add(left: Sums, right: Sums) -> Sums:
    return left | {resource: left.get(resource, 0) + amount for resource, amount in right.items()}


def _larger(left: Sums, right: Sums) -> Sums:
    return left | {resource: max(left.get(resource, 0), amount) for resource, amount in right.items()}
