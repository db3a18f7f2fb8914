"""The custom resources of batch scheduling: PodGroup, ElasticQuota and HyperNode."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Literal

from streams.model.faults import Fault
from streams.model.wire.meta import Count, NonEmpty, Positive, Quantities, StoredManifest, Wire
from streams.model.wire.selectors import LabelSelector


class NetworkTopology(Wire, frozen=True):
    mode: Literal["", "hard", "soft"] = ""
    highest_tier_allowed: Count | None = None
    highest_tier_name: str = ""


class SubGroupPolicy(Wire, frozen=True):
    name: str = ""
    label_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    sub_group_size: Positive = 1
    min_sub_groups: Count = 0
    network_topology: NetworkTopology | None = None


class PodGroupSpec(Wire, frozen=True):
    min_member: Count = 0
    min_task_member: dict[str, Count] = {}
    min_resources: Quantities = {}
    network_topology: NetworkTopology | None = None
    sub_group_policy: tuple[SubGroupPolicy, ...] = ()


class PodGroup(StoredManifest, frozen=True, kw_only=True):
    """A gang: pods that are placed together or not at all."""

    spec: PodGroupSpec = PodGroupSpec()


class ElasticQuotaSpec(Wire, frozen=True):
    min: Quantities = {}
    max: Quantities = {}


class ElasticQuota(StoredManifest, frozen=True, kw_only=True):
    """A share of the cluster: `min` is promised, and idle capacity may be borrowed up to `max`."""

    spec: ElasticQuotaSpec = ElasticQuotaSpec()


class ExactMatch(Wire, frozen=True):
    name: NonEmpty


class RegexMatch(Wire, frozen=True):
    pattern: NonEmpty


class MemberSelector(Wire, frozen=True):
    exact_match: ExactMatch | None = None
    regex_match: RegexMatch | None = None
    label_match: LabelSelector | None = None

    def __post_init__(self) -> None:
        if [self.exact_match, self.regex_match, self.label_match].count(None) != 2:
            raise Fault("", "must have exactly one of exactMatch, regexMatch and labelMatch")


class Member(Wire, frozen=True):
    type: Literal["Node", "HyperNode"]
    selector: MemberSelector


class HyperNodeSpec(Wire, frozen=True):
    tier: Count = 0
    tier_name: str = ""
    members: tuple[Member, ...] = ()


class HyperNode(StoredManifest, frozen=True, kw_only=True):
    """One domain of the network, such as a rack."""

    spec: HyperNodeSpec = HyperNodeSpec()
