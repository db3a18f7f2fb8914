"""Reads Kubernetes' own gangs: a PodGroup's scheduling policy, a Workload, and a pod's reference to either."""

from msgspec.structs import replace

from streams.model.base.faults import Fault, quote
from streams.model.base.fields import read_metadata
from streams.model.kinds.gang import wire
from streams.model.kinds.gang.objects import GangDefinition, Workload, WorkloadEntry
from streams.model.kinds.kind import Kind

NATIVE_GROUP = "scheduling.k8s.io/"
POD_GROUP_VERSIONS = tuple(NATIVE_GROUP + version for version in ("v1beta1", "v1alpha3", "v1alpha2"))


def define_native(spec: wire.PodGroupSpec, annotated: GangDefinition) -> GangDefinition:
    """`annotated` has what the PodGroup's annotations say."""
    mode = spec.disruption_mode
    return replace(
        annotated,
        min_member=_read_minimum(spec.scheduling_policy, "spec.schedulingPolicy"),
        native=True,
        goes_whole=mode.all is not None if isinstance(mode, wire.DisruptionMode) else mode == "PodGroup",
        fault=_find_unsupported(spec) or annotated.fault,
    )


def _read_minimum(policy: wire.SchedulingPolicy | None, path: str) -> int:
    if policy is None or (policy.gang is None) == (policy.basic is None):
        raise Fault(path, "must have either gang or basic")
    return policy.gang.min_count if policy.gang else 0


def _find_unsupported(spec: wire.PodGroupSpec) -> str:
    fields = {
        "schedulingConstraints.topology": spec.scheduling_constraints and spec.scheduling_constraints.topology,
        "parentCompositePodGroupName": spec.parent_composite_pod_group_name,
        "resourceClaims": spec.resource_claims,
    }
    return next((f"Moorline cannot honour its PodGroup's spec.{name}" for name, value in fields.items() if value), "")


def find_native_name(
    namespace: str, group: wire.SchedulingGroup | None, reference: wire.WorkloadReference | None
) -> tuple[str, WorkloadEntry | None]:
    """The gang's name within the namespace. It is empty if neither field names one."""
    if group and group.pod_group_name:
        return group.pod_group_name, None
    if reference and reference.name and reference.pod_group:
        parts = filter(None, (reference.name, reference.pod_group, reference.pod_group_replica_key))
        return ":".join(parts), WorkloadEntry(f"{namespace}/{reference.name}", reference.pod_group)
    return "", None


def build_workload(workload: wire.Workload) -> Workload:
    definitions: dict[str, GangDefinition] = {}
    for index, entry in enumerate(workload.spec.pod_groups):
        path = f"spec.podGroups[{index}]"
        if entry.name in definitions:
            raise Fault(f"{path}.name", f"repeats {quote(entry.name)}")
        definitions[entry.name] = GangDefinition(min_member=_read_minimum(entry.policy, f"{path}.policy"), native=True)
    return Workload(**read_metadata(workload.metadata, namespaced=True), definitions=definitions)


WORKLOAD = Kind(
    wire.Workload,
    (NATIVE_GROUP + "v1alpha1",),
    build_workload,
    plural="workloads",
    namespaced=True,
    skips_other_versions=True,  # from v1alpha2 on a Workload is only a template for PodGroups
)
