"""An object from the API server becomes a record that holds only what Moorline reads."""

from typing import Any, NamedTuple

import msgspec
import orjson

from streams.kafka.admin import MAX_RECORD_BYTES
from streams.kafka.producer import Input, route
from streams.kube.bridge.resources import Resource
from streams.kube.mending import mend
from streams.model.base.faults import Fault
from streams.model.base.objects import Object
from streams.model.codec.writing import write_event
from streams.model.kinds.registry import KINDS

Json = dict[str, Any]


class Slim(NamedTuple):
    record: Input
    object: Object | None = None  # None if it is unreadable


def slim(resource: Resource, raw: msgspec.Raw) -> Slim:
    """An object that the model cannot read is sent all the same, so that the worker makes a DeadLetter of it."""
    try:
        event = KINDS[resource.kind].read(raw, resource.api_version)
    except (Fault, RecursionError):
        if (mended := mend(bytes(raw))) != bytes(raw):
            return slim(resource, msgspec.Raw(mended))
        pruned = _prune_object(resource, msgspec.json.decode(raw))
        return Slim(_fitted(resource, pruned, msgspec.json.encode(pruned)))
    value = write_event(event)
    if len(value) > MAX_RECORD_BYTES:
        return Slim(_fitted(resource, orjson.loads(event.source), value))
    return Slim(
        _record(resource, {"name": event.object.name, "namespace": event.object.namespace}, value), event.object
    )


def deletion(resource: Resource, metadata: Json) -> Input:
    identity = _identity(metadata)
    manifest = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": identity}
    return _record(resource, identity, msgspec.json.encode({"type": "DELETED", "object": manifest}))


def _record(resource: Resource, metadata: Json, value: bytes) -> Input:
    return Input(*route({"kind": resource.kind, "metadata": metadata}), value)


def _identity(metadata: Json) -> Json:
    return {name: metadata[name] for name in ("name", "namespace", "uid", "resourceVersion") if metadata.get(name)}


def _fitted(resource: Resource, manifest: Json, value: bytes) -> Input:
    """What Kafka would refuse is replaced by an unreadable stand-in, whose DeadLetter quotes the cause."""
    if len(value) > MAX_RECORD_BYTES:
        cause = f"the object takes {len(value):,} bytes, which is more than Kafka takes"
        stand_in: Json = {"apiVersion": resource.api_version, "kind": resource.kind}
        stand_in["metadata"] = _identity(manifest["metadata"]) | {"annotations": cause}
        if resource.kind == "Pod":
            stand_in["spec"] = {"nodeName": manifest.get("spec", {}).get("nodeName", "")}
            stand_in["status"] = {"phase": manifest.get("status", {}).get("phase", "")}
        value = msgspec.json.encode(stand_in)
    return _record(resource, manifest["metadata"], value)


def _prune_object(resource: Resource, manifest: Json) -> Json:
    return {"apiVersion": resource.api_version, "kind": resource.kind} | KINDS[resource.kind].prune(manifest)
