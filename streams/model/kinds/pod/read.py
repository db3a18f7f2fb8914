"""Slims and builds a Pod. Every pod passes here twice, at intake and from the journal, so the usual case does least."""

from sys import intern

from msgspec import Struct, json
from msgspec.structs import replace

from streams.model.base.faults import Fault
from streams.model.base.fields import (
    find_controller,
    pick,
    read_digits,
    read_name,
    read_namespace,
    read_time,
    share_labels,
)
from streams.model.base.gpu_names import DEVICE_ALLOCATED
from streams.model.base.markings import ignored_keys
from streams.model.base.meta import Quantities
from streams.model.base.times import parse_time
from streams.model.kinds.gang.native import find_native_name
from streams.model.kinds.gang.objects import Membership
from streams.model.kinds.gang.read import MEMBER_ANNOTATIONS, MEMBER_LABELS, read_membership
from streams.model.kinds.kind import Kind
from streams.model.kinds.pod import wire
from streams.model.kinds.pod.affinity import find_label_keys
from streams.model.kinds.pod.devices import USUAL_RESOURCES, asks_for_devices, find_resource_claims, read_gpu_shares
from streams.model.kinds.pod.interning import Interner, keep_recent
from streams.model.kinds.pod.objects import Controller, Identity, Pod, Shape
from streams.model.kinds.pod.requests import Resize, lasting_containers
from streams.model.kinds.pod.shape import SHAPE_ANNOTATIONS, SHAPE_LABELS, ShapeRecipe, build_shape
from streams.model.records import GpuShare

_POD_ANNOTATIONS = SHAPE_ANNOTATIONS | MEMBER_ANNOTATIONS | {DEVICE_ALLOCATED}

_TRUE = ("True", "true")  # the second is how an unquoted True in YAML arrives
_TIMED_CONDITIONS = frozenset({"PodScheduled", "Initialized"})
_ADMISSION_FAILURES = ("UnexpectedAdmissionError", "OutOf")
_RESIZE_PENDING = "PodResizePending"

_encode = json.Encoder().encode


def _build_identity(recipe: tuple[str, dict[str, str], Controller | None]) -> Identity:
    namespace, labels, controller = recipe
    return Identity(namespace, share_labels(labels), controller)


_shapes = Interner(build_shape)
_identities = Interner(_build_identity)


class _Template(Struct, gc=False):
    """What is worked out once for all replicas."""

    shape: Shape
    identity: Identity
    is_member: bool
    gpu_shares: tuple[GpuShare, ...]
    uses_devices: bool


_templates: dict[bytes, _Template] = {}  # by all that they are made from


def slim_pod(pod: wire.Pod) -> wire.Pod:
    """Drops the volumes, conditions and statuses of resources that decide nothing."""
    spec, status = pod.spec, pod.status
    if (status.resources or status.allocated_resources) and not (status.resources and spec.resources):
        status = replace(status, resources=None, allocated_resources={})
    if status.conditions or status.container_statuses or status.init_container_statuses:
        conditions = _read_conditions(status)
        if _is_resizing(spec, status, conditions):
            status = replace(status, conditions=conditions)
        else:
            status = replace(status, conditions=conditions, container_statuses=(), init_container_statuses=())
    elif not spec.volumes and status is pod.status:
        return pod
    volumes = tuple([volume for volume in spec.volumes if volume != wire.Volume(volume.name)])
    return replace(pod, spec=replace(spec, volumes=volumes), status=status)


def build_pod(pod: wire.Pod) -> Pod:
    metadata, spec, status = pod.metadata, pod.spec, pod.status
    namespace, name = read_namespace(metadata), read_name(metadata.name, "metadata.name")
    created_us = read_time(metadata.creation_timestamp, "metadata.creationTimestamp")
    template = _find_template(pod, namespace)
    # Python passes more than 15 keywords through a dictionary, which costs a tenth of reading a pod.
    built = Pod(
        name=name,
        namespace=namespace,
        uid=metadata.uid,
        resource_version=read_digits(metadata.resource_version),
        created_us=created_us,
        shape=template.shape,
        identity=template.identity,
        membership=_read_membership(pod, namespace) if template.is_member else None,
        node_name=intern(read_name(spec.node_name, "spec.nodeName")) if spec.node_name else "",
        phase=intern(status.phase),
        gated=bool(spec.scheduling_gates),
        terminating=bool(metadata.deletion_timestamp),
        scheduled_us=_find_time(status, "PodScheduled") if status.conditions else None,
        initialized_us=_find_time(status, "Initialized") if status.conditions else None,
        started_us=read_time(status.start_time, "status.startTime") if status.start_time else None,
    )
    if not (metadata.deletion_timestamp or status.nominated_node_name or status.reason or template.uses_devices):
        return built
    return replace(
        built,
        deletion_us=_read_deletion_time(metadata.deletion_timestamp) if metadata.deletion_timestamp else None,
        nominated_node_name="" if spec.node_name else status.nominated_node_name,
        failed_admission=status.phase == "Failed" and status.reason.startswith(_ADMISSION_FAILURES),
        gpu_shares=template.gpu_shares if spec.node_name else (),
        uses_devices=template.uses_devices,
    )


def _find_template(pod: wire.Pod, namespace: str) -> _Template:
    metadata, spec, status = pod.metadata, pod.spec, pod.status
    if spec.node_name or spec.scheduling_gates:
        spec = replace(spec, node_name="", scheduling_gates=())
    may_be_resizing = status.container_statuses or status.init_container_statuses or status.resources
    if may_be_resizing or spec.resource_claims or (spec.volumes and _has_ephemeral_volume(spec)):
        return _build_template(pod, spec, namespace)  # its shape is its own
    key = _encode((namespace, metadata.labels, metadata.annotations, metadata.owner_references, spec, status.qos_class))
    template = _templates.get(key)
    if template is None:
        template = _build_template(pod, spec, namespace)
        keep_recent(_templates, key, template)
    return template


