"""The objects that some files leave standing, each with all its fields."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from streams.model.base.decode import DECODE_ERRORS
from streams.model.codec.generated_names import GeneratedNames
from streams.model.codec.reading import WATCH_TYPES
from streams.model.events import Checkpoint, Rejected
from streams.model.files.documents import UnreadableFile, label_of, read_documents
from streams.model.records import Source
from streams.replay.inputs import DEFAULT_CLUSTER

Json = dict[str, Any]

_decode = msgspec.json.Decoder(float_hook=msgspec.Raw).decode  # so that a label such as 1.10 keeps its text


class Name(NamedTuple):
    kind: str
    namespace: str
    name: str


def part(value: Any, *path: str) -> Json:
    """The object at that path. It is empty where the JSON has anything else."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def objects_in(value: Any) -> list[Json]:
    """Those of a list."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def name_of(manifest: Json) -> Name:
    metadata = part(manifest, "metadata")
    return Name(manifest["kind"], str(metadata.get("namespace") or ""), str(metadata.get("name") or ""))


@dataclass(slots=True)
class Dump:
    # By cluster, and by API version and name: two API groups may have a kind of one name.
    objects: defaultdict[str, dict[tuple[str, Name], Json]] = field(default_factory=lambda: defaultdict(dict))
    faults: list[str] = field(default_factory=list)  # of the documents in which no object can be made out


def read_dump(files: Iterable[str], warn: Callable[[str], None]) -> Dump:
    """Raises UnreadableFile."""
    dump, names = Dump(), GeneratedNames()
    for file in files:
        has_objects = False
        for document in read_documents(file):
            named, parsed = names.read(document.json, Source(file=file, line=document.line), DEFAULT_CLUSTER)
            place, objects = f"{label_of(file)}:{document.line}", dump.objects[parsed.cluster or DEFAULT_CLUSTER]
            if any(isinstance(event, Checkpoint) for event in parsed.events):
                raise UnreadableFile(f"{place}: an export has only the fields that Moorline reads; give a kubectl dump")
            rejected = (each for each in parsed.events if isinstance(each, Rejected) and each.subject is None)
            dump.faults += [": ".join(filter(None, (place, each.field, each.message))) for each in rejected]
            for manifest, is_deleted in _manifests(_decode_if_valid(named)):
                has_objects, key = True, (str(manifest.get("apiVersion") or ""), name_of(manifest))
                if is_deleted:
                    objects.pop(key, None)
                elif key[1].name or part(manifest, "metadata").get("generateName"):
                    objects[key] = manifest
        if not has_objects:
            warn(f"{label_of(file)}: holds no object")
    return dump


def _decode_if_valid(document: bytes) -> Any:
    """The fault has been noted already."""
    try:
        return _decode(document)
    except DECODE_ERRORS:
        return None


def _manifests(value: Any, *, is_deleted: bool = False) -> Iterator[tuple[Json, bool]]:
    match value:
        case {"type": str(event_type), "object": inner} if event_type in WATCH_TYPES:
            yield from _manifests(inner, is_deleted=event_type == "DELETED")
        case list():
            yield from _manifests({"kind": "List", "items": value}, is_deleted=is_deleted)
        case {"kind": str(kind), "items": items} if kind.endswith("List"):
            implied = (
                {"kind": kind.removesuffix("List"), "apiVersion": value.get("apiVersion")} if kind != "List" else {}
            )
            for item in objects_in(items):
                yield from _manifests(implied | item, is_deleted=is_deleted)
        case {"kind": str(), "metadata": dict()}:
            yield value, is_deleted
