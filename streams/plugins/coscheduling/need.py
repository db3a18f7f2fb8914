"""What a unit's gangs still need, counted down as an attempt places members."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from streams.engine.groups.protocols import Partition
from streams.engine.state.entities import PodState
from streams.plugins.coscheduling.gang import membership

PolicyKey = tuple[str, int]  # a gang's name, and a place in its `subGroupPolicy`


@dataclass(slots=True)
class Shortfalls:
    """Each number is a minimum less what counts towards it, so it is met at 0 and below."""

    members: Counter[str] = field(default_factory=Counter)  # by gang
    tasks: Counter[tuple[str, str]] = field(default_factory=Counter)  # by gang and task
    partitions: Counter[Partition] = field(default_factory=Counter)  # members that it lacks
    policies: Counter[PolicyKey] = field(default_factory=Counter)  # ready partitions that it lacks
    partition_of: dict[PodState, Partition] = field(default_factory=dict)
    policy_of: dict[Partition, PolicyKey] = field(default_factory=dict)

    def copy(self) -> "Shortfalls":
        return replace(
            self,
            members=self.members.copy(),
            tasks=self.tasks.copy(),
            partitions=self.partitions.copy(),
            policies=self.policies.copy(),
        )

    def after(self, placed: Iterable[PodState]) -> "Shortfalls":
        shortfalls = self.copy()
        for pod in placed:
            shortfalls.count(pod, 1)
        return shortfalls

    def count(self, pod: PodState, sign: int) -> None:
        member = membership(pod)
        self.members[member.gang] -= sign
        if (member.gang, member.task) in self.tasks:
            self.tasks[member.gang, member.task] -= sign
        if partition := self.partition_of.get(pod):
            was_ready = self.is_ready(partition)
            self.partitions[partition] -= sign
            self.policies[self.policy_of[partition]] -= self.is_ready(partition) - was_ready

    def is_ready(self, partition: Partition) -> bool:
        return self.partitions[partition] <= 0

    def lacks(self, partition: Partition) -> int:
        return self.partitions[partition]

    def is_met(self) -> bool:
        return all(max(counts.values(), default=0) <= 0 for counts in (self.members, self.tasks, self.policies))

    def is_met_for(self, gang: str) -> bool:
        parts = (*self.tasks.items(), *self.policies.items())
        return self.members[gang] <= 0 and all(short <= 0 for key, short in parts if key[0] == gang)

    def walks(self) -> Sequence[Callable[[PodState], bool]]:
        return (self._task_is_short, self._partition_is_needed, self._gang_is_short)

    def _task_is_short(self, pod: PodState) -> bool:
        member = membership(pod)
        return self.tasks.get((member.gang, member.task), 0) > 0

    def _partition_is_needed(self, pod: PodState) -> bool:
        partition = self.partition_of.get(pod)
        return partition is not None and not self.is_ready(partition) and self.policies[self.policy_of[partition]] > 0

    def _gang_is_short(self, pod: PodState) -> bool:
        return self.members[membership(pod).gang] > 0
