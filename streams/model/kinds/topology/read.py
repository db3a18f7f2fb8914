"""Builds a HyperNode."""

from streams.model.base import limits
from streams.model.base.faults import Fault, check_count, quote
from streams.model.base.fields import read_metadata
from streams.model.base.selectors.read import build_label_selector
from streams.model.kinds.kind import Kind
from streams.model.kinds.topology import wire
from streams.model.kinds.topology.objects import HyperNode


def build_hyper_node(hyper_node: wire.HyperNode) -> HyperNode:
    members = {f"spec.members[{index}]": member for index, member in enumerate(hyper_node.spec.members)}
    patterns = sum(member.selector.regex_match is not None for member in members.values())
    check_count(patterns, limits.MOST_PATTERNS, "patterns", "spec.members")
    for path, member in members.items():
        if member.selector.regex_match:
            _check_pattern(member.selector.regex_match.pattern, f"{path}.selector.regexMatch.pattern")
    nodes = [member.selector for member in members.values() if member.type == "Node"]
    children = {path: member.selector.exact_match for path, member in members.items() if member.type == "HyperNode"}
    selectors = [build_label_selector(selector.label_match) for selector in nodes]
    return HyperNode(
        **read_metadata(hyper_node.metadata, namespaced=False),
        tier=hyper_node.spec.tier,
        tier_name=hyper_node.spec.tier_name,
        node_names=tuple(selector.exact_match.name for selector in nodes if selector.exact_match),
        node_patterns=tuple(selector.regex_match.pattern for selector in nodes if selector.regex_match),
        node_selectors=tuple(selector for selector in selectors if selector and selector.requirements),
        children=tuple(match.name for match in children.values() if match),
        ignored_members=tuple(path for path, match in children.items() if match is None),
    )


def _check_pattern(pattern: str, path: str) -> None:
    """RE2 has Go's syntax, and no pattern makes it run for ever."""
    import re2  # few inputs need it, and every command pays for an import at the top

    options = re2.Options()
    options.log_errors = False
    options.max_mem = limits.MOST_PATTERN_BYTES
    try:
        re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").partition(":")[0]
        if "too large" in cause:
            cause = f"it must compile to at most {limits.format_size(limits.MOST_PATTERN_BYTES)}"
        raise Fault(path, f"must be a regular expression in RE2 syntax ({cause}), got {quote(pattern)}") from None


HYPER_NODE = Kind(
    wire.HyperNode, ("topology.volcano.sh/v1alpha1",), build_hyper_node, plural="hypernodes", topic="hyper-nodes"
)
