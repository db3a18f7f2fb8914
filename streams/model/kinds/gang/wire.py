"""The JSON of a PodGroup, of a Workload, and of a pod's references to them."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Annotated, Literal

from msgspec import Meta

from streams.model.base import limits
from streams.model.base.meta import (
    Count,
    LabelKeys,
    NonEmpty,
    Positive,
    Present,
    Quantities,
    StoredManifest,
    Text,
    Wire,
)
from streams.model.base.selectors.wire import LabelSelector


class NetworkTopology(Wire, frozen=True):
    mode: Literal["", "hard", "soft"] = ""
    highest_tier_allowed: Count | None = None
    highest_tier_name: Text = ""


class SubGroupPolicy(Wire, frozen=True):
    name: Text = ""
    label_selector: LabelSelector | None = None
    match_label_keys: LabelKeys = ()
    sub_group_size: Positive = 1
    min_sub_groups: Count = 0
    network_topology: NetworkTopology | None = None


class GangPolicy(Wire, frozen=True):
    min_count: Positive


class SchedulingPolicy(Wire, frozen=True):
    gang: GangPolicy | None = None
    basic: Present | None = None


class DisruptionMode(Wire, frozen=True):
    all: Present | None = None


class SchedulingConstraints(Wire, frozen=True):
    topology: Annotated[tuple[Present, ...], Meta(max_length=limits.MOST_TERMS)] = ()


class PodGroupSpec(Wire, frozen=True):
    min_member: Count = 0
    min_task_member: Annotated[dict[Text, Count], Meta(max_length=limits.MOST_TERMS)] = {}
    min_resources: Quantities = {}
    priority_class_name: Text = ""
    queue: Text = ""
    network_topology: NetworkTopology | None = None
    sub_group_policy: Annotated[tuple[SubGroupPolicy, ...], Meta(max_length=limits.MOST_TERMS)] = ()
    # The fields of Kubernetes' own PodGroup.
    scheduling_policy: SchedulingPolicy | None = None
    disruption_mode: DisruptionMode | Text | None = None
    scheduling_constraints: SchedulingConstraints | None = None
    parent_composite_pod_group_name: Text = ""
    resource_claims: Annotated[tuple[Present, ...], Meta(max_length=limits.MOST_TERMS)] = ()


class PodGroup(StoredManifest, frozen=True, kw_only=True):
    """A gang: pods that are placed together or not at all."""

    spec: PodGroupSpec = PodGroupSpec()


class WorkloadPodGroup(Wire, frozen=True):
    name: NonEmpty
    policy: SchedulingPolicy


class WorkloadSpec(Wire, frozen=True):
    pod_groups: Annotated[tuple[WorkloadPodGroup, ...], Meta(max_length=limits.MOST_TERMS)] = ()


class Workload(StoredManifest, frozen=True, kw_only=True):
    """The gangs of one job, as Kubernetes 1.35 declares them."""

    spec: WorkloadSpec = WorkloadSpec()


class SchedulingGroup(Wire, frozen=True):
    pod_group_name: Text = ""


class WorkloadReference(Wire, frozen=True):
    name: Text = ""
    pod_group: Text = ""
    pod_group_replica_key: Text = ""
