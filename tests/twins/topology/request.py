"""The three spellings of a request, and the domains that one allows."""

import json
import re
from typing import NamedTuple

from tests.twins.gang.definition import PREFIX, TOPOLOGY_KEYS
from tests.twins.objects import age_order, annotation, dig, name_of

GATHER_KEY = PREFIX + "network-topology-spec"


class Request(NamedTuple):
    limit: int | None = None  # None is soft
    is_valid: bool = True

    @property
    def is_hard(self):
        return self.limit is not None or not self.is_valid


SOFT, INVALID = Request(), Request(is_valid=False)


def of_job(tree, unit):
    return next(filter(None, (of_gang(tree, gang) for _, gang in sorted(unit.gangs.items()))), None)


def of_gang(tree, gang):
    source = gang.definition.source if gang.definition else {}
    members = [pod.json for pod in gang.members_in("pending", "held", "running")]
    return of_spec(tree, dig(source, "spec")) or of_strategy(tree, annotation(source, GATHER_KEY)) or of_pods(members)


def of_spec(tree, spec):
    """Of a PodGroup's spec, or of one of its partition policies."""
    asked = (spec or {}).get("networkTopology")
    if asked is None:
        return None
    if asked.get("mode") == "soft":
        return SOFT
    if "highestTierAllowed" in asked:
        return Request(asked["highestTierAllowed"])
    return lowest_of(tree, [asked["highestTierName"]] if "highestTierName" in asked else [])


def of_strategy(tree, text):
    if text is None:
        return None
    try:
        layers = [each["layer"] for each in json.loads(text)["gatherStrategy"] if each["strategy"] == "MustGather"]
    except (ValueError, TypeError):
        return INVALID
    return lowest_of(tree, [layer for layer in layers if layer != "ClusterTopologyLayer"])


def lowest_of(tree, tier_names):
    tiers = [tree.tier_named(name) for name in tier_names]
    return INVALID if None in tiers else Request(min(tiers, default=None))


def of_pods(pods):
    asking = [pod for pod in pods if any(annotation(pod, key) is not None for key in TOPOLOGY_KEYS)]
    if not asking:
        return None
    newest = max(asking, key=lambda pod: (age_order(pod), name_of(pod)))
    mode, tier = (annotation(newest, key) for key in TOPOLOGY_KEYS)
    mode = (mode or "hard").lower()
    if mode not in ("hard", "soft") or not (tier is None or re.fullmatch("[0-9]+", tier)):
        return INVALID
    return SOFT if mode == "soft" or tier is None else Request(int(tier))


def candidates(tree, request, peers):
    anchor = tree.anchor(peers)
    if not request.is_valid:
        return []
    if not request.is_hard:
        return [tree.root] if anchor else [*(domain for domain in tree.domains if domain.nodes), tree.root]
    if anchor:
        return [domain for domain in anchor.lineage[:-1] if domain.tier <= request.limit][-1:]
    return [domain for domain in tree.domains if domain.nodes and domain.tier <= request.limit]
