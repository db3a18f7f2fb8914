"""Decides which parked pods a change could help to find victims."""

from functools import cached_property, partial

import numpy as np

from streams.engine.base.columns import Floats, Integers
from streams.engine.cluster.queue import Cohort
from streams.engine.groups.lookup import group_of, once_for_each_group
from streams.engine.groups.upper_bounds import UpperBounds
from streams.engine.indexes.victim_table import VictimFilter, VictimMatrix
from streams.engine.placement.checks import copies_with_room
from streams.engine.preemption.preemption import Preemption
from streams.engine.preemption.preemptor import Preemptor
from streams.engine.preemption.victim_search import only_too_busy
from streams.engine.retry.hints import News, slots_of
from streams.engine.retry.openings import FixedRules, Openings
from streams.engine.retry.request_matrix import RequestMatrix
from streams.engine.retry.shortlist import Shortlist
from streams.engine.state.entities import PodState


class VictimNews:
    def __init__(self, rules: FixedRules, preemption: Preemption, news: News, upper_bounds: UpperBounds) -> None:
        self._rules = rules
        self._placer = rules.placer
        self._cluster = rules.placer.cluster
        self._preemption = preemption
        self._news = news
        self._might_fit_now = once_for_each_group(self._cluster, lambda pod: self._group_might_fit(pod, upper_bounds))
        self._might_fit_when_due = once_for_each_group(
            self._cluster, lambda pod: self._group_might_fit(pod, UpperBounds(self._placer))
        )
        self._room: dict[tuple[float, str], Floats] = {}
        self._touch_count = self._cluster.nodes.touch_count

    def wake(self, requests: RequestMatrix, shortlist: Shortlist) -> None:
        for rows in requests.tenants:
            pod = requests.cohorts[rows[0]].sample
            plugins = self._preemption.plugins_for_tenant(pod)
            if not plugins:
                continue
            if self._news.tests or any(plugin.could_now_preempt(pod, self._news.changes) for plugin in plugins):
                for cohort in requests.pick(rows):
                    shortlist.wake_if(self._has_news, cohort)
            if len(self._slots):
                openings = Openings(self._rules, self._slots, partial(self._room_below, _takes_below(pod, plugins)))
                fitting = requests.pick(requests.fitting(rows, openings.room))
                shortlist.add(partial(self._has_opening, openings), fitting)

    def _has_news(self, cohort: Cohort) -> bool:
        pod, changes = cohort.sample, self._news.changes
        if not (plugins := self._plugins_for(pod, pod)):
            return False
        has_news = any(plugin.could_now_preempt(pod, changes) for plugin in plugins)
        has_news = has_news or any(test(pod) for test in self._news.tests.values())
        return has_news and self._might_fit_now(pod)

    def _has_opening(self, openings: Openings, cohort: Cohort) -> bool:
        pod = cohort.sample
        if not (openings.might_take(cohort) and (plugins := self._plugins_for(pod, pod))):
            return False
        could_make_room = self._could_make_room(pod, _takes_below(pod, plugins))
        return could_make_room and self._might_fit_when_due(pod)

    def _plugins_for(self, first: PodState, member: PodState) -> list[Preemptor]:
        group = group_of(self._cluster, first)
        for_group = group.preempts_by_priority(first) if group and not group.need().is_met() else None
        return self._preemption.plugins_for(member, for_group=for_group)

    def _group_might_fit(self, pod: PodState, upper_bounds: UpperBounds) -> bool:
        group = group_of(self._cluster, pod)
        return group is None or upper_bounds.might_fit(group, pod, partial(self._plugins_for, pod))

    @cached_property
    def _slots(self) -> Integers:
        changes = self._news.changes
        return slots_of(changes.reranked.union(changes.nodes, *self._news.eased.values()))

    def _could_make_room(self, pod: PodState, priority: float) -> bool:
        """Whether an eased node would take the pod without its leaving pods and those below this priority."""
        filters = self._placer.views.of(pod).filters
        roomy = copies_with_room(filters, partial(self._room_below, priority), self._slots) > 0
        # An earlier member may take the room of a node that is only too busy now.
        return bool(np.any(roomy)) and (
            pod.object.membership is not None
            or bool(np.any(roomy & np.logical_not(only_too_busy(self._placer, pod, filters, self._slots))))
        )

    def _room_below(self, priority: float, resource: str) -> Floats:
        nodes, table, slots = self._cluster.nodes, self._cluster.victim_table, self._slots
        if self._touch_count != nodes.touch_count:
            self._touch_count, self._room = nodes.touch_count, {}
        if (priority, resource) not in self._room:
            table.refresh(slots)
            freed = VictimMatrix(table, slots).requested_by(VictimFilter(priority), resource)
            room = np.where(
                table.overfull[slots], nodes.allocatable(resource)[slots], nodes.free(resource)[slots] + freed
            )
            self._room[priority, resource] = room
        return self._room[priority, resource]


def _takes_below(pod: PodState, plugins: list[Preemptor]) -> float:
    return np.inf if any(plugin.takes_any_priority(pod) for plugin in plugins) else pod.priority
