"""The kinds of dynamic resource allocation, and how a DeviceClass is built."""

from functools import partial

from msgspec.structs import replace

from streams.model.base.fields import read_metadata
from streams.model.kinds.dra import wire
from streams.model.kinds.dra.claims import build_claim, slim_claim
from streams.model.kinds.dra.config import compact
from streams.model.kinds.dra.objects import DeviceClass
from streams.model.kinds.dra.slices import build_slice
from streams.model.kinds.kind import Kind


def slim_class(given: wire.DeviceClass) -> wire.DeviceClass:
    return replace(given, spec=replace(given.spec, config=compact(given.spec.config, "spec.config")))


def build_class(given: wire.DeviceClass) -> DeviceClass:
    return DeviceClass(
        **read_metadata(given.metadata, namespaced=False),
        selectors=tuple(selector.cel.expression for selector in given.spec.selectors),
        config=tuple(entry.opaque for entry in compact(given.spec.config, "spec.config") if entry.opaque),
    )


# Earlier versions have the same fields in other places, so a device of theirs would seem to have no attributes.
_kind = partial(Kind, api_versions=("resource.k8s.io/v1",), skips_other_versions=True)

DEVICE_CLASS = _kind(wire.DeviceClass, build=build_class, plural="deviceclasses", slim=slim_class)
RESOURCE_SLICE = _kind(wire.ResourceSlice, build=build_slice, plural="resourceslices")
RESOURCE_CLAIM = _kind(wire.ResourceClaim, build=build_claim, plural="resourceclaims", namespaced=True, slim=slim_claim)
