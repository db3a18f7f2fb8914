"""The JSON of a PodGroup."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from typing import Annotated, Literal

from msgspec import Meta

from streams.model.base import limits
from streams.model.base.meta import Count, LabelKeys, Positive, Quantities, StoredManifest, Text, Wire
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


class PodGroupSpec(Wire, frozen=True):
    min_member: Count = 0
    min_task_member: Annotated[dict[Text, Count], Meta(max_length=limits.MOST_TERMS)] = {}
    min_resources: Quantities = {}
    priority_class_name: Text = ""
    queue: Text = ""
    network_topology: NetworkTopology | None = None
    sub_group_policy: Annotated[tuple[SubGroupPolicy, ...], Meta(max_length=limits.MOST_TERMS)] = ()


class PodGroup(StoredManifest, frozen=True, kw_only=True):
    """A gang: pods that are placed together or not at all."""

    spec: PodGroupSpec = PodGroupSpec()
