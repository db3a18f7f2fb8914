"""The role that says which waiting pods a change could help, and its answers to the changes at hand."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streams.engine.base.columns import Integers
from streams.engine.state.changes import Changes
from streams.engine.state.entities import NO_SLOT, NodeState, PodState
from streams.engine.state.policy import Profile
from streams.engine.state.roles import Role

# Given a pod that stands for all that wait with its shape and last Decision: could the news help them?
WakeTest = Callable[[PodState], bool]


@dataclass(slots=True)
class WhenDue:
    """A test for something that earlier pods may use up. It is put to a lone pod only when its turn would come."""

    test: WakeTest

    def __call__(self, pod: PodState) -> bool:
        return self.test(pod)


class WaitRule(NamedTuple):
    """From this wait on, an Unschedulable or Preempting pod is treated differently."""

    after_us: int
    calls_for_turn: WakeTest | None = None  # asked of each pod as its wait gets there; with None, a cycle just runs


class RetryHints(Role):
    """The answers may depend on rows and on the batch, never on a cache."""

    def eased_nodes(self, changes: Changes) -> Collection[NodeState]:
        """The nodes that its local filters may have stopped rejecting."""
        return ()

    def take_news(self, changes: Changes) -> WakeTest | None:
        """A test for the pods that it rejected by other means. None if nothing could help any."""
        return None

    def wait_rules(self, profile: Profile) -> Iterable[WaitRule]:
        return ()

    def take_woken(self) -> Iterable[PodState]:
        """Pending pods that are due a turn, whatever rejected them."""
        return ()


@dataclass(slots=True)
class News:
    changes: Changes
    eased: dict[str, Collection[NodeState]]  # by plugin
    tests: dict[str, WakeTest]  # likewise
    woken: list[PodState]

    def eased_slots(self, plugins: Iterable[str]) -> Integers:
        """In rising order. A node that came or changed may have become acceptable to any plugin."""
        return slots_of(self.changes.nodes.union(*[self.eased.get(name, ()) for name in plugins]))


def slots_of(nodes: Iterable[NodeState]) -> Integers:
    return np.array(sorted({node.slot for node in nodes} - {NO_SLOT}), np.int64)
