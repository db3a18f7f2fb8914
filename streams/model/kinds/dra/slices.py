"""Builds a ResourceSlice."""

from functools import lru_cache
from sys import intern

from streams.model.base.faults import Fault
from streams.model.base.fields import read_metadata
from streams.model.base.quantity import parse_nanos
from streams.model.base.selectors.read import build_node_selector
from streams.model.kinds.dra import wire
from streams.model.kinds.dra.objects import Attribute, Reach, ResourceSlice, SliceDevice, Taint

_BARRING_EFFECTS = ("NoSchedule", "NoExecute")


def build_slice(given: wire.ResourceSlice) -> ResourceSlice:
    spec = given.spec
    reach = Reach() if spec.per_device_node_selection else _read_reach(spec)
    return ResourceSlice(
        **read_metadata(given.metadata, namespaced=False),
        driver=intern(spec.driver),
        pool=intern(spec.pool.name),
        generation=spec.pool.generation,
        slice_count=spec.pool.resource_slice_count,
        reach=reach,
        devices=tuple(
            _build_device(spec, each, reach, f"spec.devices[{index}]") for index, each in enumerate(spec.devices)
        ),
        counter_nanos={
            each.name: _read_nanos(each.counters, f"spec.sharedCounters[{index}].counters")
            for index, each in enumerate(spec.shared_counters)
        },
    )


def qualify(domain: str, name: str) -> str:
    return intern(name if "/" in name else f"{domain}/{name}")


def _build_device(spec: wire.SliceSpec, given: wire.SliceDevice, reach: Reach, path: str) -> SliceDevice:
    driver = intern(spec.driver)
    attributes = {qualify(driver, name): _read_attribute(value) for name, value in given.attributes.items()}
    capacity = _read_nanos(given.capacity, f"{path}.capacity")
    return SliceDevice(
        id=(driver, intern(spec.pool.name), intern(given.name)),
        reach=_read_reach(given) if spec.per_device_node_selection else reach,
        attributes={name: value for name, value in attributes.items() if value},
        capacity_nanos={qualify(driver, name): nanos for name, nanos in capacity.items()},
        consumes_nanos=tuple(
            ((each.counter_set, name), nanos)
            for index, each in enumerate(given.consumes_counters)
            for name, nanos in _read_nanos(each.counters, f"{path}.consumesCounters[{index}].counters").items()
        ),
        taints=tuple(Taint(it.key, it.value, it.effect) for it in given.taints if it.effect in _BARRING_EFFECTS),
        is_supported=not (given.allow_multiple_allocations or given.binding_conditions),
    )


def _read_reach(given: wire.NodeSelection) -> Reach:
    if given.node_name:
        return Reach(node_name=intern(given.node_name))
    if given.node_selector:
        return Reach(node_selector=build_node_selector(given.node_selector))
    return Reach(all_nodes=given.all_nodes)


@lru_cache(maxsize=1024)  # so that like devices share their values
def _read_attribute(given: wire.AttributeValue) -> Attribute | None:
    """None for a type that a later Kubernetes has added."""
    if given.number is not None:
        return Attribute("int", given.number)
    if given.truth is not None:
        return Attribute("bool", given.truth)
    if given.string is not None:
        return Attribute("string", given.string)
    return None if given.version is None else Attribute("version", given.version)


def _read_nanos(amounts: wire.NamedAmounts, path: str) -> dict[str, int]:
    nanos = {}
    for name, amount in amounts.items():
        try:
            nanos[intern(name)] = 0 if amount.value is None else parse_nanos(amount.value)
        except ValueError as error:
            raise Fault(f"{path}.{name}.value", str(error)) from None
    return nanos
