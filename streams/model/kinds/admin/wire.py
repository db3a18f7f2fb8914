"""The JSON of a Namespace, a PriorityClass and a PodDisruptionBudget."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from streams.model.base.meta import Count, Int32, PreemptionPolicy, StoredManifest, Time, Wire
from streams.model.base.selectors.wire import LabelSelector


class Namespace(StoredManifest, frozen=True, kw_only=True):
    """A namespace, whose labels pod affinity can select."""


class PriorityClass(StoredManifest, frozen=True, kw_only=True):
    """The priority of pods that have no `spec.priority`."""

    value: Int32 = 0
    global_default: bool = False
    preemption_policy: PreemptionPolicy = ""


class BudgetSpec(Wire, frozen=True):
    selector: LabelSelector | None = None


class BudgetStatus(Wire, frozen=True):
    disruptions_allowed: Count = 0
    disrupted_pods: dict[str, Time | None] = {}


class PodDisruptionBudget(StoredManifest, frozen=True, kw_only=True):
    """How many of some pods may still be evicted."""

    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()
