"""Namespaces, priority classes and disruption budgets."""

from streams.model.base.objects import Object
from streams.model.base.selectors.objects import Labels, LabelSelector


class Namespace(Object, frozen=True, kw_only=True):
    kind = "Namespace"

    labels: Labels


class PriorityClass(Object, frozen=True, kw_only=True):
    kind = "PriorityClass"

    value: int
    global_default: bool = False
    preemption_policy: str = ""


class PodDisruptionBudget(Object, frozen=True, kw_only=True):
    kind = "PodDisruptionBudget"

    selector: LabelSelector | None
    disruptions_allowed: int = 0
    disrupted_pods: frozenset[str] = frozenset()
