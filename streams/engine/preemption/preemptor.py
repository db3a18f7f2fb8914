"""The role that makes room for a pod by choosing victims."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from streams.engine.base.columns import Mask
from streams.engine.indexes.victim_table import VictimMatrix
from streams.engine.placement.outcomes import Plan
from streams.engine.preemption.victim_search import VictimSearch
from streams.engine.state.changes import Changes
from streams.engine.state.entities import PodState
from streams.engine.state.roles import Plugins, Role
from streams.model.base.objects import Amounts
from streams.model.kinds.pod.objects import Shape


class Excess(NamedTuple):
    """How far a tenant is beyond what it is promised."""

    owner: str
    amounts: Amounts  # for each promised resource; 0 or less where it is within the promise


class Obstacle(NamedTuple):
    """One reason why a search finds no victims."""

    message: str
    pods: int = 0  # how many possible victims it is true of; 0 if it is about the pod that waits
    example: str = ""  # the key of one of them


class Preemptor(Role):
    def preempts_for_tenant(self, pod: PodState) -> bool:
        """False if `preempts_for` is, for every pod with this one's namespace, quota name, priority and profile."""
        return False

    def preempts_for(self, pod: PodState, for_group: bool | None) -> bool:
        """A quick test of whether it could find any victim. `for_group` is as in `Preemption.plugins_for`."""
        return False

    def find_victims(self, search: VictimSearch) -> Plan | None:
        """It leaves the cluster as it found it."""
        return None

    def might_take(self, search: VictimSearch, matrix: VictimMatrix) -> Mask:
        """By row and column, every pod that it could make a victim, and perhaps more."""
        raise NotImplementedError

    def obstacles(self, search: VictimSearch, for_group: bool | None) -> Iterable[Obstacle]:
        """For `why`: the settings that keep it from searching, or else what protects the pods that it would take."""
        return ()

    def min_run_time_us(self, pod: PodState) -> int:
        """How long after their start other pods are safe from this one. It binds every plugin's search."""
        return 0

    def is_tenant(self, pod: PodState) -> bool:
        """Whether the pod has a share that it may claim, or that others may claim back from it."""
        return False

    def tenant_of(self, pod: PodState) -> str:
        """The words for that share, such as `quota ml`. Empty if the pod has none."""
        return ""

    def takes_any_priority(self, pod: PodState) -> bool:
        """Whether its victims may outrank the pod. The answer holds for the pod's whole tenant."""
        return False

    def protects(self, pod: PodState) -> Callable[[Shape], bool] | None:
        """A test for the pods that this one may not take by priority alone, as for `VictimMatrix.by_tenant`."""
        return None

    def why_protected(self, victim: PodState) -> str:
        """For a pod that passes that test."""
        return f"{self.name} protects it"

    def excesses(self, pod: PodState) -> Callable[[Shape], Excess | None] | None:
        """By tenant, what this pod may take by priority, so that no victim's replacement has a promise to claim."""
        return None

    def could_now_preempt(self, pod: PodState, changes: Changes) -> bool:
        """Whether it could find victims for a new reason of its own, beyond room on a node or others' news.

        The answer holds for the pod's whole tenant, as in `preempts_for_tenant`.
        """
        return False


def min_run_time_us(plugins: Plugins, pod: PodState) -> int:
    return max((plugin.min_run_time_us(pod) for plugin in plugins.overriding(Preemptor.min_run_time_us)), default=0)
