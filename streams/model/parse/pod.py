"""Slims and builds a Pod. Every pod passes here twice, at intake and from the journal, so the usual case does least."""

from sys import intern

from msgspec.structs import replace

from streams.model.parse import gang
from streams.model.parse.fields import (
    find_controller,
    pick,
    read_digits,
    read_name,
    read_namespace,
    read_time,
    share_labels,
)
from streams.model.parse.interning import Interner
from streams.model.parse.requests import Resize, lasting_containers
from streams.model.parse.selectors import find_label_keys
from streams.model.parse.shape import SHAPE_ANNOTATIONS, SHAPE_LABELS, ShapeRecipe, build_shape
from streams.model.pod import Controller, Identity, Pod
from streams.model.wire import pod as wire
from streams.model.wire.meta import Quantities

POD_ANNOTATIONS = SHAPE_ANNOTATIONS | gang.MEMBER_ANNOTATIONS

_TRUE = ("True", "true")  # the second is how an unquoted True in YAML arrives
_READ_CONDITIONS = frozenset({"PodScheduled", "Initialized", "PodResizePending"})


def _build_identity(recipe: tuple[str, dict[str, str], Controller | None]) -> Identity:
    namespace, labels, controller = recipe
    return Identity(namespace, share_labels(labels), controller)


_shapes = Interner(build_shape)
_identities = Interner(_build_identity)


def slim_pod(pod: wire.Pod) -> wire.Pod:
    """Drops the volumes, conditions and container statuses that decide nothing."""
    spec, status = pod.spec, pod.status
    if not (spec.volumes or status.conditions or status.container_statuses or status.init_container_statuses):
        return pod
    volumes = tuple([volume for volume in spec.volumes if volume != wire.Volume(volume.name)])
    conditions = tuple([each for each in status.conditions if each.type in _READ_CONDITIONS and _is_read(each)])
    if _is_resizing(spec, status):
        status = replace(status, conditions=conditions)
    else:
        status = replace(status, conditions=conditions, container_statuses=(), init_container_statuses=())
    return replace(pod, spec=replace(spec, volumes=volumes), status=status)


def build_pod(pod: wire.Pod) -> Pod:
    metadata, spec, status = pod.metadata, pod.spec, pod.status
    namespace = read_namespace(metadata)
    owner = find_controller(metadata)
    controller = Controller(owner.api_version, owner.kind, owner.name) if owner else None
    return Pod(
        name=read_name(metadata.name, "metadata.name"),
        namespace=namespace,
        uid=metadata.uid,
        resource_version=read_digits(metadata.resource_version),
        created_us=read_time(metadata.creation_timestamp, "metadata.creationTimestamp"),
        shape=_shapes.get(_make_recipe(pod, namespace, controller)),
        identity=_identities.get((namespace, metadata.labels, controller)),
        membership=gang.read_membership(metadata, namespace),
        node_name=intern(read_name(spec.node_name, "spec.nodeName")) if spec.node_name else "",
        phase=intern(status.phase),
        gated=bool(spec.scheduling_gates),
        terminating=bool(metadata.deletion_timestamp),
        scheduled_us=_find_time(status, "PodScheduled") if status.conditions else None,
        initialized_us=_find_time(status, "Initialized") if status.conditions else None,
        started_us=read_time(status.start_time, "status.startTime") if status.start_time else None,
    )


def _make_recipe(pod: wire.Pod, namespace: str, controller: Controller | None) -> ShapeRecipe:
    metadata, spec, status = pod.metadata, pod.spec, pod.status
    label_keys = SHAPE_LABELS
    if spec.affinity or spec.topology_spread_constraints:
        label_keys = label_keys.union(find_label_keys(spec.affinity, spec.topology_spread_constraints))
    daemon_set = False
    for owner in metadata.owner_references:
        daemon_set |= owner.kind == "DaemonSet"
    resize = None
    if status.container_statuses or status.init_container_statuses:
        resize = Resize(status.container_statuses, status.init_container_statuses, _is_infeasible(status))
    return ShapeRecipe(
        namespace,
        replace(spec, node_name="", scheduling_gates=()) if spec.node_name or spec.scheduling_gates else spec,
        pick(metadata.labels, label_keys),
        pick(metadata.annotations, SHAPE_ANNOTATIONS) if metadata.annotations else {},
        controller,
        daemon_set,
        status.qos_class,
        resize,
        (metadata.name, metadata.uid) if spec.volumes and any(volume.ephemeral for volume in spec.volumes) else None,
    )


def _is_read(condition: wire.PodCondition) -> bool:
    return condition.reason == "Infeasible" if condition.type == "PodResizePending" else condition.status in _TRUE


def _is_infeasible(status: wire.PodStatus) -> bool:
    return "PodResizePending" in [condition.type for condition in status.conditions if condition.reason == "Infeasible"]


def _is_resizing(spec: wire.PodSpec, status: wire.PodStatus) -> bool:
    """Whether the container statuses may say something that the spec does not."""
    if not (status.container_statuses or status.init_container_statuses):
        return False
    if _is_infeasible(status):
        return True
    asked = {container.name: container.resources.requests for container in lasting_containers(spec)}
    for entry in status.container_statuses + status.init_container_statuses:
        if entry.resources is not None and entry.name in asked:
            nothing_new: tuple[Quantities, ...] = (asked[entry.name], {})
            if entry.resources.requests not in nothing_new or entry.allocated_resources not in nothing_new:
                return True
    return False


def _find_time(status: wire.PodStatus, condition_type: str) -> int | None:
    """When this condition became True."""
    for index, condition in enumerate(status.conditions):
        if condition.type == condition_type and condition.status in _TRUE:
            return read_time(condition.last_transition_time, f"status.conditions[{index}].lastTransitionTime")
    return None
