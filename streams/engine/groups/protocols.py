"""What the engine asks about pods that take their turn together. Plugins implement these."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from streams.engine.base.columns import Floats, Integers
from streams.engine.placement.checks import Bounds, Refusal
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import PodState
from streams.engine.state.roles import Role
from streams.model.base.objects import Amounts
from streams.model.kinds.gang.objects import TopologyRequest
from streams.model.records import GangSummary

WHOLE_CLUSTER = 0  # the domain of every node


@dataclass(eq=False, slots=True)
class Partition:
    """Members that are kept only if enough of them are placed."""

    pending: list[PodState]  # in member order
    placed: list[PodState]
    topology: TopologyRequest | None
    unready: Refusal  # what to say of its members if it is undone


class PlacedGang(NamedTuple):
    """A gang as a possible victim."""

    members: Sequence[PodState]
    minimum: int
    requests: Amounts  # of all its members
    lowest_priority: int
    task_minimums: Mapping[str, int]

    @property
    def is_at_minimum(self) -> bool:
        return len(self.members) <= self.minimum


class Tactic(NamedTuple):
    """One way to make an attempt."""

    members: Sequence[PodState]  # in the order in which they are tried
    refine: Callable[[PodState, Bounds], Bounds] = lambda _, bounds: bounds


class Need(Protocol):
    """How far one attempt is from what its group needs."""

    def count(self, pod: PodState, sign: int) -> None: ...

    def is_met(self) -> bool: ...

    def is_ready(self, partition: Partition) -> bool: ...

    def lacks(self, partition: Partition) -> int: ...

    def walks(self) -> Sequence[Callable[[PodState], bool]]:
        """For each walk through the members, whether a member is needed at that moment."""


class Group(Protocol):
    name: str
    pending: list[PodState]  # in member order
    left_out: dict[PodState, Refusal]  # those of them that are of no use to an attempt
    members: list[PodState]  # the others
    placed: list[PodState]
    partitions: dict[PodState, Partition]  # by pending member
    topology: TopologyRequest | None
    asks_for_topology: bool  # it does, or one of its partitions
    incomplete: Refusal | None
    fewest_needed: int  # no attempt meets the need with fewer placements
    needs_only_numbers: bool  # an attempt stops at exactly that many

    @property
    def shapes(self) -> list[tuple[PodState, int]]:
        """`count_shapes` of the members."""

    @property
    def waiting_since_us(self) -> int:
        """Of the pending member that has waited longest."""

    def preempts_by_priority(self, first: PodState) -> bool: ...

    def need(self) -> Need: ...

    def further_tactics(self, placer: Placer) -> Iterable[Tactic]:
        """For when the members in their order fail. The cluster is as it was whenever the next is asked for."""

    def lacking_resources(self, first: PodState, freed: Callable[[str], int] = lambda _: 0) -> Refusal | None:
        """In a turn that `first` begins. `freed` gives, for a resource, what to count as free besides."""

    def is_complete_without(self, members: Collection[PodState]) -> bool: ...

    def no_room(self, placed: Sequence[PodState]) -> Refusal:
        """What to say after an attempt that placed only these."""

    def short_of_room(self, most: int) -> Refusal:
        """What to say, without an attempt, if at most so many members can be placed."""

    def finish_turn(self, placed: Sequence[PodState], domain_name: str | None) -> Callable[[PodState], GangSummary]:
        """Called before the turn's Decisions. The result describes a member's gang as the turn leaves it."""


class Layout(Protocol):
    """Where one group's members may go in the network.

    A domain is a number that stands for a set of nodes. A `partition` of None asks about the group as a whole.
    `added` is what the attempt has placed so far.
    """

    @property
    def network(self) -> Hashable:
        """Layouts for which this is equal number their domains alike."""

    def candidates(self, partition: Partition | None, within: int) -> Integers | Refusal: ...

    def rank(self, domains: Integers, partition: Partition | None, added: Sequence[PodState], room: Floats) -> Integers:
        """Best first. `room` has, for each node, how many copies of the first member fit."""

    def sums(self, values: Floats) -> Floats:
        """By domain, the sum over its nodes."""

    def outermost(self, domains: Sequence[int]) -> list[int]:
        """Those that lie in none of the others."""

    def within(self, domains: Sequence[int]) -> Bounds:
        """They keep a pod in these domains."""

    def bounds(self, pod: PodState, domain: int, added: Sequence[PodState], left: int) -> Bounds:
        """`left` counts the members, this one included, that have yet to be tried."""

    def confinement(self, missed: PodState | None) -> Refusal | None:
        """The hard limit, if there is one on this member."""

    def anchor_name(self, added: Sequence[PodState]) -> str | None: ...


class Grouper(Role):
    """The role that joins pods into groups, or says where in the network a group may go."""

    def group_of(self, pod: PodState) -> Group | None:
        """The pods that take their turn with this one."""
        return None

    def fault_of(self, pod: PodState) -> Refusal | None:
        """What, in the way that the pod's group is declared, would keep it waiting for good. The pod may be bound."""
        return None

    def gang_named(self, name: str) -> PlacedGang | None:
        return None

    def groups(self) -> Iterable[Group]:
        return ()

    def layout_of(self, group: Group, first: PodState) -> Layout | None:
        """Where in the network the group may go, in a turn that `first` begins."""
        return None


def count_shapes(members: Sequence[PodState]) -> list[tuple[PodState, int]]:
    """A member of each shape, and how many have it."""
    samples = {pod.object.shape: pod for pod in members}
    return [(samples[shape], count) for shape, count in Counter(pod.object.shape for pod in members).items()]


def needed_members(group: Group) -> list[PodState]:
    """Those that an attempt would place for the need if each found a node, and at least one."""
    need, needed = group.need(), set()
    for is_needed in need.walks():
        for pod in group.members:
            if pod not in needed and is_needed(pod):
                needed.add(pod)
                need.count(pod, 1)
    return [pod for pod in group.members if pod in needed] or group.members[:1]
