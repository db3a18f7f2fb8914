"""The JSON of Koordinator's Device."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Annotated

from msgspec import Meta

from streams.model.base import limits
from streams.model.base.meta import Int32, Quantities, StoredManifest, Text, Wire


class DeviceInfo(Wire, frozen=True):
    type: Text = ""
    minor: Int32 | None = None
    id: Text = ""
    health: bool = False
    resources: Quantities = {}


class DeviceSpec(Wire, frozen=True):
    devices: Annotated[tuple[DeviceInfo, ...], Meta(max_length=limits.MOST_DEVICES)] = ()


class Device(StoredManifest, frozen=True, kw_only=True):
    """The GPUs of the node of the same name."""

    spec: DeviceSpec = DeviceSpec()
