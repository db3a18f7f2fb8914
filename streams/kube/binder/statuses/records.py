"""What the binder reads of a GangStatus and a QuotaStatus. Two that are equal here ask for the same status."""

from collections.abc import Collection

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from streams.model.records import StatusOwner


class GangStatus(Struct, frozen=True, rename="camel", tag_field="kind", tag=True):
    """A later worker may send a phase or a reason that is new, so both are plain text."""

    object: StatusOwner
    phase: str
    scheduler_name: str | None = None
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    reason: str | None = None
    message: str | None = None
    ran_earlier: bool = False  # not in the record: one that it replaced, perhaps unwritten, had started

    @property
    def has_started(self) -> bool:
        return self.phase in ("Running", "Completed")


class QuotaStatus(Struct, frozen=True, tag_field="kind", tag=True):
    used: dict[str, str]
    object: StatusOwner | None = None  # a built-in quota has none, and release 0.1.0 sent none


Status = GangStatus | QuotaStatus

_decode = msgspec.json.Decoder(Status).decode


def read_status(value: bytes | None, earlier: Status | None, scheduler_names: Collection[str]) -> Status | None:
    """None if the record leaves this binder nothing to write. Raises ValueError if it cannot be read."""
    status: Status | None = None if value is None else _decode(value)
    if status is None or status.object is None:
        return None
    if isinstance(status, QuotaStatus):
        return status
    if status.scheduler_name is not None and status.scheduler_name not in scheduler_names:
        return None
    if isinstance(earlier, GangStatus) and earlier.object.uid == status.object.uid:
        return replace(status, ran_earlier=earlier.ran_earlier or earlier.has_started)
    return status
