"""A JSON Schema for each event and each record. Draft 7, which AsyncAPI can refer to."""

from typing import Any

import msgspec
from msgspec import UNSET, Struct

from streams.model.base.meta import DeletedObject
from streams.model.codec.control import CONTROL_TYPES, RESULT_TYPES
from streams.model.codec.reading import WATCH_TYPES
from streams.model.kinds.registry import KINDS
from streams.model.records import API_VERSION, Record

Schema = dict[str, Any]

_DIALECT = {"$schema": "http://json-schema.org/draft-07/schema#"}
_TIME = {"type": "string", "format": "date-time"}


def event_schemas() -> dict[str, Schema]:
    schemas = {name: _manifest(kind.wire_type, kind.api_versions) for name, kind in KINDS.items()}
    schemas |= {name: _manifest(wire_type, (API_VERSION,)) for name, wire_type in RESULT_TYPES.items()}
    any_object = [_file(name) for name in schemas]
    schemas |= {wire_type.__name__: _generate(wire_type) for wire_type in CONTROL_TYPES.values()}
    schemas["Tick"]["required"].append("time")
    row = schemas["Checkpoint"]["properties"]["rows"]["items"]
    row["items"] = row.pop("prefixItems")  # as draft 7 spells a tuple
    schemas["Sync"]["properties"]["kind"] = {"enum": list(KINDS)}
    schemas["Sync"]["properties"]["kinds"] = {"type": "array", "items": {"enum": list(KINDS)}}
    schemas |= {"List": _list(any_object), "Array": _array(any_object)}
    schemas["WatchEvent"] = _watch_event([*any_object, _file("List"), _file("Array")])
    return schemas | {"Event": _DIALECT | {"title": "Event", "anyOf": [_file(name) for name in schemas]}}


def record_schemas() -> dict[str, Schema]:
    return {record_type.__name__: _record(record_type) for record_type in Record.__subclasses__()}


def _file(name: str) -> Schema:
    return {"$ref": f"{name}.json"}


def _generate(struct_type: type[Struct]) -> Schema:
    _, definitions = msgspec.json.schema_components([struct_type], ref_template="#/definitions/{name}")
    root: Schema = _DIALECT | definitions.pop(struct_type.__name__)
    return root | {"definitions": definitions} if definitions else root


def _manifest(wire_type: type[Struct], api_versions: tuple[str, ...]) -> Schema:
    schema = _generate(wire_type)
    schema["properties"]["apiVersion"] = {"enum": list(api_versions)}
    return schema


def _record(record_type: type[Record]) -> Schema:
    """A field with a default is optional to the engine, but always sent."""
    schema = _generate(record_type)
    always_sent = [field.encode_name for field in msgspec.structs.fields(record_type) if field.default is not UNSET]
    schema["required"] = ["kind", *always_sent]
    schema["properties"] |= {
        "apiVersion": {"const": API_VERSION},
        "id": {"type": "string", "minLength": 1, "description": "Unique, and the same on every replay."},
        "cluster": {"type": "string", "minLength": 1},
        "time": _TIME,
    }
    return schema


def _list(any_object: list[Schema]) -> Schema:
    return _DIALECT | {
        "title": "List",
        "description": "Stands for each of its items, in order. Items of a typed list may lack `kind`.",
        "type": "object",
        "properties": {
            "kind": {"enum": ["List", *[f"{name}List" for name in (*KINDS, *RESULT_TYPES)]]},
            "items": {"type": ["array", "null"], "items": {"type": "object"}},
        },
        "required": ["kind"],
        "if": {"properties": {"kind": {"const": "List"}}},
        "then": {"properties": {"items": {"items": {"anyOf": any_object}}}},
    }


def _array(any_object: list[Schema]) -> Schema:
    return _DIALECT | {
        "title": "Array",
        "description": "Stands for a List with these items.",
        "type": "array",
        "items": {"anyOf": any_object},
    }


def _watch_event(any_object: list[Schema]) -> Schema:
    deleted = _generate(DeletedObject)
    definitions = deleted.pop("definitions")
    del deleted["$schema"]
    deleted["properties"]["kind"] = {"enum": list(KINDS)}
    deleted["required"].append("kind")
    return _DIALECT | {
        "title": "WatchEvent",
        "description": "A Kubernetes watch event. `cluster` and `time` are read only from files.",
        "type": "object",
        "properties": {"type": {"enum": [*WATCH_TYPES, "BOOKMARK"]}, "cluster": {"type": "string"}, "time": _TIME},
        "required": ["type", "object"],
        "anyOf": [
            {"properties": {"type": {"const": "BOOKMARK"}}},
            {"properties": {"type": {"const": "DELETED"}, "object": deleted}},
            {"properties": {"object": {"anyOf": any_object}}},
        ],
        "definitions": definitions,
    }
