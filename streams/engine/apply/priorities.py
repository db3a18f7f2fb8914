"""A pod's priority, also where the API server has not filled it in, or its PodGroup sets it."""

from collections.abc import Mapping

from streams.engine.state.entities import CRITICAL_PRIORITY, PodState
from streams.model.kinds.admin.objects import PriorityClass
from streams.model.kinds.gang.objects import PodGroup
from streams.model.kinds.pod.objects import Shape

_SYSTEM_CLASSES = {
    name: PriorityClass(name=name, value=value)
    for name, value in (
        ("system-cluster-critical", CRITICAL_PRIORITY),
        ("system-node-critical", CRITICAL_PRIORITY + 1000),
    )
}


def resolve_priority(
    pod: PodState, classes: Mapping[str, PriorityClass], groups: Mapping[str, PodGroup]
) -> tuple[int, bool, bool]:
    """The pod's priority, whether that is known, and whether the pod may preempt."""
    shape, member = pod.object.shape, pod.object.membership
    own = _own_priority(shape, classes)
    if member and not shape.priority_class_name and (group := groups.get(member.gang)):
        found = classes.get(group.priority_class_name)
        if found and found.value < CRITICAL_PRIORITY:  # no admission control guards a PodGroup's class
            return found.value, True, own[2]
    return own


def _own_priority(shape: Shape, classes: Mapping[str, PriorityClass]) -> tuple[int, bool, bool]:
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
