"""What the engine asks about pods that take their turn together. Plugins implement these."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from streams.engine.checks import Filter, Refusal, RelativeScorer
from streams.engine.columns import Floats, Mask
from streams.engine.nodes import NodeState
from streams.engine.pods import PodState
from streams.model.gang import TopologyRequest
from streams.model.records import GangStatus


@dataclass(frozen=True, slots=True)
class Bounds:
    """What a pod's group adds to the rules for it."""

    filters: Sequence[Filter] = ()
    narrow: Callable[[Mask], Mask] | None = None  # picks, before any total, which feasible nodes may win
    scorer: tuple[str, RelativeScorer] | None = None  # with its plugin's name


UNBOUNDED = Bounds()


@dataclass(eq=False, slots=True)
class Partition:
    """Members that are kept only if enough of them are placed."""

    pending: list[PodState]  # in member order
    placed: list[PodState]
    topology: TopologyRequest | None
    unready: Refusal  # what to say of its members if it is undone


class Need(Protocol):
    """How far one attempt is from what its group needs."""

    def count(self, pod: PodState, sign: int) -> None: ...

    def is_met(self) -> bool: ...

    def is_ready(self, partition: Partition) -> bool: ...

    def walks(self) -> Sequence[Callable[[PodState], bool]]:
        """For each walk through the members, whether a member is needed at that moment."""


class Group(Protocol):
    name: str
    members: list[PodState]  # pending, in member order
    left_out: list[tuple[PodState, Refusal]]  # pending too, but of no use to an attempt
    placed: list[PodState]
    partitions: dict[PodState, Partition]  # by pending member
    topology: TopologyRequest | None
    incomplete: Refusal | None
    fewest_needed: int  # no attempt meets the need with fewer placements

    @property
    def shapes(self) -> list[tuple[PodState, int]]:
        """A member of each shape, and how many have it."""

    def need(self) -> Need: ...

    def second_order(self) -> list[PodState] | None:
        """None if a second attempt would only repeat the first."""

    def lacking_resources(self) -> Refusal | None: ...

    def is_complete_without(self, members: Collection[PodState]) -> bool: ...

    def no_room(self, placed: Sequence[PodState]) -> Refusal:
        """What to say after an attempt that placed only these."""

    def finish_turn(self, placed: Sequence[PodState], domain_name: str | None) -> Callable[[PodState], GangStatus]:
        """Called before the turn's Decisions. The result describes a member's gang as the turn leaves it."""


class Domain(Protocol):
    """A set of nodes that a group, or a partition, may be kept within."""

    def nodes(self) -> Mask: ...


class Layout(Protocol):
    """Where one group's members may go in the network. A `partition` of None asks about the group as a whole."""

    def candidates(
        self, partition: Partition | None, within: Domain | None, added: Sequence[PodState], room: Callable[[], Floats]
    ) -> Sequence[Domain] | Refusal:
        """Best first. `added` is what the attempt has placed; `room` gives the first member's copies a node."""

    def sums(self, domains: Sequence[Domain], values: Floats) -> Floats:
        """Each domain's sum over its nodes."""

    def outside(self, domains: Sequence[Domain]) -> Filter: ...

    def bounds(self, pod: PodState, domain: Domain, added: Sequence[PodState], left: int) -> Bounds:
        """`left` counts the members, this one included, that the attempt has yet to try."""

    def confinement(self, missed: PodState | None) -> Refusal | None:
        """The hard limit, if one may be why this member was missed."""

    def anchor_name(self, nodes: Sequence[NodeState]) -> str | None: ...
