"""Some devices of one driver, by column, so that a selector can take just what it reads."""

from collections.abc import Sequence

from msgspec import Struct

from streams.model.kinds.dra.objects import Attribute, SliceDevice

Field = tuple[str, str]  # `attributes` or `capacity`, and a name with its domain
Column = tuple[Attribute | int | None, ...]  # a capacity is in nanos


class DeviceTable:
    def __init__(self, driver: str, devices: Sequence[SliceDevice]) -> None:
        self.driver, self.devices = driver, devices
        attributes = sorted(set[str]().union(*[device.attributes for device in devices]))
        capacities = sorted(set[str]().union(*[device.capacity_nanos for device in devices]))
        self.names = (*[("attributes", name) for name in attributes], *[("capacity", name) for name in capacities])
        self._columns: dict[Field, Column] = {}

    def column(self, field: Field) -> Column:
        if field not in self._columns:
            kind, name = field
            cells = [(it.attributes if kind == "attributes" else it.capacity_nanos).get(name) for it in self.devices]
            self._columns[field] = tuple(cells)
        return self._columns[field]


class Reading(Struct, frozen=True, cache_hash=True, gc=False):
    """What one selector sees of a table."""

    driver: str
    device_count: int
    names: tuple[Field, ...]
    columns: tuple[Column, ...]  # by name

    def rows(self) -> list[Column]:
        """By device."""
        return [tuple([column[row] for column in self.columns]) for row in range(self.device_count)]
