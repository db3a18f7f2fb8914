"""How one set of wants would fare on every node. It follows the pools whose use changes."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from streams.engine.base.cache import Cache
from streams.engine.base.columns import Integers
from streams.engine.state.nodes import NodeTable
from streams.model.kinds.dra.objects import SliceDevice
from streams.plugins.dynamic_resources.offers import Offer, OfferReader, Stock, first_fault
from streams.plugins.dynamic_resources.pools import Pool, Pools, Span
from streams.plugins.dynamic_resources.search import Miss, Picks, Problem, solve
from streams.plugins.dynamic_resources.wants import Wants

# A node's verdict. From FIRST_FAULT on, it is an index into `Survey.selectors`.
MET, GAVE_UP, UNMET, FIRST_FAULT = range(4)

_MOST_SURVEYS = 128
_MOST_ANSWERS = 1024  # of one survey

_Offers = tuple[tuple[Pool, Offer], ...]


class _Answer(NamedTuple):
    verdict: int
    picks: tuple[tuple[int, int, int], ...] = ()  # the index of each want, offer and device


class _Site(NamedTuple):
    """The nodes that the same offers reach."""

    offers: _Offers
    slots: int | list[int]


class Survey:
    def __init__(self, nodes: NodeTable, wants: Wants) -> None:
        self._nodes = nodes
        self._want_count = len(wants)
        self._reader = OfferReader(wants)
        self._answers: Cache[Stock, _Answer] = Cache(self._answer, _MOST_ANSWERS)
        self._solutions: Cache[Problem, Picks | Miss] = Cache(solve, _MOST_ANSWERS)
        self._spans: list[Span] | None = None
        self._offers: dict[tuple[Pool, int], Offer | None] = {}  # by a span's pool and devices
        self._offers_at: dict[int, _Offers] = {}  # by slot
        self._sites_of: dict[Pool, list[_Site]] = {}
        self.use_changed: set[Pool] = set()
        self.selectors = [(index, each) for index, want in enumerate(wants) for each in range(len(want.expressions))]
        self.verdicts: Integers = np.zeros(0, np.int64)

    def refresh(self, spans: list[Span]) -> None:
        if spans is not self._spans:
            self._lay_out(spans)
        for pool in self.use_changed:
            for site in self._sites_of.get(pool, ()):
                self.verdicts[site.slots] = self._answer_for(site.offers).verdict
        self.use_changed.clear()

    def picks_at(self, slot: int) -> list[tuple[int, SliceDevice]]:
        """The index of each want, with a device for it."""
        offers = self._offers_at.get(slot, ())
        return [(want, offers[at][0].devices[device]) for want, at, device in self._answer_for(offers).picks]

    def _lay_out(self, spans: list[Span]) -> None:
        """After a slice or a node has changed. The offers of the other pools are kept."""
        kept, self._offers, self._offers_at = self._offers, {}, {}
        distinct: dict[Offer | None, Offer | None] = {}
        for pool, devices, slots in spans:
            offer = kept[pool, devices] if (pool, devices) in kept else self._reader.offer(pool, devices)
            offer = self._offers[pool, devices] = distinct.setdefault(offer, offer)
            if offer:
                for slot in slots:
                    self._offers_at[slot] = (*self._offers_at.get(slot, ()), (pool, offer))
        slots_with = defaultdict(list)
        for slot, offers in self._offers_at.items():
            slots_with[offers].append(slot)
        self.verdicts, self._sites_of = np.full(self._nodes.capacity, self._answer_for(()).verdict), {}
        for offers, slots in slots_with.items():
            site = _Site(offers, slots if len(slots) > 1 else slots[0])
            self.verdicts[site.slots] = self._answer_for(offers).verdict
            for pool, _ in offers:
                self._sites_of.setdefault(pool, []).append(site)
        self._spans = spans
        self.use_changed.clear()

    def _answer_for(self, offers: _Offers) -> _Answer:
        return self._answers[tuple([(offer, pool.in_use) for pool, offer in offers])]

    def _answer(self, stock: Stock) -> _Answer:
        problem, places = self._reader.problem(stock)
        found = self._solutions[problem]
        if not isinstance(found, Miss):
            return _Answer(MET, tuple((want, *places[device]) for want, device in found))
        if found is Miss.GAVE_UP:
            return _Answer(GAVE_UP)
        fault = first_fault(stock, self._want_count)
        return _Answer(FIRST_FAULT + self.selectors.index(fault) if fault else UNMET)


class Surveys:
    def __init__(self, nodes: NodeTable, pools: Pools) -> None:
        self._pools = pools
        self._kept: Cache[Wants, Survey] = Cache(lambda wants: Survey(nodes, wants), _MOST_SURVEYS)

    def of(self, wants: Wants) -> Survey:
        """As things stand."""
        if changed := self._pools.use_changed:
            for survey in self._kept.values():
                survey.use_changed |= changed
            changed.clear()
        survey = self._kept[wants]
        survey.refresh(self._pools.spans())
        return survey
