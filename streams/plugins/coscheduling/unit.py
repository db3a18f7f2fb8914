"""A unit: a gang and the gangs linked to it, as they stand before a turn."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property

from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.protocols import Tactic, count_shapes
from streams.engine.placement.checks import Refusal
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import PodState
from streams.model.kinds.gang.objects import GangDefinition
from streams.model.records import GangSummary
from streams.plugins.coscheduling.gang import NAME, Gang, MemberState, member_order, membership
from streams.plugins.coscheduling.min_resources import lacking_min_resources
from streams.plugins.coscheduling.need import Shortfalls
from streams.plugins.coscheduling.partitions import add_partitions
from streams.plugins.coscheduling.tactics import further_tactics

_COUNTED: dict[str, tuple[MemberState, ...]] = {
    "once-satisfied": ("held",),
    "waiting-and-running": ("held", "running"),
    "only-waiting": ("held",),
    "volcano": ("held", "running", "succeeded"),
}


class Unit:
    def __init__(
        self,
        gangs: list[Gang],
        default_policy: str,
        cluster: Cluster,
        creditors: Mapping[str, Gang],
        on_placed: Callable[[str, set[str]], None],
    ) -> None:
        started = any(gang.by_state["running"] or gang.by_state["succeeded"] for gang in gangs)
        self._gangs = {
            gang.name: gang for gang in gangs if any(gang.by_state.values()) or gang.pod_group or not started
        }
        self._cluster = cluster
        self._creditors = creditors
        self._on_placed = on_placed
        self._shortfalls = Shortfalls()
        self.name = min(self._gangs)
        self.placed = [pod for gang in gangs for pod in gang.placed]
        self.topology = next((gang.topology for gang in gangs if gang.topology), None)
        self.partitions = self._shortfalls.partition_of
        self.left_out: dict[PodState, Refusal] = {}
        self.pending = sorted((pod for gang in gangs for pod in gang.by_state["pending"]), key=member_order)
        for gang in self._gangs.values():
            self._add(gang, default_policy, started=started)
        self.members = [pod for pod in self.pending if pod not in self.left_out]
        self.asks_for_topology = bool(self.topology) or any(
            policy.topology for gang in gangs if gang.definition for policy in gang.definition.partitionings
        )
        self.incomplete = self._why_incomplete()
        self.fewest_needed = self._fewest_needed()
        self.needs_only_numbers = not self.partitions

    def _add(self, gang: Gang, default_policy: str, *, started: bool) -> None:
        definition = gang.definition or GangDefinition()
        policy = definition.match_policy or ("volcano" if definition.volcano or definition.native else default_policy)
        counted = [pod for state in _COUNTED[policy] for pod in gang.by_state[state]]
        has_minimums = not (started and policy == "once-satisfied")
        if has_minimums:
            self._shortfalls.members[gang.name] = definition.min_member - len(counted)
            counted_by_task = Counter(membership(pod).task for pod in counted)
            for task, least in definition.min_task_member.items():
                self._shortfalls.tasks[gang.name, task] = least - counted_by_task[task]
        if definition.partitionings:
            self.left_out |= add_partitions(self._shortfalls, gang, counted, has_minimums=has_minimums)

    def _why_incomplete(self) -> Refusal | None:
        for gang in self._gangs.values():
            if gang.problem:
                return Refusal(NAME, gang.problem, wait_reason="WaitingForGang")
        if shortage := self._first_shortage(self.members):
            gang_name, amounts = shortage
            return Refusal(NAME, f"gang {gang_name} has {amounts}", wait_reason="WaitingForGang")
        return None

    def _first_shortage(self, placed: Sequence[PodState]) -> tuple[str, str] | None:
        """The first gang that these placements would leave short, and a text such as `3 of 4 members`."""
        left = self._shortfalls.after(placed)
        for name, gang in self._gangs.items():
            assert gang.definition is not None
            minimums = [(left.members[name], gang.definition.min_member, "members")]
            for task, least in sorted(gang.definition.min_task_member.items()):
                minimums.append((left.tasks[name, task], least, f"members of task {task}"))
            for place, policy in enumerate(gang.definition.partitionings):
                minimums.append((left.policies[name, place], policy.min_ready, f"partitions of {policy.name or place}"))
            for short, least, what in minimums:
                if short > 0:
                    return name, f"{least - short} of {least} {what}"
        return None

    def _fewest_needed(self) -> int:
        shortfalls = self._shortfalls
        by_tasks: Counter[str] = Counter()
        for (gang, _), short in shortfalls.tasks.items():
            by_tasks[gang] += max(0, short)
        return sum(max(shortfalls.members[gang], by_tasks[gang]) for gang in self._gangs)

    @cached_property
    def shapes(self) -> list[tuple[PodState, int]]:
        return count_shapes(self.members)

    @cached_property
    def waiting_since_us(self) -> int:
        return self._cluster.now_us - max(map(self._cluster.waits.waited_us, self.pending), default=0)

    def preempts_by_priority(self, first: PodState) -> bool:
        return NAME in first.own_profile.post_filters and bool(first.own_profile.args[NAME].enable_preemption)

    def need(self) -> Shortfalls:
        return self._shortfalls.copy()

    def further_tactics(self, placer: Placer) -> Iterable[Tactic]:
        return further_tactics(placer, self)

    def lacking_resources(self, first: PodState, freed: Callable[[str], int] = lambda _: 0) -> Refusal | None:
        for name, gang in self._gangs.items():
            if gang.min_resources and not (gang.placed or self._shortfalls.is_met_for(name)):
                others = [other for other in self._creditors.values() if other.name not in self._gangs]
                if refusal := lacking_min_resources(self._cluster, gang, others, first, freed):
                    return refusal
        return None

    def is_complete_without(self, members: Collection[PodState]) -> bool:
        return self._shortfalls.after(pod for pod in self.members if pod not in members).is_met()

    def no_room(self, placed: Sequence[PodState]) -> Refusal:
        gang_name, amounts = self._first_shortage(placed) or (self.name, "too few members")
        return Refusal(NAME, f"gang {gang_name}: room for {amounts}", resolvable=True)

    def short_of_room(self, most: int) -> Refusal:
        members = "1 member" if self.fewest_needed == 1 else f"{self.fewest_needed or 'more'} members"
        needs = f"gang {self.name} needs {members} placed at once"
        room = f"there is room for at most {most}" if most < self.fewest_needed else "they do not fit together"
        return Refusal(NAME, f"{needs}, and {room}", resolvable=True)

    def finish_turn(self, placed: Sequence[PodState], domain_name: str | None) -> Callable[[PodState], GangSummary]:
        counts = Counter(membership(pod).gang for pod in (*self.placed, *placed))
        statuses = {name: GangSummary(name, counts[name], domain_name) for name in self._gangs}
        self._on_placed(self.name, {membership(pod).gang for pod in placed})
        return lambda pod: statuses[membership(pod).gang]
