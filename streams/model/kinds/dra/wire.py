"""The JSON of DeviceClass, ResourceSlice and ResourceClaim."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Annotated

from msgspec import Meta, field

from streams.model.base import limits
from streams.model.base.device_allocation import DeviceResult, DeviceTolerations, OpaqueConfig
from streams.model.base.meta import Id, Int64, NonEmpty, OptionalName, Present, Quantity, StoredManifest, Text, Wire
from streams.model.base.selectors.wire import NodeSelector

_SHORT = Meta(max_length=limits.MOST_CLAIM_ENTRIES)
_LONG = Meta(max_length=limits.MOST_DEVICES)

Names = Annotated[tuple[Text, ...], _LONG]
DeviceCount = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class CelSelector(Wire, frozen=True):
    expression: str = ""


class DeviceSelector(Wire, frozen=True):
    cel: CelSelector = CelSelector()


class ClassConfig(Wire, frozen=True):
    opaque: OpaqueConfig | None = None


class ClassSpec(Wire, frozen=True):
    selectors: Annotated[tuple[DeviceSelector, ...], _SHORT] = ()
    config: Annotated[tuple[ClassConfig, ...], _SHORT] = ()


class DeviceClass(StoredManifest, frozen=True, kw_only=True):
    """Selectors and configuration that requests refer to by name."""

    spec: ClassSpec = ClassSpec()


class AttributeValue(Wire, frozen=True):
    number: Int64 | None = field(default=None, name="int")
    truth: bool | None = field(default=None, name="bool")
    string: Text | None = None
    version: Text | None = None


class Amount(Wire, frozen=True):
    value: Quantity = None


NamedAmounts = Annotated[dict[Text, Amount], Meta(max_length=limits.MOST_RESOURCE_NAMES)]


class CounterSet(Wire, frozen=True):
    name: NonEmpty
    counters: NamedAmounts = {}


class CounterConsumption(Wire, frozen=True):
    counter_set: NonEmpty
    counters: NamedAmounts = {}


class DeviceTaint(Wire, frozen=True):
    key: Text = ""
    value: Text = ""
    effect: Text = ""


class NodeSelection(Wire, frozen=True):
    node_name: OptionalName = ""
    node_selector: NodeSelector | None = None
    all_nodes: bool = False


class SliceDevice(NodeSelection, frozen=True, kw_only=True):
    name: NonEmpty
    attributes: Annotated[dict[Text, AttributeValue], Meta(max_length=limits.MOST_RESOURCE_NAMES)] = {}
    capacity: NamedAmounts = {}
    consumes_counters: Annotated[tuple[CounterConsumption, ...], _SHORT] = ()
    taints: Annotated[tuple[DeviceTaint, ...], Meta(max_length=limits.MOST_TAINTS)] = ()
    allow_multiple_allocations: bool = False
    binding_conditions: Names = ()


class Pool(Wire, frozen=True):
    name: NonEmpty
    generation: Int64 = 0
    resource_slice_count: Int64 = 0


class SliceSpec(NodeSelection, frozen=True, kw_only=True):
    driver: NonEmpty
    pool: Pool
    per_device_node_selection: bool = False
    devices: Annotated[tuple[SliceDevice, ...], _LONG] = ()
    shared_counters: Annotated[tuple[CounterSet, ...], _SHORT] = ()


class ResourceSlice(StoredManifest, frozen=True, kw_only=True):
    """Some of the devices of a driver's pool."""

    spec: SliceSpec


class RequestFields(Wire, frozen=True):
    device_class_name: Text = ""
    selectors: Annotated[tuple[DeviceSelector, ...], _SHORT] = ()
    allocation_mode: Text = ""
    count: DeviceCount = 0
    tolerations: DeviceTolerations = ()
    capacity: Present | None = None


class ExactRequest(RequestFields, frozen=True):
    admin_access: bool = False


class SubRequest(RequestFields, frozen=True, kw_only=True):
    name: NonEmpty


class DeviceRequest(Wire, frozen=True):
    name: NonEmpty
    exactly: ExactRequest | None = None
    first_available: Annotated[tuple[SubRequest, ...], _SHORT] = ()


class DeviceConstraint(Wire, frozen=True):
    requests: Names = ()
    match_attribute: Text = ""
    distinct_attribute: Text = ""


class ClaimConfig(ClassConfig, frozen=True):
    requests: Names = ()


class DeviceClaim(Wire, frozen=True):
    requests: Annotated[tuple[DeviceRequest, ...], _SHORT] = ()
    constraints: Annotated[tuple[DeviceConstraint, ...], _SHORT] = ()
    config: Annotated[tuple[ClaimConfig, ...], _SHORT] = ()


class ClaimSpec(Wire, frozen=True):
    devices: DeviceClaim = DeviceClaim()


class StatusResult(DeviceResult, frozen=True):
    share_id: Id = field(default="", name="shareID")
    binding_conditions: Names = ()


class StatusDevices(Wire, frozen=True):
    results: Annotated[tuple[StatusResult, ...], _LONG] = ()


class StatusAllocation(Wire, frozen=True):
    devices: StatusDevices = StatusDevices()
    node_selector: NodeSelector | None = None


class Consumer(Wire, frozen=True):
    resource: Text = ""
    name: Text = ""
    uid: Id = ""


class ClaimStatus(Wire, frozen=True):
    allocation: StatusAllocation | None = None
    reserved_for: Annotated[tuple[Consumer, ...], _LONG] = ()


class ResourceClaim(StoredManifest, frozen=True, kw_only=True):
    """Asks for devices, which the pods that name it then share."""

    spec: ClaimSpec = ClaimSpec()
    status: ClaimStatus = ClaimStatus()
