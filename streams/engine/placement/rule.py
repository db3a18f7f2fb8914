"""The role that says where a pod may go, and which of those nodes is best."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from streams.engine.placement.checks import Filter, Refusal, RelativeScorer, Scorer
from streams.engine.state.entities import PodState
from streams.engine.state.roles import Role
from streams.model.base.objects import Amounts
from streams.model.kinds.gang.objects import PodGroup


class Rule(Role):
    # The fields of `Shape` that its local filters and its scorer read; `priority` stands for `PodState.priority`.
    # Pods that agree in these, and in their profile, share the answers.
    reads: ClassVar[tuple[str, ...]] = ()

    def admit(self, pod: PodState) -> Refusal | None:
        return None

    def admits_copies(self, pod: PodState) -> int | None:
        """At most how many pods of this shape it would admit, one after another. None is no limit."""
        return None

    def admit_amounts(
        self, pod: PodState, amounts: Amounts, owed: Sequence[tuple[Sequence[PodState], Amounts]]
    ) -> Refusal | None:
        """Whether the pod's group could use this much, beside what groups with these placed members are owed."""
        return None

    def admit_pod_group(self, group: PodGroup) -> Refusal | None:
        """What would stop any pod of this PodGroup, before it has one."""
        return None

    def local_filters(self, pod: PodState) -> Sequence[Filter]:
        """Filters that read no more of the pod than `reads` lists, and judge a node by that node alone.

        The engine keeps them, and their answers, until a Node object changes. It asks again about a node when
        a pod comes or goes there; for any other change, the plugin calls `nodes.touch`.
        """
        return ()

    def wide_filters(self, pod: PodState) -> Sequence[Filter]:
        """Filters that may read anything but labels that `label_keys` leaves out. The engine keeps nothing of them."""
        return ()

    def label_keys(self) -> Iterable[str]:
        """The keys of a pending pod's labels that its wide filters may read in the coming cycle.

        Pods that differ only in other labels are taken to fail alike.
        """
        return ()

    def scorer(self, pod: PodState) -> Scorer | RelativeScorer | None:
        """Kept like a local filter. None skips the pod."""
        return None

    def last_resort(self, pod: PodState) -> Scorer | None:
        """If a pod with no node may go where only filters with `Remedy.RELIEF` reject it: what ranks those nodes."""
        return None

    def wide_scorer(self, pod: PodState) -> RelativeScorer | None:
        return None
