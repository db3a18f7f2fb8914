"""How the children of one parent share an amount of one resource. Python integers: the products overflow 64 bits."""

from collections.abc import Iterable, Sequence


def scale_mins(mins: Sequence[int], amount: int) -> Sequence[int]:
    """Shrinks mins that promise more than there is."""
    promised = sum(mins)
    return [amount * least // promised for least in mins] if promised > amount else mins


def share(
    amount: int, mins: Sequence[int], asks: Sequence[int], weights: Sequence[int], tiers: Iterable[Sequence[int]]
) -> list[int]:
    """Each child gets its min, and the rest goes to those that ask for more: tier by tier, and by weight within one.

    Give the children in name order. A tier is a list of their places.
    """
    if amount >= sum(asks) and 0 not in weights:
        return list(asks)
    shares = list(map(min, asks, mins))
    pool = amount - sum(shares)
    for tier in tiers:
        if pool <= 0:
            break
        if len(tier) > 1:
            pool = _lend(pool, tier, shares, asks, weights)
        elif weights[child := tier[0]]:  # under fair share, nearly every tier is of one
            part = min(pool, asks[child] - shares[child])
            shares[child] += part
            pool -= part
    return shares


def _lend(pool: int, tier: Sequence[int], shares: list[int], asks: Sequence[int], weights: Sequence[int]) -> int:
    """Adds to the shares. Returns what is left."""
    hungry = [child for child in tier if shares[child] < asks[child] and weights[child] > 0]
    while pool > 0 and hungry:
        for child, part in zip(hungry, _split(pool, [weights[child] for child in hungry]), strict=True):
            shares[child] += part
        pool = 0
        for child in hungry:
            if shares[child] > asks[child]:
                pool += shares[child] - asks[child]
                shares[child] = asks[child]
        hungry = [child for child in hungry if shares[child] < asks[child]]
    return pool


def _split(pool: int, weights: list[int]) -> list[int]:
    """The units that rounding leaves over go to the largest remainders; of equals, to the first."""
    weight_sum = sum(weights)
    parts = [pool * weight // weight_sum for weight in weights]
    if left_over := pool - sum(parts):
        shortfalls = [-(pool * weight % weight_sum) for weight in weights]
        for index in sorted(range(len(weights)), key=shortfalls.__getitem__)[:left_over]:
            parts[index] += 1
    return parts
