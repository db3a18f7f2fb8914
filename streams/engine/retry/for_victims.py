"""Decides which parked pods a change could help to find victims."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from streams.engine.base.cache import Cache
from streams.engine.base.columns import Floats, Integers
from streams.engine.cluster.queue import Cohort
from streams.engine.groups.lookup import group_of
from streams.engine.groups.upper_bounds import UpperBounds
from streams.engine.placement.checks import copies_with_room
from streams.engine.placement.placer import Placer
from streams.engine.preemption.preemption import Preemption
from streams.engine.preemption.preemptor import Preemptor
from streams.engine.preemption.victim_search import only_too_busy
from streams.engine.retry.hints import News
from streams.engine.retry.request_matrix import RequestMatrix
from streams.engine.state.entities import PodState


class VictimNews:
    def __init__(self, placer: Placer, preemption: Preemption, news: News, upper_bounds: UpperBounds) -> None:
        self._cluster = placer.cluster
        self._placer = placer
        self._preemption = preemption
        self._news = news
        self._upper_bounds = upper_bounds
        self._takeable: Cache[float, list[Counter[str]]] = Cache(self._sum_takeable, 64)
        self._room: Cache[tuple[float, str], Floats] = Cache(lambda key: self._room_without_victims(*key), 256)

    def shortlist(self, requests: RequestMatrix) -> Iterator[Cohort]:
        """The cohorts that `could_help` may be true of."""
        for rows in requests.tenants:
            pod = requests.cohorts[rows[0]].sample
            plugins = self._preemption.plugins_for_tenant(pod)
            if not plugins:
                continue
            if self._news.tests or any(plugin.could_now_preempt(pod, self._news.changes) for plugin in plugins):
                yield from requests.pick(rows)
            elif len(self._slots):
                yield from requests.pick(requests.fitting(rows, partial(self._room_for, _takes_below(pod, plugins))))

    def _room_for(self, priority: float, resource: str) -> Floats:
        return self._room[priority, resource]

    def could_help(self, pod: PodState) -> bool:
        group = group_of(self._cluster, pod)
        for_group = group.preempts_by_priority(pod) if group and not group.need().is_met() else None
        plugins = self._preemption.plugins_for(pod, for_group=for_group)
        if not plugins:
            return False
        if not (
            any(plugin.could_now_preempt(pod, self._news.changes) for plugin in plugins)
            or any(test(pod) for test in self._news.tests.values())
            or self._could_make_room(pod, _takes_below(pod, plugins))
        ):
            return False
        return group is None or self._upper_bounds.might_fit(
            group, pod, lambda member: self._preemption.plugins_for(member, for_group=for_group)
        )

    @cached_property
    def _slots(self) -> Integers:
        nodes = self._news.changes.reranked.union(*self._news.eased.values())
        return np.array([node.slot for node in nodes if node.object], np.int64)

    def _could_make_room(self, pod: PodState, priority: float) -> bool:
        """Whether an eased node would take the pod without its leaving pods and those below this priority."""
        if not len(self._slots):
            return False
        filters = self._placer.views.of(pod).filters
        roomy = copies_with_room(filters, partial(self._room_for, priority), self._slots) > 0
        # An earlier member may take the room of a node that is only too busy now.
        return bool(np.any(roomy)) and (
            pod.object.membership is not None
            or bool(np.any(roomy & np.logical_not(only_too_busy(self._placer, pod, filters, self._slots))))
        )

    def _room_without_victims(self, priority: float, resource: str) -> Floats:
        freed = np.array([amounts[resource] for amounts in self._takeable[priority]], np.float64)
        return self._cluster.nodes.free(resource)[self._slots] + freed

    def _sum_takeable(self, priority: float) -> list[Counter[str]]:
        sums: list[Counter[str]] = []
        for slot in self._slots.tolist():
            sums.append(Counter())
            for pod in self._cluster.nodes.at(slot).pods.values():
                if pod.priority < priority or pod.is_leaving:
                    sums[-1].update(pod.object.shape.requests, pods=1)
        return sums


def _takes_below(pod: PodState, plugins: list[Preemptor]) -> float:
    return np.inf if any(plugin.takes_any_priority(pod) for plugin in plugins) else pod.priority
