"""The custom resources of batch scheduling: PodGroup, ElasticQuota and HyperNode."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Annotated, Literal

from msgspec import Meta

from streams.model import limits
from streams.model.faults import Fault
from streams.model.wire.meta import Count, LabelKeys, NonEmpty, Positive, Quantities, StoredManifest, Text, Wire
from streams.model.wire.selectors import LabelSelector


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


class PodGroupSpec(Wire, frozen=True):
    min_member: Count = 0
    min_task_member: Annotated[dict[Text, Count], Meta(max_length=limits.MOST_TERMS)] = {}
    min_resources: Quantities = {}
    network_topology: NetworkTopology | None = None
    sub_group_policy: Annotated[tuple[SubGroupPolicy, ...], Meta(max_length=limits.MOST_TERMS)] = ()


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
    pattern: Annotated[str, Meta(min_length=1, max_length=limits.MOST_PATTERN_CHARACTERS)]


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
    tier_name: Text = ""
    members: Annotated[tuple[Member, ...], Meta(max_length=limits.MOST_MEMBERS)] = ()


class HyperNode(StoredManifest, frozen=True, kw_only=True):
    """One domain of the network, such as a rack."""

    spec: HyperNodeSpec = HyperNodeSpec()
