"""Builds the small kinds: namespaces, priority classes, budgets and storage."""

from streams.model.objects import Namespace, PodDisruptionBudget, PriorityClass
from streams.model.parse.fields import find_controller, read_metadata, share_labels
from streams.model.parse.selectors import build_label_selector, build_node_term
from streams.model.selectors import NodeSelectorTerm, Requirement
from streams.model.storage import PersistentVolume, PersistentVolumeClaim, StorageClass
from streams.model.wire import resources as wire

_BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
_BETA_STORAGE_CLASS = "volume.beta.kubernetes.io/storage-class"
CLAIM_ANNOTATIONS = frozenset({_BIND_COMPLETED, _BETA_STORAGE_CLASS})

_NAMESPACE_NAME = "kubernetes.io/metadata.name"
_ZONE_LABELS = (
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
)
_EVERY_NODE = NodeSelectorTerm(on_labels=(Requirement("kubernetes.io/hostname", "NotIn", ()),))


def build_namespace(namespace: wire.Namespace) -> Namespace:
    metadata = namespace.metadata
    labels = share_labels(metadata.labels | {_NAMESPACE_NAME: metadata.name})
    return Namespace(**read_metadata(metadata, namespaced=False), labels=labels)


def build_priority_class(priority_class: wire.PriorityClass) -> PriorityClass:
    return PriorityClass(
        **read_metadata(priority_class.metadata, namespaced=False),
        value=priority_class.value,
        global_default=priority_class.global_default,
        preemption_policy=priority_class.preemption_policy,
    )


def build_budget(budget: wire.PodDisruptionBudget) -> PodDisruptionBudget:
    return PodDisruptionBudget(
        **read_metadata(budget.metadata, namespaced=True),
        selector=build_label_selector(budget.spec.selector),
        disruptions_allowed=budget.status.disruptions_allowed,
        disrupted_pods=frozenset(budget.status.disrupted_pods),
    )


def build_volume(volume: wire.PersistentVolume) -> PersistentVolume:
    labels, required = volume.metadata.labels, volume.spec.node_affinity.required
    terms = map(build_node_term, required.node_selector_terms if required else ())
    return PersistentVolume(
        **read_metadata(volume.metadata, namespaced=False),
        node_affinity=tuple(map(_ignore_node_name, terms)) if required else None,
        zones=tuple((key, tuple(labels[key].split("__"))) for key in _ZONE_LABELS if key in labels),
    )


def build_claim(claim: wire.PersistentVolumeClaim) -> PersistentVolumeClaim:
    metadata, controller = claim.metadata, find_controller(claim.metadata)
    return PersistentVolumeClaim(
        **read_metadata(metadata, namespaced=True),
        volume_name=claim.spec.volume_name,
        storage_class_name=metadata.annotations.get(_BETA_STORAGE_CLASS, claim.spec.storage_class_name),
        bind_completed=_BIND_COMPLETED in metadata.annotations,
        lost=claim.status.phase == "Lost",
        terminating=bool(metadata.deletion_timestamp),
        controller_uid=controller.uid if controller else None,
        single_pod="ReadWriteOncePod" in claim.spec.access_modes,
    )


def build_storage_class(storage_class: wire.StorageClass) -> StorageClass:
    return StorageClass(
        **read_metadata(storage_class.metadata, namespaced=False),
        waits_for_consumer=storage_class.volume_binding_mode == "WaitForFirstConsumer",
    )


def _ignore_node_name(term: NodeSelectorTerm) -> NodeSelectorTerm:
    """A volume sees only a node's labels. A term left with nothing to ask holds, whereas an empty one never does."""
    if not term.on_name:
        return term
    return NodeSelectorTerm(on_labels=term.on_labels) if term.on_labels else _EVERY_NODE
