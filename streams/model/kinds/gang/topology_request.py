"""Reads the three ways in which a gang asks to be kept close."""

from typing import Literal

import msgspec

from streams.model.base import limits
from streams.model.base.faults import check_count, quote
from streams.model.base.fields import read_digits, read_embedded
from streams.model.base.meta import NonEmpty, Wire
from streams.model.kinds.gang import wire
from streams.model.kinds.gang.objects import TopologyRequest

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


def _invalid(annotation: str, wanted: str, text: str) -> TopologyRequest:
    return TopologyRequest(fault=f"annotation {annotation} must be {wanted}, got {quote(text)}")
