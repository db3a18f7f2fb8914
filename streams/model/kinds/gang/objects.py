"""The ways to declare a gang, and what it may ask of the network."""

from collections.abc import Mapping

from msgspec import Struct

from streams.model.base.objects import Amounts, Object
from streams.model.base.selectors.objects import LabelSelector


class TopologyRequest(Struct, frozen=True):
    """Hard if it has a tier or tier names, of which the lowest is the limit; soft if it has neither."""

    highest_tier: int | None = None
    tier_names: tuple[str, ...] = ()
    fault: str = ""  # names a malformed annotation and its value


class Partitioning(Struct, frozen=True):
    """One entry of a PodGroup's `subGroupPolicy`."""

    name: str = ""
    selector: LabelSelector | None = None  # None takes every member
    label_keys: tuple[str, ...] = ()
    size: int = 1
    min_ready: int = 0
    topology: TopologyRequest | None = None


class GangDefinition(Struct, frozen=True, kw_only=True):
    min_member: int = 0
    min_task_member: Mapping[str, int] = {}
    min_resources: Amounts = {}  # without `count/`, `requests.` and `limits.` names
    match_policy: str = ""  # empty if absent or unknown
    volcano: bool = False  # from a Volcano PodGroup
    native: bool = False  # from Kubernetes' own PodGroup or Workload
    goes_whole: bool = False  # no member is surplus
    linked_gangs: tuple[str, ...] = ()  # each `namespace/name`
    fault: str = ""  # names a malformed `groups` annotation and its value, or a field that cannot be honoured
    topology: TopologyRequest | None = None  # `spec.networkTopology`, else Koordinator's annotation
    partitionings: tuple[Partitioning, ...] = ()


class WorkloadEntry(Struct, frozen=True):
    workload: str  # `namespace/name`
    name: str  # in its `spec.podGroups`


class Membership(Struct, frozen=True):
    """What a pod says of its gang."""

    gang: str  # `namespace/name`
    inline: bool = False  # named by a key that needs no PodGroup
    implied: bool = False  # named by no key: the gang `podgroup-<uid>` of a pod with Volcano's topology annotations
    definition: GangDefinition | None = None  # if inline, with a valid minimum
    fault: str = ""  # if inline: names the missing or malformed minimum
    task: str = ""
    index: int | None = None
    topology: TopologyRequest | None = None  # from Volcano's pod annotations
    entry: WorkloadEntry | None = None  # from `spec.workloadRef`


class PodGroup(Object, frozen=True, kw_only=True):
    kind = "PodGroup"

    api_version: str
    definition: GangDefinition
    priority_class_name: str = ""  # of a Volcano PodGroup
    queue: str = ""  # likewise, and never empty there


class Workload(Object, frozen=True, kw_only=True):
    kind = "Workload"

    definitions: Mapping[str, GangDefinition]  # by the name of an entry of `spec.podGroups`
