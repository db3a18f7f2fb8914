"""Names the pods in files that have only a `generateName`, as the API server would on `kubectl create`.

The suffix is a count and not random, so that every command gives a pod the same name on every run.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from streams.model.base.decode import DECODE_ERRORS
from streams.model.codec.reading import Parsed, read_event
from streams.model.events import Checkpoint, Rejected, Upsert
from streams.model.kinds.pod.objects import Pod
from streams.model.records import Source

_SUFFIX_DIGITS = 5

_decode = msgspec.json.Decoder(float_hook=msgspec.Raw).decode  # so that a label such as 1.10 keeps its text


class GeneratedNames:
    """One instance reads all the files of a run, in order."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()  # by cluster and prefix
        self._taken: defaultdict[str, set[str]] = defaultdict(set)  # by cluster; the names that a count could give

    def read(self, document: bytes, source: Source, default_cluster: str) -> tuple[bytes, Parsed]:
        """The document with its pods named, and its events."""
        parsed = read_event(document, source)
        cluster, lacks_a_name = parsed.cluster or default_cluster, False
        for event in parsed.events:
            if type(event) is Upsert:
                if type(event.object) is Pod and event.object.name[-_SUFFIX_DIGITS:].isdigit():
                    self._taken[cluster].add(event.object.name)
            elif type(event) is Checkpoint:
                self._taken[cluster].update(_pod_names_in(event))
            elif type(event) is Rejected and event.field == "metadata.name":
                lacks_a_name = True
        if lacks_a_name and (named := self._with_names(document, cluster)):
            return named, read_event(named, source)
        return document, parsed

    def _with_names(self, document: bytes, cluster: str) -> bytes | None:
        """None if it has no pod to name."""
        try:
            value = _decode(document)
            nameless = [metadata for metadata in _pod_metadata(value) if _asks_for_a_name(metadata)]
            for metadata in nameless:
                metadata["name"] = self._next_name(cluster, metadata["generateName"])
            return msgspec.json.encode(value) if nameless else None
        except DECODE_ERRORS:
            return None

    def _next_name(self, cluster: str, prefix: str) -> str:
        """A name that an earlier pod has is passed over, or the new pod would be taken for an update of it."""
        while True:
            self._counts[cluster, prefix] += 1
            name = f"{prefix}{self._counts[cluster, prefix]:0{_SUFFIX_DIGITS}}"
            if name not in self._taken[cluster]:
                return name


def _pod_names_in(checkpoint: Checkpoint) -> list[str]:
    keys = [key for table, key, _ in checkpoint.rows if table == "objects"]
    return [key.rpartition("/")[2] for key in keys if key.startswith(f"{Pod.kind}/")]


def _pod_metadata(value: Any, implied_kind: str = "") -> Iterator[dict[str, Any]]:
    """Of each pod that a document creates or updates. `implied_kind` is that of the items of a typed list."""
    match value:
        case {"type": "ADDED" | "MODIFIED", "object": inner}:
            yield from _pod_metadata(inner)
        case list(items):
            for item in items:
                yield from _pod_metadata(item, implied_kind)
        case {"kind": str(kind), "items": list(items)} if kind.endswith("List"):
            yield from _pod_metadata(items, kind.removesuffix("List"))
        case {"metadata": dict(metadata)} if (value.get("kind") or implied_kind) == Pod.kind:
            yield metadata


def _asks_for_a_name(metadata: dict[str, Any]) -> bool:
    prefix = metadata.get("generateName")
    return metadata.get("name") in (None, "") and isinstance(prefix, str) and prefix != ""
