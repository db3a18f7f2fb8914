"""A pod's priority, for raw manifests that the API server has not filled in."""

from collections.abc import Mapping

from streams.engine.state.entities import PodState
from streams.model.kinds.admin.objects import PriorityClass

_SYSTEM_CLASSES = {
    name: PriorityClass(name=name, value=value)
    for name, value in (("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000))
}


def resolve_priority(pod: PodState, classes: Mapping[str, PriorityClass]) -> tuple[int, bool, bool]:
    """The pod's priority, whether that is known, and whether the pod may preempt."""
    shape = pod.object.shape
    if shape.priority is not None:
        return shape.priority, True, shape.preemption_policy != "Never"
    if name := shape.priority_class_name:
        found = classes.get(name) or _SYSTEM_CLASSES.get(name)
    elif classes:
        defaults = (found for found in classes.values() if found.global_default)
        found = min(defaults, key=lambda found: (found.value, found.name), default=None)
    else:
        found = None
    if found is None:
        return 0, not name, shape.preemption_policy != "Never"
    return found.value, True, (shape.preemption_policy or found.preemption_policy) != "Never"
