"""Events as JSON, for the journal and for an export, and the quick way back from what Moorline wrote itself."""

from collections.abc import Callable
from functools import reduce
from operator import or_

import msgspec
from msgspec.structs import astuple

from streams.model import events
from streams.model.base.decode import DECODE_ERRORS, syntax_fault
from streams.model.base.faults import Fault
from streams.model.base.meta import ObjectId
from streams.model.base.objects import Object
from streams.model.base.times import SECOND_US, format_time
from streams.model.codec import wire
from streams.model.codec.reading import read_event
from streams.model.kinds.registry import KINDS
from streams.model.records import API_VERSION, Source

_UPSERT_START = b'{"type":"MODIFIED","object":'
_JOURNAL = Source(file="journal")
_NOT_ONE_EVENT = events.Rejected(_JOURNAL, "", "must hold exactly one event", "")

_encode = msgspec.json.Encoder().encode


def _make_slim_reader() -> Callable[[bytes], Object]:
    """Reads the slim JSON of any kind in the registry in one pass, or raises a Fault."""
    builders = {kind.wire_type: kind.build for kind in KINDS.values()}
    decode = msgspec.json.Decoder(reduce(or_, builders), float_hook=str).decode

    def read(source: bytes) -> Object:
        try:
            manifest = decode(source)
        except DECODE_ERRORS as error:
            raise syntax_fault(error) from None
        return builders[type(manifest)](manifest)

    return read


_read_slim = _make_slim_reader()  # once, since every row and every event of the journal passes here


def write_event(event: events.Event, *, cluster: str | None = None, time_us: int | None = None) -> bytes:
    """One line of JSON, which `read_event` turns back into an equal event."""
    if cluster is not None or time_us is not None:
        return _stamp(_describe(event), cluster, time_us)
    if type(event) is events.Upsert:
        return b"".join((_UPSERT_START, event.source, b"}"))
    return _encode(_describe(event))


def write_tick(cluster: str, time_us: int, *, last: bool = False) -> bytes:
    return _stamp({"type": "TICK", "last": True} if last else {"type": "TICK"}, cluster, time_us)


def read_object(kind: str, source: bytes) -> Object:
    """Reads the slim JSON of an Upsert. Raises a Fault for anything else."""
    stored = _read_slim(source)
    if stored.kind != kind:
        raise Fault("kind", f"must be {kind}, got {stored.kind}")
    return stored


def read_written(raw: bytes | msgspec.Raw) -> events.Event:
    """Reads what `write_event` wrote. Anything else is a Rejected."""
    return read_if_known(raw) or _NOT_ONE_EVENT


def read_if_known(raw: bytes | msgspec.Raw) -> events.Event | None:
    """Like `read_written`, but None for an object of a kind that only a later release knows."""
    line = bytes(raw)
    if line.startswith(_UPSERT_START):
        source = line[len(_UPSERT_START) : -1]
        try:
            return events.Upsert(_read_slim(source), source)
        except Fault:
            pass  # it carries a cluster or time, or the full reader will say what is wrong
    parsed = read_event(line, _JOURNAL)
    if parsed.skipped and not parsed.events:
        return None
    return parsed.events[0] if len(parsed.events) == 1 else _NOT_ONE_EVENT


def _stamp(fields: dict[str, object], cluster: str | None, time_us: int | None) -> bytes:
    stamps = {"cluster": cluster, "time": None if time_us is None else format_time(time_us)}
    return _encode({"type": fields["type"]} | {name: stamp for name, stamp in stamps.items() if stamp} | fields)


def _describe(event: events.Event) -> dict[str, object]:
    match event:
        case events.Upsert():
            return {"type": "MODIFIED", "object": msgspec.Raw(event.source)}
        case events.Delete() if event != events.REMOVE:
            version = "" if event.resource_version is None else str(event.resource_version)
            metadata = ObjectId(event.name, event.namespace, event.uid, version)
            deleted = {"kind": event.kind, "apiVersion": KINDS[event.kind].api_versions[0], "metadata": metadata}
            return {"type": "DELETED", "object": deleted}
        case events.BindResult() | events.EvictionResult():
            return {"type": "ADDED", "object": _describe_result(event)}
        case events.BinderStatus():
            status = wire.BinderStatus(API_VERSION, writes=event.writes, scheduler_name=event.scheduler_name)
            return {"type": "ADDED", "object": status}
        case events.PolicyChange():
            config = None if event.config is None else msgspec.Raw(event.config)
            return {"type": "POLICY", "config": config, "shadow": event.shadow}
        case events.Checkpoint():
            rows = [(table, key, msgspec.Raw(value)) for table, key, value in event.rows]
            return {"type": "CHECKPOINT", "part": event.part, "parts": event.parts, "rows": rows}
    fields: dict[str, object] = msgspec.to_builtins(_describe_control(event))
    return fields


def _describe_result(event: events.BindResult | events.EvictionResult) -> wire.BindResult | wire.EvictionResult:
    pod = wire.PodId(event.name, event.namespace, event.uid)
    if isinstance(event, events.BindResult):
        return wire.BindResult(
            API_VERSION, pod=pod, bound=event.bound, decision=event.decision, node=event.node, message=event.message
        )
    return wire.EvictionResult(
        API_VERSION, pod=pod, evicted=event.evicted, eviction=event.eviction, message=event.message
    )


def _describe_control(event: events.Event) -> wire.Control:
    match event:
        case events.Sync():
            return wire.Sync(phase=event.phase, kind=event.kind, kinds=event.kinds, list_id=event.list_id)
        case events.Heartbeat():
            sent_time = None if event.sent_us is None else format_time(event.sent_us)
            return wire.Heartbeat(valid_seconds=event.valid_us / SECOND_US, sent_time=sent_time)
        case events.Switch():
            return wire.Pause() if event.paused else wire.Resume()
        case events.REMOVE:
            return wire.Remove()
        case events.AwaitPolicy():
            return wire.AwaitPolicy()
        case events.Loss():
            return wire.Loss(source=event.source, count=event.count)
        case events.Behind():
            return wire.Behind()
        case events.Clock():
            return wire.Clock(now=format_time(event.now_us))
        case events.SetAside():
            return wire.SetAside(message=event.message)
        case events.BringBack():
            return wire.BringBack()
        case events.Rejected():
            return wire.Rejected(
                source=event.source,
                field=event.field,
                message=event.message,
                payload=event.payload,
                key=event.key,
                subject=wire.Subject(*astuple(event.subject)) if event.subject else None,
            )
    raise TypeError(f"{type(event).__name__} has no written form")
