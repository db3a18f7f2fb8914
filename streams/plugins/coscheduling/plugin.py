"""Coscheduling: a gang's members are placed together or not at all."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, Self

from streams.engine.base.step import Gauge, Sample
from streams.engine.cluster.cluster import Cluster
from streams.engine.explain.summary import Summarizer, Summary
from streams.engine.groups.protocols import Group, Grouper, PlacedGang
from streams.engine.placement.checks import Filter, Refusal
from streams.engine.placement.placer import Placer
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints, WaitRule, WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import PodState
from streams.engine.state.lister import GangFacts, Lister
from streams.engine.state.policy import Profile
from streams.engine.state.roles import Listener
from streams.model.base.objects import Object
from streams.model.kinds.gang.objects import PodGroup, Workload
from streams.model.kinds.quota.objects import ElasticQuota, Queue
from streams.plugins.coscheduling.earmarks.earmark import Earmark, earmark_period_us
from streams.plugins.coscheduling.earmarks.gangs import GangEarmarks, Waiting
from streams.plugins.coscheduling.earmarks.lone_pods import LoneEarmarks
from streams.plugins.coscheduling.follow_ups.dispatch import FollowUps
from streams.plugins.coscheduling.gang import NAME, Gang, membership
from streams.plugins.coscheduling.roster import Roster
from streams.plugins.coscheduling.unit import Unit


class Coscheduling(Plugin, Listener, Rule, Grouper, RetryHints, Lister, Summarizer):
    name = NAME
    watches = (PodGroup.kind, Workload.kind, Queue.kind, ElasticQuota.kind)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._roster = Roster(cluster.all(Workload))
        self._units: dict[str, dict[str, Unit]] = {}  # by gang, then by default match policy
        self._bereft: set[str] = set()  # the gangs that lost a member in this step
        self._groups_deleted: set[str] = set()
        self._earmark = Earmark(cluster)
        self._gang_earmarks = GangEarmarks(cluster, self._earmark, self._waiting)
        self._lone_earmarks = LoneEarmarks(cluster, self._earmark)
        self._follow_ups = FollowUps(cluster, self._roster, self._earmark)
        self._has_cycled = False  # in this step
        self._just_placed: set[str] = set()  # the gangs that got a placement since the last news
        self._surveyed = self._gang_earmarks.names()  # the gangs whose unit changed in this step
        for pod_group in cluster.all(PodGroup).values():
            self.on_object(None, pod_group)

    def take_over_from(self, previous: Self) -> None:
        self._bereft = previous._bereft | previous._roster.gangs.keys()
        self._groups_deleted = previous._groups_deleted
        self._surveyed |= previous._surveyed | self._bereft

    def after_restore(self) -> None:
        """A broker may have brought back the note of a gang that no longer waits."""
        self._survey()
        self._follow_ups.note_changes(self._surveyed)
        self._surveyed = set(filter(self._gang_earmarks.needs_no_note, self._gang_earmarks.names()))

    def on_object(self, old: Any, new: Any) -> None:
        changed: Object = new or old
        if isinstance(changed, PodGroup):
            self._roster.edit(changed.key).pod_group = new
            if new is None:
                self._groups_deleted.add(changed.key)
        elif isinstance(changed, Workload):
            self._roster.note_workload(changed.key)
            # To other plugins it is all one whether a PodGroup or a Workload defines a gang.
            self.cluster.changes.kinds.add(PodGroup.kind)
        else:
            self._follow_ups.statuses.note_queues_changed()

    def on_add(self, pod: PodState) -> None:
        if self._is_member(pod):
            self._roster.edit(membership(pod).gang).members[pod.key] = pod

    def on_remove(self, pod: PodState) -> None:
        if self._is_member(pod):
            del self._roster.edit(membership(pod).gang).members[pod.key]
            self._bereft.add(membership(pod).gang)

    def on_time(self) -> None:
        self._gang_earmarks.on_time()
        self._follow_ups.on_time()

    def _is_member(self, pod: PodState) -> bool:
        member = pod.object.membership
        if member is None:
            return False
        profiles = (pod.profile,) if pod.profile else self.cluster.policy.profiles
        return any(
            self.name in profile.pre_filters and (not member.implied or "NetworkTopology" in profile.filters)
            for profile in profiles
        )

    def group_of(self, pod: PodState) -> Group | None:
        if not self._is_member(pod):
            return None
        profile = pod.profile or self.cluster.policy.profiles[0]
        return self._unit(membership(pod).gang, profile.args[self.name].default_match_policy)

    def fault_of(self, pod: PodState) -> Refusal | None:
        if (member := pod.object.membership) is None:
            return None
        pod_group = self.cluster.all(PodGroup).get(member.gang)
        definition = pod_group.definition if pod_group else member.definition
        declared = (member.topology, definition, definition and definition.topology)
        faults = ["" if pod_group else member.fault, *(each.fault for each in declared if each)]
        fault = next(filter(None, faults), None)
        return Refusal(NAME, fault) if fault else None

    def gang_named(self, name: str) -> PlacedGang | None:
        self._survey()
        return self._roster.gangs[name].as_victim if name in self._roster.gangs else None

    def groups(self) -> Iterable[Group]:
        members = (min(gang.members) for gang in self._roster.gangs.values() if gang.members)
        groups = (self.group_of(self.cluster.pods[key]) for key in list(members))
        return {group.name: group for group in groups if group}.values()

    def _unit(self, gang_name: str, default_policy: str) -> Unit:
        self._survey()
        unit = self._units.get(gang_name, {}).get(default_policy)
        if unit is None:
            gangs = self._roster.unit_of(gang_name)
            unit = Unit(gangs, default_policy, self.cluster, self._roster.creditors, self._note_placements)
            for gang in gangs:
                if gang.members:
                    self._units.setdefault(gang.name, {})[default_policy] = unit
        return unit

    def _survey(self) -> None:
        if affected := self._roster.survey():
            for gangs in self._roster.units_of(affected):
                for gang in gangs:
                    self._units.pop(gang.name, None)
                    self._surveyed.add(gang.name)

    def _note_placements(self, unit_name: str, gang_names: Iterable[str]) -> None:
        for name in gang_names:
            self._roster.note_placements(name)
            self._just_placed.add(name)
            self._earmark.end_for(unit_name)

    def _waiting(self, name: str) -> Waiting | None:
        """The unit of that name, if it lacks nothing but room."""
        self._survey()
        pending = [pod for gang in self._roster.unit_of(name) for pod in gang.by_state["pending"]]
        if not pending:
            return None
        first = min(pending, key=lambda pod: pod.order)
        unit = self.group_of(first)
        if unit is None or unit.name != name or unit.incomplete or unit.need().is_met():
            return None
        return unit, first

    def before_cycle(self, placer: Placer) -> None:
        self._survey()
        self._gang_earmarks.review(placer, self._surveyed)
        self._lone_earmarks.review(placer)
        self._review_expected_start(placer)
        self._has_cycled = True

    def _review_expected_start(self, placer: Placer) -> None:
        earmark = self._earmark.current
        if earmark and not earmark["gang"]:
            pod = self.cluster.pods[earmark["pod"]]
            self._earmark.review_start(placer, pod, None, has_changed=pod in self.cluster.queue.due)
        elif earmark and (waiting := self._waiting(earmark["gang"])):
            unit, first = waiting
            self._earmark.review_start(placer, first, unit, has_changed=unit.name in self._surveyed)

    def wide_filters(self, pod: PodState) -> Sequence[Filter]:
        return self._earmark.filters_for(pod)

    def wake_us(self) -> int | None:
        times = [self._earmark.wake_us(), self._gang_earmarks.timers.next_us(), self._lone_earmarks.wake_us()]
        times += self._follow_ups.wake_times_us()
        return min((time_us for time_us in times if time_us and time_us > self.cluster.now_us), default=None)

    def wait_rules(self, profile: Profile) -> Iterable[WaitRule]:
        if period_us := earmark_period_us(profile):
            yield WaitRule(period_us)  # `before_cycle` sees that its wait has got there

    def take_news(self, changes: Changes) -> WakeTest | None:
        self._survey()
        if self._earmark.current:
            self._lone_earmarks.end_if_needless()
            self._earmark.note_moves(changes)
        for name in self._roster.changed | self._just_placed:  # other members may have become surplus, or go whole
            if (gang := self._roster.gangs.get(name)) and self.cluster.queue.cohorts:
                changes.reranked.update(pod.node for pod in gang.placed if pod.node)
        self._just_placed.clear()
        return self._earmark.take_news()

    def take_woken(self) -> Iterable[PodState]:
        self._survey()
        changed, self._roster.changed = self._roster.changed, set()
        if self._roster.debts_changed:
            self._roster.debts_changed = False
            changed.update(name for name, gang in self._roster.gangs.items() if gang.min_resources and not gang.placed)
        return [pod for gangs in self._roster.units_of(changed) for gang in gangs for pod in gang.by_state["pending"]]

    def after_cycle(self) -> None:
        self._survey()
        for name in sorted(self._groups_deleted | {name for name in self._bereft if name not in self._roster.gangs}):
            namespace, _, short_name = name.partition("/")
            self.cluster.send_cleanup(PodGroup.kind, namespace, short_name, [{"gang": name}])
        for name in sorted(self._surveyed):
            self._gang_earmarks.note_change(name)
        self._lone_earmarks.after_cycle()
        self._follow_ups.note_changes(self._surveyed)
        self._bereft, self._groups_deleted, self._surveyed = set(), set(), set()
        if self._has_cycled:
            self._has_cycled = False
            self._follow_ups.review()

    def facts(self, pod: PodState) -> dict[str, Any]:
        if not self._is_member(pod):
            return self._lone_earmarks.facts(pod) | self._earmark.facts_of_backfill(pod)
        return self._facts_of(self._roster.gangs[membership(pod).gang]) | self._earmark.facts_of_backfill(pod)

    def names_of(self, kind: str) -> Collection[str]:
        return self._roster.gangs if kind == "gang" else ()

    def summarize(self, name: str) -> Summary:
        gang = self._roster.gangs[name]
        facts = self._facts_of(gang)
        facts["gang"]["linked"] = sorted(other.name for other in self._roster.unit_of(name) if other is not gang)
        facts["gang"]["nodes"] = len({pod.node for pod in gang.placed})
        return Summary(facts, gang.by_state["pending"])

    def _earmark_of(self, gang: Gang) -> dict[str, Any]:
        """Empty unless the gang's unit has the earmark."""
        earmark = self._earmark.current
        if earmark and earmark["gang"] in (linked.name for linked in self._roster.unit_of(gang.name)):
            return earmark
        return {}

    def _facts_of(self, gang: Gang) -> dict[str, Any]:
        facts = {"name": gang.name, "minMember": gang.definition.min_member if gang.definition else None}
        facts |= {state: len(pods) for state, pods in gang.by_state.items()}
        if self._earmark_of(gang):
            facts |= self._earmark.facts()
        return {"gang": facts | self._follow_ups.short_gangs.facts(gang)}

    def list_gangs(self) -> Iterator[GangFacts]:
        for gang in filter(None, map(self._roster.gangs.get, list(self._roster.gangs))):
            earmark = self._earmark_of(gang)
            minimum = gang.definition.min_member if gang.definition else None
            members = {str(state): pods for state, pods in gang.by_state.items()}
            earmarked, start_us = len(earmark.get("nodes", ())), earmark.get("expectedStartUs")
            yield GangFacts(gang.name, minimum, members, gang.problem, earmarked, start_us)

    def gauges(self) -> Iterable[Gauge]:
        members: list[Sample] = []
        minimums: list[Sample] = []
        waiting = {"incomplete": 0, "room": 0}
        for name, gang in self._roster.gangs.items():
            members.extend(((name, state), len(pods)) for state, pods in gang.by_state.items())
            if gang.definition:
                minimums.append(((name,), gang.definition.min_member))
            if pending := gang.by_state["pending"]:
                group = self.group_of(min(pending, key=lambda pod: pod.order))
                waiting["incomplete" if group and group.incomplete else "room"] += 1
        samples: list[Sample] = [((cause,), count) for cause, count in waiting.items()]
        earmark = self._earmark.current
        earmarked: list[Sample] = []
        if earmark and earmark["gang"] in self._roster.gangs:
            earmarked.append(((earmark["gang"],), len(earmark["nodes"])))
        return [
            Gauge("moorline_gang_members", "A gang's members, by state.", ("gang", "state"), members),
            Gauge("moorline_gang_min_members", "A defined gang's minimum.", ("gang",), minimums),
            Gauge(
                "moorline_gang_earmarked_nodes",
                "Nodes left to drain for a gang that has waited long.",
                ("gang",),
                earmarked,
            ),
            Gauge("moorline_waiting_gangs", "Gangs with pending members.", ("cause",), samples),
        ]