def _build_template(pod: wire.Pod, spec: wire.PodSpec, namespace: str) -> _Template:
    """`spec` is the pod's, with no node name and no gates."""
    metadata = pod.metadata
    if find_native_name(namespace, spec.scheduling_group, spec.workload_ref)[0]:
        spec = replace(spec, scheduling_group=None, workload_ref=None)  # so that like gangs share a shape
    owner = find_controller(metadata)
    controller = Controller(owner.api_version, owner.kind, owner.name) if owner else None
    recipe = _make_recipe(pod, spec, namespace, controller if controller and controller.keeps_replicas else None)
    shape, annotations = _shapes.get(recipe), metadata.annotations
    gpu_shares = read_gpu_shares(annotations[DEVICE_ALLOCATED]) if DEVICE_ALLOCATED in annotations else ()
    is_usual = shape.requests.keys() <= USUAL_RESOURCES and not shape.resource_claims
    return _Template(
        shape,
        _identities.get((namespace, metadata.labels, controller)),
        _read_membership(pod, namespace) is not None,
        gpu_shares,
        bool(gpu_shares) or (not is_usual and asks_for_devices(shape)),
    )


def _read_membership(pod: wire.Pod, namespace: str) -> Membership | None:
    return read_membership(pod.metadata, namespace, pod.spec.scheduling_group, pod.spec.workload_ref)


def _make_recipe(pod: wire.Pod, spec: wire.PodSpec, namespace: str, controller: Controller | None) -> ShapeRecipe:
    metadata, status = pod.metadata, pod.status
    label_keys, statuses = SHAPE_LABELS, status.resource_claim_statuses
    if spec.affinity or spec.topology_spread_constraints:
        label_keys = label_keys.union(find_label_keys(spec.affinity, spec.topology_spread_constraints))
    daemon_set = False
    for owner in metadata.owner_references:
        daemon_set |= owner.kind == "DaemonSet"
    resize = None
    if status.container_statuses or status.init_container_statuses or status.resources:
        resize = Resize(
            status.container_statuses,
            status.init_container_statuses,
            status.resources,
            status.allocated_resources,
            _is_infeasible(status.conditions),
        )
    return ShapeRecipe(
        namespace,
        spec,
        pick(metadata.labels, label_keys),
        pick(metadata.annotations, SHAPE_ANNOTATIONS) if metadata.annotations else {},
        controller,
        daemon_set,
        status.qos_class,
        resize,
        (metadata.name, metadata.uid) if spec.volumes and _has_ephemeral_volume(spec) else None,
        find_resource_claims(spec.resource_claims, statuses, metadata) if spec.resource_claims else (),
        tuple(ignored_keys(metadata.annotations, _POD_ANNOTATIONS)) if metadata.annotations else (),
    )


def _has_ephemeral_volume(spec: wire.PodSpec) -> bool:
    return any(volume.ephemeral for volume in spec.volumes)


def _read_conditions(status: wire.PodStatus) -> tuple[wire.PodCondition, ...]:
    return tuple(
        [
            each
            for each in status.conditions
            if (each.type in _TIMED_CONDITIONS and each.status in _TRUE)
            or (each.reason == "Infeasible" and each.type == _RESIZE_PENDING)
        ]
    )


def _is_infeasible(conditions: tuple[wire.PodCondition, ...]) -> bool:
    for each in conditions:  # noqa: SIM110 - runs for every update; a generator costs twice as much
        if each.reason == "Infeasible" and each.type == _RESIZE_PENDING:
            return True
    return False


def _is_resizing(spec: wire.PodSpec, status: wire.PodStatus, conditions: tuple[wire.PodCondition, ...]) -> bool:
    """Whether the container statuses may say something that the spec does not."""
    if not (status.container_statuses or status.init_container_statuses):
        return False
    if _is_infeasible(conditions):
        return True
    asked = {container.name: container.resources.requests for container in lasting_containers(spec)}
    for entry in status.container_statuses + status.init_container_statuses:
        if entry.resources is not None and entry.name in asked:
            nothing_new: tuple[Quantities, ...] = (asked[entry.name], {})
            if entry.resources.requests not in nothing_new or entry.allocated_resources not in nothing_new:
                return True
    return False


def _read_deletion_time(text: str) -> int | None:
    """Any text makes a pod terminating, so rows may have some that is no time."""
    try:
        return parse_time(text)
    except ValueError:
        return None


def _find_time(status: wire.PodStatus, condition_type: str) -> int | None:
    """When this condition became True."""
    for each in status.conditions:
        if each.type == condition_type and each.status in _TRUE:
            try:  # not with `read_time`, since spelling out the path costs as much as the rest
                return parse_time(each.last_transition_time) if each.last_transition_time else None
            except ValueError as error:
                path = f"status.conditions[{status.conditions.index(each)}].lastTransitionTime"
                raise Fault(path, str(error)) from None
    return None


POD = Kind(
    wire.Pod,
    ("v1",),
    build_pod,
    plural="pods",
    namespaced=True,
    topic="pods",
    required=True,
    annotations=_POD_ANNOTATIONS,
    labels=SHAPE_LABELS | MEMBER_LABELS,
    keeps_ignored_keys=True,
    slim=slim_pod,
)
