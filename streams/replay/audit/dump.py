"""The objects that some files leave standing, each with all its fields."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from streams.model.base.decode import DECODE_ERRORS
from streams.model.base.fields import DEFAULT_NAMESPACE
from streams.model.base.limits import MOST_NESTED_LISTS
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


def text_of(value: Any) -> str:
    """An unquoted number is its text."""
    return bytes(value).decode() if isinstance(value, msgspec.Raw) else "" if value is None else str(value)


def name_of(manifest: Json) -> Name:
    metadata = part(manifest, "metadata")
    name = text_of(metadata.get("name")) or text_of(metadata.get("generateName"))
    return Name(manifest["kind"], text_of(metadata.get("namespace")), name)


def in_a_namespace(name: Name) -> Name:
    return name._replace(namespace=name.namespace or DEFAULT_NAMESPACE)


class Objects:
    """Those of one cluster."""

    def __init__(self) -> None:
        self._named: dict[tuple[str, Name], Json] = {}  # with the API group, since two may have a kind of one name
        self._unnamed: list[Json] = []  # each `generateName` makes another object

    def apply(self, manifest: Json, *, is_deleted: bool) -> None:
        name, group = name_of(manifest), text_of(manifest.get("apiVersion")).rpartition("/")[0]
        key = (group, in_a_namespace(name))
        if not text_of(part(manifest, "metadata").get("name")):
            self._unnamed += [manifest] if name.name and not is_deleted else []
        elif is_deleted:
            self._named.pop(key, None)
        elif not _is_older(manifest, self._named.get(key, {})):
            self._named[key] = manifest

    def standing(self) -> list[Json]:
        return [*self._named.values(), *self._unnamed]


def _is_older(manifest: Json, stored: Json) -> bool:
    new, old = (text_of(part(each, "metadata").get("resourceVersion")) for each in (manifest, stored))
    return new.isdecimal() and old.isdecimal() and (len(new), new) < (len(old), old)


@dataclass(slots=True)
class Dump:
    objects: defaultdict[str, Objects] = field(default_factory=lambda: defaultdict(Objects))  # by cluster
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
            value, is_deleted = _unwrap(_decode_if_valid(named))
            for manifest in _manifests(value):
                has_objects = True
                objects.apply(manifest, is_deleted=is_deleted)
        if not has_objects:
            warn(f"{label_of(file)}: holds no object")
    return dump


def _decode_if_valid(document: bytes) -> Any:
    """The fault has been noted already."""
    try:
        return _decode(document)
    except DECODE_ERRORS:
        return None


def _unwrap(document: Any) -> tuple[Any, bool]:
    """What a watch event carries, and whether it deletes that."""
    match document:
        case {"type": str(event_type), "object": inner} if event_type in WATCH_TYPES:
            return inner, event_type == "DELETED"
    return document, False


def _manifests(value: Any, depth: int = 0) -> Iterator[Json]:
    match value:
        case list():
            yield from _manifests({"kind": "List", "items": value}, depth)
        case {"kind": str(kind), "items": list(items)} if kind.endswith("List"):
            for item in items if depth < MOST_NESTED_LISTS else ():
                yield from _manifests(item if kind == "List" else _as_item_of(value, item), depth + 1)
        case {"kind": str(), "metadata": dict()}:
            yield value


def _as_item_of(typed_list: Json, item: Any) -> Any:
    implied = {"kind": typed_list["kind"].removesuffix("List"), "apiVersion": typed_list.get("apiVersion")}
    return item | {key: item.get(key) or each for key, each in implied.items()} if isinstance(item, dict) else item
