"""Refuses the claims whose selectors do not compile, or would keep the cluster's other pods waiting for long.

The work is counted from the claims and slices alone. No answer is taken as known, so a restored engine agrees.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from streams.engine.base.cache import Cache
from streams.model.kinds.dra.objects import ResourceClaim
from streams.plugins.dynamic_resources.cel.selector import MOST_ANSWERS, Selector, compile_selector
from streams.plugins.dynamic_resources.cel.table import Column, Field, Reading
from streams.plugins.dynamic_resources.pools import Pool, Pools
from streams.plugins.dynamic_resources.wants import Wants

# Each is for all of a pod's claims together.
MOST_STEPS_FOR_ONE_DEVICE = 40_000
MOST_STEPS_FOR_ALL_DEVICES = 20_000_000
MOST_POOL_TESTS = 2_000_000  # of one pool, by one request or one of its selectors

_MOST_RUN_COUNTS = 128


class Limits:
    def __init__(self, pools: Pools) -> None:
        self._pools = pools
        self._run_counts: Cache[Selector, _RunCount] = Cache(_RunCount, _MOST_RUN_COUNTS)

    def problems(self, wants: Wants, claims: Sequence[ResourceClaim]) -> Iterator[str]:
        """Only the first is taken, so each test may count on those before it."""
        titles: dict[Selector, str] = {}
        for expression, title in _first_uses(wants, claims).items():
            if isinstance(selector := compile_selector(expression), str):
                yield f"{title}: CEL compile error: {selector}"
            else:
                titles[selector] = title
                if sum([each.steps for each in titles]) > MOST_STEPS_FOR_ONE_DEVICE:
                    limit = f"{MOST_STEPS_FOR_ONE_DEVICE:,} steps for one device"
                    yield f"the selectors of its claims together could take over {limit}"
        pools = self._pools.all() if wants else []
        if (tests := sum([1 + len(want.expressions) for want in wants])) * len(pools) > MOST_POOL_TESTS:
            yield f"its claims have {tests:,} requests and selectors, too many to test on each of {len(pools):,} pools"
        runs = {selector: self._run_counts[selector].over(pools) for selector in titles}
        steps = {selector: selector.steps * count for selector, count in runs.items()}
        if sum(steps.values()) > MOST_STEPS_FOR_ALL_DEVICES:
            slowest = max(steps, key=steps.__getitem__)
            yield (
                f"the selectors of its claims could take over {MOST_STEPS_FOR_ALL_DEVICES:,} steps for all devices: "
                f"{titles[slowest]} would run {runs[slowest]:,} times, since what it reads differs between devices"
            )


def _first_uses(wants: Wants, claims: Sequence[ResourceClaim]) -> dict[str, str]:
    """Each expression, with the title of the first selector that has it."""
    titles: dict[str, str] = {}
    for want in wants:
        for index, expression in enumerate(want.expressions):
            if expression not in titles:
                titles[expression] = want.selector_title(index, claims)
    return titles


class _RunCount:
    """How often one selector would run, to judge every device."""

    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self._pools: list[Pool] | None = None
        self._readings: dict[Pool, Reading] = {}
        self._count = 0

    def over(self, pools: list[Pool]) -> int:
        """The readings of the pools that have not changed are kept."""
        if pools is not self._pools:
            kept, self._readings, self._pools = self._readings, {}, pools
            distinct: dict[Reading, Reading] = {}
            for pool in pools:
                reading = kept.get(pool) or self._selector.reading_of(pool.table)
                self._readings[pool] = distinct.setdefault(reading, reading)
            by_driver = groupby(self._readings.values(), key=lambda reading: reading.driver)
            self._count = sum(_count_runs(list(readings)) for _, readings in by_driver)
        return self._count


def _count_runs(readings: list[Reading]) -> int:
    """Once for all devices that look alike, if the selector can keep that many answers. Else once for each."""
    looks: set[tuple[tuple[Field, ...], Column]] = set()
    for reading in dict.fromkeys(readings):
        looks.update((reading.names, row) for row in reading.rows())
        if len(looks) > MOST_ANSWERS:
            return sum(each.device_count for each in readings)
    return len(looks)
