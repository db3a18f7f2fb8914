"""Volcano's HyperNode: one domain of the network."""

from streams.model.base.objects import Object
from streams.model.base.selectors.objects import LabelSelector


class HyperNode(Object, frozen=True, kw_only=True):
    kind = "HyperNode"

    tier: int = 0
    tier_name: str = ""
    node_names: tuple[str, ...] = ()
    node_patterns: tuple[str, ...] = ()  # each is known to compile in RE2
    node_selectors: tuple[LabelSelector, ...] = ()  # none is empty
    children: tuple[str, ...] = ()
    ignored_members: tuple[str, ...] = ()  # the paths of HyperNode members that are not matched by exact name
