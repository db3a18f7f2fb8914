"""The kinds of object that Moorline stores, and how each is read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from streams.model.events import Delete, Upsert
from streams.model.faults import Fault
from streams.model.objects import Object
from streams.model.parse import gang, node, pod, quota, resources, topology
from streams.model.parse.fields import pick, read_digits, read_name, read_namespace
from streams.model.wire import batch as batch_wire
from streams.model.wire import node as node_wire
from streams.model.wire import pod as pod_wire
from streams.model.wire import resources as resources_wire
from streams.model.wire.decode import Decoder
from streams.model.wire.meta import ObjectId, StoredManifest

_USUAL_SOURCE_BYTES = 2048

_encode_into = msgspec.json.Encoder().encode_into


@dataclass(slots=True)
class Kind:
    wire_type: type[StoredManifest]
    api_versions: tuple[str, ...]
    build: Callable[[Any], Object]
    namespaced: bool = False
    annotations: frozenset[str] = frozenset()  # those that are read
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
            metadata = replace(metadata, annotations=pick(metadata.annotations, self.annotations))
            manifest = replace(manifest, metadata=metadata)
        if not manifest.api_version:
            manifest = replace(manifest, api_version=api_version or self.api_versions[0])
        try:
            built = self.build(manifest)
        except Fault:
            self.build(whole)  # raises it with the list indexes that the sender knows
            raise
        # The source is kept for the object's life. The encoder's own buffer grows in steps, and stays too large.
        source = bytearray(_USUAL_SOURCE_BYTES)
        _encode_into(manifest, source)
        return Upsert(built, bytes(source))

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


_SIG_SCHEDULING = ("scheduling.sigs.k8s.io/v1alpha1", "scheduling.x-k8s.io/v1alpha1")

KINDS = {
    kind.wire_type.__name__: kind
    for kind in (
        Kind(node_wire.Node, ("v1",), node.build_node, annotations=node.NODE_ANNOTATIONS, slim=node.slim_node),
        Kind(pod_wire.Pod, ("v1",), pod.build_pod, namespaced=True, annotations=pod.POD_ANNOTATIONS, slim=pod.slim_pod),
        Kind(node_wire.NodeMetric, ("slo.koordinator.sh/v1alpha1",), node.build_koordlet_report),
        Kind(
            node_wire.NodeMetrics,
            ("metrics.k8s.io/v1beta1",),
            node.build_metrics_server_report,
            stored_as="NodeMetric",
        ),
        Kind(
            batch_wire.ElasticQuota,
            _SIG_SCHEDULING,
            quota.build_quota,
            namespaced=True,
            annotations=quota.QUOTA_ANNOTATIONS,
        ),
        Kind(
            batch_wire.PodGroup,
            (*_SIG_SCHEDULING, "scheduling.volcano.sh/v1beta1"),
            gang.build_pod_group,
            namespaced=True,
            annotations=gang.GROUP_ANNOTATIONS,
        ),
        Kind(batch_wire.HyperNode, ("topology.volcano.sh/v1alpha1",), topology.build_hyper_node),
        Kind(resources_wire.Namespace, ("v1",), resources.build_namespace),
        Kind(resources_wire.PriorityClass, ("scheduling.k8s.io/v1",), resources.build_priority_class),
        Kind(resources_wire.PodDisruptionBudget, ("policy/v1",), resources.build_budget, namespaced=True),
        Kind(resources_wire.PersistentVolume, ("v1",), resources.build_volume),
        Kind(
            resources_wire.PersistentVolumeClaim,
            ("v1",),
            resources.build_claim,
            namespaced=True,
            annotations=resources.CLAIM_ANNOTATIONS,
        ),
        Kind(resources_wire.StorageClass, ("storage.k8s.io/v1",), resources.build_storage_class),
    )
}
