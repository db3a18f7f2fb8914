"""Reads the network: a HyperNode, and the three ways in which a gang asks to be kept close."""

from typing import Literal

import msgspec

from streams.model import limits
from streams.model.faults import Fault, check_count, quote
from streams.model.gang import TopologyRequest
from streams.model.parse.fields import read_digits, read_embedded, read_metadata
from streams.model.parse.selectors import build_label_selector
from streams.model.topology import HyperNode
from streams.model.wire import batch as wire
from streams.model.wire.meta import NonEmpty, Wire

GATHER_SPEC = "gang.scheduling.koordinator.sh/network-topology-spec"
MODE = "volcano.sh/network-topology-mode"
HIGHEST_TIER = "volcano.sh/network-topology-highest-tier"

_WHOLE_CLUSTER = "ClusterTopologyLayer"
_SOFT = TopologyRequest()


class _GatherRule(Wire, frozen=True):
    layer: NonEmpty
    strategy: Literal["MustGather", "PreferGather"]


class _GatherSpec(Wire, frozen=True):
    gather_strategy: tuple[_GatherRule, ...] | None = None


_GATHER_SPEC = msgspec.json.Decoder(_GatherSpec)


def build_request(request: wire.NetworkTopology | None) -> TopologyRequest | None:
    """From a PodGroup's `networkTopology`."""
    if request is None:
        return None
    if request.mode == "soft":
        return _SOFT
    if request.highest_tier_allowed is not None:
        return TopologyRequest(highest_tier=request.highest_tier_allowed)
    return TopologyRequest(tier_names=(request.highest_tier_name,)) if request.highest_tier_name else _SOFT


def read_gather_spec(text: str) -> TopologyRequest | None:
    """From Koordinator's annotation."""
    if not text:
        return None
    spec = read_embedded(text, _GATHER_SPEC)
    if spec is None:
        return _invalid(GATHER_SPEC, "JSON with a gatherStrategy of layers, each MustGather or PreferGather", text)
    layers = [rule.layer for rule in spec.gather_strategy or () if rule.strategy == "MustGather"]
    check_count(len(layers), limits.MOST_TIERS, "layers", f"metadata.annotations.{GATHER_SPEC}")
    return TopologyRequest(tier_names=tuple(layer for layer in layers if layer != _WHOLE_CLUSTER))


def read_pod_request(annotations: dict[str, str]) -> TopologyRequest | None:
    """From Volcano's pod annotations."""
    mode, tier = annotations.get(MODE, ""), annotations.get(HIGHEST_TIER, "")
    if not mode and not tier:
        return None
    if mode.lower() not in ("", "hard", "soft"):
        return _invalid(MODE, "hard or soft", mode)
    highest_tier = read_digits(tier)
    if tier and highest_tier is None:
        return _invalid(HIGHEST_TIER, "a whole number", tier)
    return _SOFT if mode.lower() == "soft" else TopologyRequest(highest_tier=highest_tier)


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


def _invalid(annotation: str, wanted: str, text: str) -> TopologyRequest:
    return TopologyRequest(fault=f"annotation {annotation} must be {wanted}, got {quote(text)}")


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
