"""The records that the binder acts on. A later worker may give a reason that is new, and still expects an answer."""

from streams.model import records


class Decision(records.Decision, kw_only=True):
    wait_reason: str | None = None  # type: ignore[assignment]


class Eviction(records.Eviction, kw_only=True):
    reason: str  # type: ignore[assignment]
