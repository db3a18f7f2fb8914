"""How the children of one parent share an amount of one resource. Python integers: the products overflow 64 bits."""

from collections.abc import Sequence


def scale_mins(mins: Sequence[int], amount: int) -> Sequence[int]:
    """Shrinks mins that promise more than there is."""
    promised = sum(mins)
    return [amount * least // promised for least in mins] if promised > amount else mins


def share(amount: int, mins: Sequence[int], asks: Sequence[int], weights: Sequence[int]) -> list[int]:
    """Each child gets its min, and the rest goes by weight to those that ask for more. Give them in name order."""
    if amount >= sum(asks) and 0 not in weights:
        return list(asks)
    shares = list(map(min, asks, mins))
    pool = amount - sum(shares)
    hungry = [child for child, ask in enumerate(asks) if shares[child] < ask and weights[child] > 0]
    while pool > 0 and hungry:
        for child, part in zip(hungry, _split(pool, [weights[child] for child in hungry]), strict=True):
            shares[child] += part
        pool = 0
        for child in hungry:
            if shares[child] > asks[child]:
                pool += shares[child] - asks[child]
                shares[child] = asks[child]
        hungry = [child for child in hungry if shares[child] < asks[child]]
    return shares


def _split(pool: int, weights: list[int]) -> list[int]:
    """The units that rounding leaves over go to the largest remainders; of equals, to the first."""
    weight_sum = sum(weights)
    parts = [pool * weight // weight_sum for weight in weights]
    if left_over := pool - sum(parts):
        shortfalls = [-(pool * weight % weight_sum) for weight in weights]
        for index in sorted(range(len(weights)), key=shortfalls.__getitem__)[:left_over]:
            parts[index] += 1
    return parts
