"""Filters and scorers: what a plugin hands the engine to judge the nodes for one pod."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from streams.engine.base.columns import ALL, At, Floats, Mask, Values
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.objects import Amounts
from streams.model.records import WaitReason


class Refusal(NamedTuple):
    """Turns a pod away before any node is examined."""

    plugin: str
    message: str
    resolvable: bool = False
    wait_reason: WaitReason = "Unschedulable"
    soft: bool = False  # a spare turn may lift it
    provisional: bool = False  # it awaits an object that most such pods get at once, so what follows it is news
    beyond_limits: bool = False  # the pod asks for more than Moorline will work out, whatever its wait reason


class Remedy(Enum):
    """What could make a filter accept a node that it rejects."""

    NONE = auto()  # only a change to the pod or the node: a pod that no other node takes is unresolvable
    WAITING = auto()  # it may pass by itself, but nobody is evicted for it
    EVICTION = auto()  # preemption tries, and for that the filter must say what each pod takes
    # Nobody is evicted for it alone, but victims that go for lack of room count. It follows reports, which lag
    # behind, so it does not keep a pod from its nominated node.
    RELIEF = auto()


class Filter:
    """One reason to reject nodes. It reads live columns, so it sees trials."""

    __slots__ = ()

    plugin: str
    message: str
    remedy: Remedy
    requests: Amounts = MappingProxyType({})  # if all that it asks is that these fit; `pods` counts too

    def __init_subclass__(cls) -> None:
        """Preemption passes over the nodes of a filter that it cannot weigh, and would do so in silence."""
        super().__init_subclass__()
        if not hasattr(cls, "remedy"):
            raise TypeError(f"{cls.__name__} must state its remedy")
        missing = [name for name in ("room", "weight", "weighed_nodes") if getattr(cls, name) is getattr(Filter, name)]
        if cls.remedy is Remedy.EVICTION and missing and cls.beside is Filter.beside:
            needed = f"{' and '.join(missing)}, or requests and beside"
            raise TypeError(f"{cls.__name__} says that evictions can lift it, so it must define {needed}")

    def rejects(self, at: At) -> Values:
        """True for each rejected node. The caller does not change the result, and ignores empty slots."""
        raise NotImplementedError

    def messages(self, rejected: Mask) -> Iterable[tuple[str, int]]:
        """Each message for these nodes, with the number of nodes that it holds for."""
        return [(self.message, int(np.count_nonzero(rejected)))]

    def advice(self, rejected: Mask) -> str:
        """A sentence for the Decision, where the messages alone would mislead."""
        return ""

    def gaps(self) -> Values:
        """How far each rejected node is from passing, where 1 is as far as it can be."""
        return 1.0

    def describe(self, node: NodeState) -> str:
        """Why it rejects this node, to follow the node's name."""
        return self.message.removeprefix("node(s) ").replace("were ", "was ", 1)

    def resolvable_among(self, rejected: Mask) -> Values:
        return False if self.remedy is Remedy.NONE else rejected

    def most_copies(self) -> Values | None:
        """An upper bound on how many such pods each node could take before it rejects one. None is no bound."""
        return None

    def excludes(self, other: PodState) -> bool:
        """Whether it is sure to reject any node that has this pod."""
        return False

    def beside(self, nominated: Callable[[str], Floats]) -> Filter:
        """For a filter with `requests`: the same, with what nominees ask for taken off the nodes."""
        raise NotImplementedError

    # A filter that depends on which pods are there says how, so that preemption can rank nodes without trying them.

    @property
    def weighs_pods(self) -> bool:
        return self.remedy is Remedy.RELIEF or type(self).room is not Filter.room

    def parts(self) -> Sequence[Filter]:
        """A filter that weighs pods in several ways gives one filter for each, with `room` and `weight`."""
        return (self,)

    def room(self) -> Floats | None:
        """The weight that each node could bear beside the pod; below 0 where it rejects. None if no pod matters."""
        return None

    def weight(self, other: PodState) -> int:
        """What the pod takes from the room of its node."""
        return 0

    def weighed_nodes(self) -> Mask:
        """Those that may have a pod with a weight."""
        raise NotImplementedError


class FixedFilter(Filter):
    __slots__ = ("message", "plugin", "rejected")

    remedy = Remedy.NONE

    def __init__(self, plugin: str, message: str, rejected: Mask) -> None:
        self.plugin, self.message, self.rejected = plugin, message, rejected

    def rejects(self, at: At) -> Values:
        return self.rejected[at]


class SelectorFilter(FixedFilter):
    """It rejects the nodes that the pod was never meant for, so none of them is a near miss."""

    __slots__ = ()


class TemporaryFilter(FixedFilter):
    __slots__ = ()

    remedy = Remedy.WAITING


def copies_with_room(filters: Iterable[Filter], free: Callable[[str], Values], at: At = ALL) -> Values:
    """An upper bound on how many such pods each node could take once some pods are gone. Infinity is no bound.

    `free` gives what the nodes `at` would then have of a resource. A filter that weighs pods is taken to pass.
    """
    copies: Values = np.inf
    for check in filters:
        for resource, amount in check.requests.items():
            copies = np.minimum(copies, free(resource) / amount)
        if not (check.requests or check.weighs_pods):
            copies = np.where(check.rejects(at), 0.0, copies)
    return np.floor(np.maximum(copies, 0.0))


class Scorer:
    """Scores a node from that node alone."""

    __slots__ = ()

    def score(self, at: At) -> Values:
        """Whole numbers from 0 to 100, as floats."""
        raise NotImplementedError

    def score_one(self, slot: int) -> float:
        """The same. Each replica needs one node's, and Python's own numbers are several times quicker for that."""
        return float(self.score(slot))


class FixedScorer(Scorer):
    __slots__ = ("scores",)

    def __init__(self, scores: Floats | float) -> None:
        self.scores = scores

    def score(self, at: At) -> Values:
        return self.scores if isinstance(self.scores, float) else self.scores[at]


class RelativeScorer:
    """Scores a node against the other feasible ones."""

    __slots__ = ()

    def score_among(self, feasible: Mask) -> Values | None:
        """Whole numbers from 0 to 100 for the feasible nodes, and anything finite elsewhere. None skips the pod."""
        raise NotImplementedError


class ShareOfBest(RelativeScorer):
    """`100·raw // max`, or 100 less that if a high raw value is bad."""

    __slots__ = ("_raw", "_reverse")

    def __init__(self, raw: Floats, *, reverse: bool = False) -> None:
        self._raw, self._reverse = raw, reverse

    def score_among(self, feasible: Mask) -> Values:
        best = (self._raw * feasible).max()
        share = np.floor(100 * self._raw / best) if best > 0 else 0.0
        return 100 - share if self._reverse else share


@dataclass(frozen=True, slots=True)
class Bounds:
    """What a pod's group adds to the rules for it."""

    filters: Sequence[Filter] = ()
    narrow: Callable[[Mask], Mask] | None = None  # picks, before any total, which feasible nodes may win
    pick: Callable[[Mask], int] | None = None  # the slot of the winner among those, in place of all scores
    scorer: tuple[str, RelativeScorer] | None = None  # with its plugin's name; asked only for an explanation


UNBOUNDED = Bounds()
