"""Which quota comes first, in borrowing and in the order of turns."""

import math
from fractions import Fraction

from tests.twins.profile import is_on, profiles_of
from tests.twins.quota.past_use import meter_of
from tests.twins.quota.tree import NAME, Tree


def standing(world, tree, name):
    quota = tree[name]
    weight = quota.weights.get(tree.fair_resource)
    if weight is None:
        return -quota.priority, 0
    return -quota.priority, Fraction(meter_of(world, name).past_use, weight) if weight else math.inf


def in_turn_order(world):
    """The pods that may be tried now."""
    tree = Tree(world)
    if not any(is_on(profile, NAME, "preFilter") for profile in profiles_of(world.config)):
        return world.queue()

    def standings(pod):
        name = tree.wanted_by(pod)
        line = [name, *tree.ancestors(name)] if name in tree.quotas and tree.holds_pods(name) else []
        return [standing(world, tree, each) for each in reversed(line)] + [(0, 0)] * (len(tree.quotas) - len(line))

    return sorted(world.queue(), key=lambda pod: (-world.priority(pod), standings(pod)))
