"""Builds a Namespace, a PriorityClass and a PodDisruptionBudget."""

from streams.model.base.fields import read_metadata, share_labels
from streams.model.base.selectors.read import build_label_selector
from streams.model.kinds.admin import wire
from streams.model.kinds.admin.objects import Namespace, PodDisruptionBudget, PriorityClass
from streams.model.kinds.kind import Kind

_NAMESPACE_NAME = "kubernetes.io/metadata.name"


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


NAMESPACE = Kind(wire.Namespace, ("v1",), build_namespace, plural="namespaces")
PRIORITY_CLASS = Kind(wire.PriorityClass, ("scheduling.k8s.io/v1",), build_priority_class, plural="priorityclasses")
POD_DISRUPTION_BUDGET = Kind(
    wire.PodDisruptionBudget, ("policy/v1",), build_budget, plural="poddisruptionbudgets", namespaced=True
)
