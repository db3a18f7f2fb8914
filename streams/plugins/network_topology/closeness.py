"""Which of a member's feasible nodes keep it nearest to its job."""

from collections.abc import Sequence

import numpy as np

from streams.engine.base.columns import Floats, Integers, Mask, Values
from streams.engine.placement.checks import RelativeScorer
from streams.model.base.objects import Amounts
from streams.plugins.network_topology.network import Network
from streams.plugins.network_topology.tree import ROOT


def nearest(network: Network, feasible: Mask, peer_sets: Sequence[Integers], requests: Amounts, left: int) -> Mask:
    """The nodes of one leaf: the closest to each set of peers in turn, then the tightest for `left` more pods."""
    tree, leaf_of = network.tree, network.leaf_of
    leaves = np.flatnonzero(np.bincount(leaf_of[feasible]))
    for peers in peer_sets:
        if len(leaves) > 1 and len(peers):
            for near in tree.closeness(peers):
                leaves = leaves[near[leaves] == near[leaves].max()]
    if len(leaves) == 1:
        leaf = int(leaves[0])
    else:
        leaf = _tightest(network, leaves, np.bincount(leaf_of, network.nodes.copies(requests) * feasible), left)
    chosen: Mask = feasible & (leaf_of == leaf)
    return chosen


def _tightest(network: Network, leaves: Integers, room_by_leaf: Values, left: int) -> int:
    tree, domain = network.tree, ROOT
    while len(leaves) > 1:
        # The domain's direct nodes form one more group, under the domain's own name.
        groups = np.where(leaves == domain, domain, tree.ancestor_at[tree.depth(domain) + 1][leaves])
        room = np.bincount(groups, room_by_leaf[leaves]).tolist()
        domain = min(
            set(groups.tolist()),
            key=lambda group: (
                room[group] < left,
                room[group] if room[group] >= left else -room[group],
                tree.names[group],
            ),
        )
        leaves = leaves[groups == domain]
    return int(leaves[0])


class ClosenessScorer(RelativeScorer):
    """For people to read. It never picks the winner: `nearest` has left only nodes that score alike."""

    def __init__(self, network: Network, peers: Integers) -> None:
        self._network = network
        self._peers = peers

    def score_among(self, feasible: Mask) -> Values:
        tree, peers = self._network.tree, self._peers
        if not (len(peers) and tree.tiers):
            return 0.0
        anchor = tree.common_ancestor(peers.tolist())
        top, low = tree.tier_of[ROOT], tree.tiers[0]
        shared_tiers = (tree.tier_of[tree.common_ancestor((domain, anchor))] for domain in range(tree.none))
        by_domain: Floats = np.array([50 * (top - tier) // (top - low) for tier in shared_tiers], np.float64)
        by_domain += 50 * tree.closeness(peers)[0] // len(peers)
        return by_domain[self._network.leaf_of]
