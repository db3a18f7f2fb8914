"""Builds Moorline's own events."""

from typing import get_args

import msgspec
from msgspec.structs import astuple

from streams.model import events
from streams.model.base.decode import DECODE_ERRORS, Decoder, syntax_fault
from streams.model.base.faults import Fault
from streams.model.base.fields import DEFAULT_NAMESPACE, read_name, read_time
from streams.model.base.times import EARLIEST_US, LATEST_US, SECOND_US
from streams.model.codec import wire
from streams.model.codec.rejection import LONGEST_PAYLOAD
from streams.model.kinds.registry import KINDS

CONTROL_TYPES: dict[str, type[wire.Control]] = {
    str(wire_type.__struct_config__.tag): wire_type for wire_type in wire.Control.__subclasses__()
}
FILES_ONLY = (
    "TICK",
    "POLICY",
    "AWAIT_POLICY",
    "CHECKPOINT",
    "REJECTED",
    "LOSS",
    "BEHIND",
    "CLOCK",
    "SET_ASIDE",
    "BRING_BACK",
)
RESULT_TYPES: dict[str, type[wire.FromBinder]] = {each.__name__: each for each in get_args(wire.FromBinder)}

_CONTROL_DECODERS = {name: Decoder(wire_type) for name, wire_type in CONTROL_TYPES.items()}
_RESULT_DECODERS = {name: Decoder(wire_type) for name, wire_type in RESULT_TYPES.items()}
_LONGEST_MESSAGE = 2000  # a binder's message is repeated in Decisions


def read_control(type_name: str, raw: bytes, timestamp_us: int | None) -> events.Event | None:
    """None for a TICK, which carries nothing but its time."""
    if CONTROL_TYPES[type_name] is wire.Checkpoint:
        return _read_checkpoint(raw)
    match control := _CONTROL_DECODERS[type_name].decode(raw):
        case wire.Sync():
            return _build_sync(control)
        case wire.Heartbeat():
            return _build_heartbeat(control, timestamp_us)
        case wire.Pause() | wire.Resume():
            return events.Switch(paused=isinstance(control, wire.Pause))
        case wire.Remove():
            return events.REMOVE
        case wire.Policy():
            return events.PolicyChange(None if control.config is None else _read_config(raw), control.shadow)
        case wire.AwaitPolicy():
            return events.AwaitPolicy()
        case wire.Loss():
            return events.Loss(control.source, control.count)
        case wire.Behind():
            return events.Behind()
        case wire.Clock():
            if (now_us := read_time(control.now, "now")) is None:
                raise Fault("now", "is required")
            return events.Clock(now_us)
        case wire.SetAside():
            return events.SetAside(control.message)
        case wire.BringBack():
            return events.BringBack()
        case wire.Rejected():
            subject = events.Subject(*astuple(control.subject)) if control.subject else None
            payload = control.payload[:LONGEST_PAYLOAD]
            return events.Rejected(control.source, control.field, control.message, payload, control.key, subject)
        case wire.Tick() if not control.time:
            raise Fault("time", "is required")
    return None


def read_result(kind: str, raw: bytes | msgspec.Raw) -> events.Event:
    return build_result(_RESULT_DECODERS[kind].decode(raw))


def build_result(result: wire.FromBinder) -> events.Event:
    if isinstance(result, wire.BinderStatus):
        return events.BinderStatus(result.scheduler_name, result.writes)
    namespace = read_name(result.pod.namespace, "pod.namespace") or DEFAULT_NAMESPACE
    name, uid, message = read_name(result.pod.name, "pod.name"), result.pod.uid, result.message[:_LONGEST_MESSAGE]
    if isinstance(result, wire.BindResult):
        return events.BindResult(namespace, name, result.bound, uid, result.decision, result.node, message)
    return events.EvictionResult(namespace, name, result.evicted, uid, result.eviction, message)


def _read_checkpoint(raw: bytes) -> events.Checkpoint:
    """Only Moorline writes these, so none of the leniency for hand-written events applies."""
    try:
        checkpoint = msgspec.json.decode(raw, type=wire.Checkpoint)
    except DECODE_ERRORS as error:
        raise Fault("", f"is not a part of a checkpoint: {error}") from None
    rows = [(table, key, bytes(value)) for table, key, value in checkpoint.rows]
    return events.Checkpoint(checkpoint.part, checkpoint.parts, rows)


def _build_sync(sync: wire.Sync) -> events.Sync:
    return events.Sync(
        phase=sync.phase,
        kind=_stored_kind(sync.kind),
        kinds=None if sync.kinds is None else tuple(dict.fromkeys(map(_stored_kind, sync.kinds))),
        list_id=sync.list_id,
    )


def _stored_kind(name: str) -> str:
    """An unknown name is kept, since the worker that applies the journal may be of a later release than this one."""
    return KINDS[name].stored_as if name in KINDS else name


def _build_heartbeat(heartbeat: wire.Heartbeat, timestamp_us: int | None) -> events.Heartbeat:
    if timestamp_us is not None and not EARLIEST_US <= timestamp_us <= LATEST_US:
        raise Fault("", f"the record's timestamp must be milliseconds since 1970, got {timestamp_us // 1000}")
    sent_us = read_time(heartbeat.sent_time, "sentTime") if timestamp_us is None else timestamp_us
    return events.Heartbeat(round(heartbeat.valid_seconds * SECOND_US), sent_us)


def _read_config(raw: bytes) -> bytes:
    """Byte for byte, since policies are compared as bytes. Only one that spans lines is written anew."""
    try:
        config = bytes(msgspec.json.decode(raw, type=dict[str, msgspec.Raw])["config"])
        return msgspec.json.encode(msgspec.json.decode(config), order="sorted") if b"\n" in config else config
    except DECODE_ERRORS as error:
        raise syntax_fault(error) from None
