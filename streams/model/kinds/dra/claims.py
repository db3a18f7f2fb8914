"""Slims and builds a ResourceClaim."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from streams.model.base.device_allocation import DeviceResult
from streams.model.base.faults import Fault
from streams.model.base.fields import find_controller, read_metadata
from streams.model.base.selectors.read import build_node_selector
from streams.model.kinds.dra import wire
from streams.model.kinds.dra.config import compact
from streams.model.kinds.dra.objects import Alternative, ClaimAllocation, ClaimConfig, Consumer, Request, ResourceClaim

Requests = tuple[wire.DeviceRequest, ...]
Constraints = tuple[wire.DeviceConstraint, ...]


def slim_claim(given: wire.ResourceClaim) -> wire.ResourceClaim:
    devices = given.spec.devices
    if not devices.config:
        return given
    return replace(given, spec=wire.ClaimSpec(replace(devices, config=_readable(devices.config))))


def _readable(config: tuple[wire.ClaimConfig, ...]) -> tuple[wire.ClaimConfig, ...]:
    """Else one entry of no known form. As a dead letter, the claim would leave the devices that it has unknown."""
    try:
        return compact(config, "spec.devices.config")
    except Fault:
        return (wire.ClaimConfig(),)


def build_claim(given: wire.ResourceClaim) -> ResourceClaim:
    devices, status, controller = given.spec.devices, given.status, find_controller(given.metadata)
    requests, unread_field = _read_requests(devices.requests, devices.constraints)
    config = _readable(devices.config)
    if any(entry.opaque is None for entry in config):
        unread_field = unread_field or "a config that is not opaque, or is nested too deeply"
    return ResourceClaim(
        **read_metadata(given.metadata, namespaced=True),
        requests=requests,
        config=tuple(ClaimConfig(it.requests, it.opaque) for it in config if it.opaque),
        unread_field=unread_field,
        allocation=_read_allocation(status.allocation) if status.allocation else None,
        reserved_for=tuple(Consumer(it.name if it.resource == "pods" else "", it.uid) for it in status.reserved_for),
        terminating=bool(given.metadata.deletion_timestamp),
        controller_uid=controller.uid if controller else None,
    )


@lru_cache(maxsize=64)  # the claims of one template then share their requests
def _read_requests(requests: Requests, constraints: Constraints) -> tuple[tuple[Request, ...], str]:
    built = tuple(_build_request(request, constraints) for request in requests)
    return built, next(_find_unread_fields(requests, constraints), "")


def _build_request(request: wire.DeviceRequest, constraints: Constraints) -> Request:
    return tuple(
        Alternative(
            name=name,
            class_name=fields.device_class_name,
            selectors=tuple(selector.cel.expression for selector in fields.selectors),
            count=None if fields.allocation_mode == "All" else fields.count or 1,
            admin_access=isinstance(fields, wire.ExactRequest) and fields.admin_access,
            tolerations=fields.tolerations,
            matched=tuple(
                (index, each.match_attribute)
                for index, each in enumerate(constraints)
                if not each.requests or request.name in each.requests or name in each.requests
            ),
        )
        for name, fields in _alternatives_of(request)
    )


def _alternatives_of(request: wire.DeviceRequest) -> list[tuple[str, wire.RequestFields]]:
    if request.exactly:
        return [(request.name, request.exactly)]
    return [(f"{request.name}/{each.name}", each) for each in request.first_available]


def _find_unread_fields(requests: Requests, constraints: Constraints) -> Iterator[str]:
    for request in requests:
        if bool(request.exactly) == bool(request.first_available):
            yield "a request without just one of exactly and firstAvailable"
        for _, fields in _alternatives_of(request):
            if fields.capacity:
                yield "capacity"
            if fields.allocation_mode not in ("", "ExactCount", "All"):
                yield f"allocationMode {fields.allocation_mode}"
    for constraint in constraints:
        if constraint.distinct_attribute:
            yield "distinctAttribute"
        if not constraint.match_attribute:
            yield "a constraint without matchAttribute"


def _read_allocation(given: wire.StatusAllocation) -> ClaimAllocation:
    results = given.devices.results
    held = [each for each in results if not each.admin_access]
    return ClaimAllocation(
        results=tuple(DeviceResult(it.request, it.driver, it.pool, it.device, it.admin_access) for it in results),
        in_use=frozenset((it.driver, it.pool, it.device) for it in held),
        exclusive=frozenset((it.driver, it.pool, it.device) for it in held if not it.share_id),
        node_selector=build_node_selector(given.node_selector) if given.node_selector else None,
        unread_field="bindingConditions" if any(each.binding_conditions for each in results) else "",
    )
