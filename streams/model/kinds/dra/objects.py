"""Devices, their classes, and claims to them."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from msgspec import Struct

from streams.model.base.device_allocation import DeviceResult, DeviceToleration, OpaqueConfig
from streams.model.base.objects import Object
from streams.model.base.selectors.objects import NodeSelector

DeviceId = tuple[str, str, str]  # driver, pool and name
CounterId = tuple[str, str]  # the names of its set and of itself


class DeviceClass(Object, frozen=True, kw_only=True):
    kind = "DeviceClass"

    selectors: tuple[str, ...]  # CEL expressions
    config: tuple[OpaqueConfig, ...]


class Attribute(NamedTuple):
    type: Literal["int", "bool", "string", "version"]
    value: int | bool | str


class Taint(NamedTuple):
    key: str
    value: str
    effect: str


class Reach(NamedTuple):
    """The nodes that can use a device. At most one field is set."""

    node_name: str = ""
    node_selector: NodeSelector | None = None
    all_nodes: bool = False


class SliceDevice(Struct, frozen=True, gc=False):
    id: DeviceId
    reach: Reach
    attributes: Mapping[str, Attribute]  # by `domain/name`
    capacity_nanos: Mapping[str, int]  # likewise
    consumes_nanos: tuple[tuple[CounterId, int], ...]
    taints: tuple[Taint, ...]  # those that keep requests off
    is_supported: bool  # it needs no feature that Moorline lacks


class ResourceSlice(Object, frozen=True, kw_only=True):
    kind = "ResourceSlice"

    driver: str
    pool: str
    generation: int
    slice_count: int  # of its pool, in that generation
    reach: Reach  # empty if each device has its own
    devices: tuple[SliceDevice, ...]
    counter_nanos: Mapping[str, Mapping[str, int]]  # by set, and then by name


class Alternative(Struct, frozen=True, cache_hash=True):
    """One way to meet a request. A request with `exactly` has only one."""

    name: str  # `request`, or `request/alternative`
    class_name: str
    selectors: tuple[str, ...]
    count: int | None  # None for all the devices that it selects
    admin_access: bool
    tolerations: tuple[DeviceToleration, ...]
    matched: tuple[tuple[int, str], ...]  # the index and attribute of each of the claim's constraints that binds it


Request = tuple[Alternative, ...]


class ClaimConfig(NamedTuple):
    requests: tuple[str, ...]
    opaque: OpaqueConfig


class ClaimAllocation(NamedTuple):
    results: tuple[DeviceResult, ...]
    in_use: frozenset[DeviceId]  # all but those with admin access
    exclusive: frozenset[DeviceId]  # of those, the ones that no other claim may have a share of
    node_selector: NodeSelector | None
    unread_field: str = ""


class Consumer(NamedTuple):
    pod_name: str  # empty if it is no pod
    uid: str


class ResourceClaim(Object, frozen=True, kw_only=True):
    kind = "ResourceClaim"

    requests: tuple[Request, ...]
    config: tuple[ClaimConfig, ...]
    unread_field: str  # the first in its spec that Moorline cannot honour
    allocation: ClaimAllocation | None
    reserved_for: tuple[Consumer, ...]
    terminating: bool
    controller_uid: str | None
