"""The JSON of a HyperNode."""

from typing import Annotated, Literal

from msgspec import Meta

from streams.model.base import limits
from streams.model.base.faults import Fault
from streams.model.base.meta import Count, NonEmpty, StoredManifest, Text, Wire
from streams.model.base.selectors.wire import LabelSelector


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
