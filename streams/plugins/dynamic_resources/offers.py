"""What a pool offers to a pod's wants, and the problem that a node's offers make together."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct

from streams.model.kinds.dra.objects import Attribute
from streams.model.kinds.dra.slices import qualify
from streams.plugins.dynamic_resources.cel.selector import Selector, Verdicts
from streams.plugins.dynamic_resources.pools import Consumption, Pool, members
from streams.plugins.dynamic_resources.search import Option, Problem
from streams.plugins.dynamic_resources.wants import Want, Wants, selectors_of, tolerated


class Share(Struct, frozen=True, gc=False):
    """The devices of one pool that concern one want."""

    selected: int
    takeable: int  # those of them that it could take if none were in use
    faults: tuple[tuple[int, int], ...]  # each device on which a selector faults, with that selector's index


class Offer(Struct, frozen=True, cache_hash=True, gc=False):
    """It has no names, so like pools on many nodes make equal offers."""

    shares: tuple[Share, ...]  # by want
    is_whole: bool  # the pool is complete and valid
    values: tuple[tuple[Attribute | None, ...], ...]  # by constraint and device
    consumption: tuple[Consumption, ...]
    counter_nanos: tuple[int, ...]


Stock = tuple[tuple[Offer, int], ...]  # what reaches a node: each offer, with the devices of its pool that are in use


class OfferReader:
    def __init__(self, wants: Wants) -> None:
        self._wants = wants
        self._selectors = [selectors_of(want) for want in wants]
        self._takes_all = any(want.alternative.count is None for want in wants)
        # Each claim numbers its own constraints.
        self._attributes = {(want.claim, index): name for want in wants for index, name in want.alternative.matched}
        self._constraints = [
            tuple(list(self._attributes).index((want.claim, index)) for index, _ in want.alternative.matched)
            for want in wants
        ]

    def offer(self, pool: Pool, reaching: int) -> Offer | None:
        """None if the pool makes no difference."""
        judged: dict[Selector, Verdicts] = {}  # since wants often have selectors in common
        shares = tuple(_share(*each, pool, reaching, judged) for each in zip(self._wants, self._selectors, strict=True))
        if not (any(share.selected or share.faults for share in shares) or (self._takes_all and pool.problem)):
            return None
        values = tuple(_values_of(name, pool) for name in self._attributes.values())
        return Offer(shares, not pool.problem, values, pool.consumption, tuple(pool.counter_nanos))

    def problem(self, stock: Stock) -> tuple[Problem, list[tuple[int, int]]]:
        """With the index of the offer and of the device for each of its own devices.

        It leaves out the devices that no want can take, so that more nodes have the same problem.
        """
        available = [[self._available(index, *each) for each in stock] for index in range(len(self._wants))]
        places = sorted({(at, it) for row in available for at, devices in enumerate(row) for it in members(devices)})
        options = [self._option(index, stock, row, places) for index, row in enumerate(available)]
        by_request = groupby(options, key=lambda option: self._wants[option.want][:2])
        first_counters, counters_left = _counters_left(stock)
        problem = Problem(
            tuple(tuple(request) for _, request in by_request),
            tuple(
                _alike([stock[at][0].values[constraint][device] for at, device in places])
                for constraint in range(len(self._attributes))
            ),
            tuple(
                tuple((first_counters[at] + counter, nanos) for counter, nanos in stock[at][0].consumption[device])
                for at, device in places
            ),
            counters_left,
        )
        return problem, places

    def _available(self, want: int, offer: Offer, in_use: int) -> int:
        takeable = offer.shares[want].takeable
        return takeable if self._wants[want].alternative.admin_access else takeable & ~in_use

    def _option(self, index: int, stock: Stock, available: list[int], places: list[tuple[int, int]]) -> Option:
        want, needs = self._wants[index], self._wants[index].alternative.count
        devices = sum(1 << own for own, (at, device) in enumerate(places) if available[at] >> device & 1)
        if needs is None:
            needs = max(1, sum(offer.shares[index].selected.bit_count() for offer, _ in stock))
            if any(offer.shares[index].faults or not offer.is_whole for offer, _ in stock):
                devices = 0
        return Option(index, want.claim, needs, devices, want.alternative.admin_access, self._constraints[index])


def first_fault(stock: Stock, want_count: int) -> tuple[int, int] | None:
    """The want and the selector that fault first on a free device."""
    faults = (
        (want, selector)
        for want in range(want_count)
        for offer, in_use in stock
        for device, selector in offer.shares[want].faults
        if not in_use >> device & 1
    )
    return next(faults, None)


def _share(
    want: Want, selectors: Sequence[Selector], pool: Pool, reaching: int, judged: dict[Selector, Verdicts]
) -> Share:
    selected, faults = reaching & pool.supported, []
    for index, selector in enumerate(selectors):
        if not selected:
            break
        if (verdicts := judged.get(selector)) is None:
            verdicts = judged[selector] = selector.over(pool.table)
        if faulty := selected & verdicts.faulty:
            faults += [(device, index) for device in members(faulty)]
        selected &= verdicts.selected
    takeable = tolerated(want, pool, selected if want.alternative.admin_access else selected & ~pool.uncounted)
    for _, name in want.alternative.matched:
        takeable &= sum(1 << row for row, value in enumerate(_values_of(name, pool)) if value)
    return Share(selected, takeable, tuple(sorted(faults)))


def _values_of(attribute: str, pool: Pool) -> tuple[Attribute | None, ...]:
    """By device."""
    name = qualify(pool.driver, attribute)
    return tuple([device.attributes.get(name) for device in pool.devices])


def _alike(values: list[Attribute | None]) -> tuple[int, ...]:
    having: defaultdict[Attribute | None, int] = defaultdict(int)
    for index, value in enumerate(values):
        having[value] |= 1 << index
    return tuple(having[value] for value in values)


def _counters_left(stock: Stock) -> tuple[list[int], tuple[int, ...]]:
    """The counters of all offers in one list, and where each offer's begin."""
    firsts: list[int] = []
    left: list[int] = []
    for offer, in_use in stock:
        firsts.append(len(left))
        left += offer.counter_nanos
        for device in members(in_use) if offer.counter_nanos else ():
            for counter, nanos in offer.consumption[device]:
                left[firsts[-1] + counter] -= nanos
    return firsts, tuple(left)
