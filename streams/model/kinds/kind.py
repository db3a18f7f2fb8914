"""What Moorline must know of a kind of object in order to fetch, read and store it."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from streams.model.base.decode import Decoder
from streams.model.base.faults import Fault
from streams.model.base.fields import pick, read_digits, read_name, read_namespace
from streams.model.base.markings import ignored_keys
from streams.model.base.meta import ObjectId, StoredManifest
from streams.model.base.objects import Object
from streams.model.base.pruning import prune
from streams.model.events import Delete, Upsert

# The scheduler-plugins project serves both PodGroup and ElasticQuota under its old API group and its new one.
SIG_SCHEDULING_VERSIONS = ("scheduling.sigs.k8s.io/v1alpha1", "scheduling.x-k8s.io/v1alpha1")

_USUAL_SOURCE_BYTES = 2048

_encode_into = msgspec.json.Encoder().encode_into


@dataclass(slots=True, eq=False)
class Kind:
    wire_type: type[StoredManifest]  # the name of this class is the kind's name
    api_versions: tuple[str, ...]  # the first is that of an object that states none
    build: Callable[[Any], Object]  # from the wire type; raises a Fault
    _: KW_ONLY
    plural: str  # as in the API server's paths and in RBAC rules
    namespaced: bool = False
    topic: str = "resources"  # the input topic, without its prefix
    watchable: bool = True  # otherwise the bridge polls it
    required: bool = False  # every API server has it, so the bridge never takes it for not installed
    skips_other_versions: bool = False  # of its API group, which are otherwise read like its own
    annotations: frozenset[str] = frozenset()  # those that are read
    labels: frozenset[str] = frozenset()  # likewise, of those that are meant for a scheduler; selectors read any
    keeps_ignored_keys: bool = False  # of the annotations that are meant for a scheduler, for a Verdict to name
    slim: Callable[[Any], StoredManifest] | None = None  # drops what the wire type alone cannot
    stored_as: str = ""  # its Object.kind, if that is another name
    _decoder: Decoder[StoredManifest] = field(init=False)

    def __post_init__(self) -> None:
        self.stored_as = self.stored_as or self.wire_type.__name__
        self._decoder = Decoder(self.wire_type)

    def read(self, raw: bytes | msgspec.Raw, api_version: str) -> Upsert:
        """`api_version` is the object's own, or else that of its list."""
        return self.upsert(self._decoder.decode(raw), api_version)

    def upsert(self, whole: StoredManifest, api_version: str) -> Upsert:
        manifest = self.slim(whole) if self.slim else whole
        metadata = manifest.metadata
        if metadata.annotations and not self.annotations.issuperset(metadata.annotations):
            kept = pick(metadata.annotations, self.annotations)
            if self.keeps_ignored_keys:
                kept |= dict.fromkeys(ignored_keys(metadata.annotations, self.annotations), "")
            manifest = replace(manifest, metadata=replace(metadata, annotations=kept))
        if not manifest.api_version:
            manifest = replace(manifest, api_version=api_version or self.api_versions[0])
        try:
            built = self.build(manifest)
        except Fault:
            self.build(whole)  # raises it with the list indexes that the sender knows
            raise
        if built.kind != self.stored_as or bool(built.namespace) != self.namespaced:  # no deletion would find it
            raise TypeError(f"{type(built).__name__} must agree with its Kind on its name and on being namespaced")
        # The source is kept for the object's life. The encoder's own buffer grows in steps, and stays too large.
        source = bytearray(_USUAL_SOURCE_BYTES)
        _encode_into(manifest, source)
        return Upsert(built, bytes(source))

    def prune(self, manifest: dict[str, Any]) -> dict[str, Any]:
        """The fields and annotations that are read, of an object that cannot be."""
        pruned: dict[str, Any] = prune(manifest, self.wire_type)
        match pruned:
            case {"metadata": {"annotations": dict(annotations)} as metadata}:
                # A list or an object is a fault in any annotation, and has been emptied.
                wrong = {key: value for key, value in annotations.items() if isinstance(value, dict | list)}
                metadata["annotations"] = pick(annotations, self.annotations) | wrong
        return pruned

    def delete(self, metadata: ObjectId) -> Delete:
        return Delete(
            kind=self.stored_as,
            namespace=read_namespace(metadata) if self.namespaced else "",
            name=read_name(metadata.name, "metadata.name"),
            uid=metadata.uid,
            resource_version=read_digits(metadata.resource_version),
        )

    def has_group_of(self, api_version: str) -> bool:
        """Other API groups have a Node or a PodGroup too, which is something else."""
        return api_version.rpartition("/")[0] in [known.rpartition("/")[0] for known in self.api_versions]
