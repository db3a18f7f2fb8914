"""Kubernetes' AllocationResult: the devices of a ResourceClaim, as its status and a Decision both spell them."""

from typing import Annotated, Literal

from msgspec import Meta, Raw

from streams.model.base import limits
from streams.model.base.meta import Int64, NonEmpty, Text, Wire
from streams.model.base.selectors.wire import NodeSelector


class DeviceToleration(Wire, frozen=True):
    key: Text = ""
    operator: Text = ""
    value: Text = ""
    effect: Text = ""
    toleration_seconds: Int64 | None = None


DeviceTolerations = Annotated[tuple[DeviceToleration, ...], Meta(max_length=limits.MOST_TOLERATIONS)]


class DeviceResult(Wire, frozen=True):
    request: Text
    driver: NonEmpty
    pool: NonEmpty
    device: NonEmpty
    admin_access: bool = False
    tolerations: DeviceTolerations = ()


class OpaqueConfig(Wire, frozen=True):
    driver: NonEmpty
    parameters: Raw  # any JSON, which only the driver reads


class AllocatedConfig(Wire, frozen=True, kw_only=True):
    source: Literal["FromClass", "FromClaim"]
    requests: tuple[str, ...] = ()
    opaque: OpaqueConfig


class AllocatedDevices(Wire, frozen=True):
    results: tuple[DeviceResult, ...] = ()
    config: tuple[AllocatedConfig, ...] = ()


class AllocationResult(Wire, frozen=True):
    devices: AllocatedDevices
    node_selector: NodeSelector | None = None
