"""The cohorts of one last Decision as a matrix of requests, to rule most of them out at once.

It drops only cohorts that the exact test would drop, so it never changes which pods wake.
"""

from collections.abc import Callable, Hashable, Iterable

import numpy as np

from streams.engine.base.columns import Floats, Integers, Values
from streams.engine.cluster.queue import Cohort, Needs
from streams.engine.groups.lookup import group_of, grouper_names
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import LastDecision, PodState

# Above it, a float may round a request up past the room that it fits in.
_LARGEST_EXACT = 2**53


class RequestMatrix:
    def __init__(self, placer: Placer, decision: LastDecision, cohorts: Iterable[Cohort]) -> None:
        self._nodes = placer.cluster.nodes
        self.cohorts = list(cohorts)
        self.all_rows: Integers = np.arange(len(self.cohorts))
        self._requests: dict[str, Floats] = {}
        self._copies_needed = np.zeros(len(self.cohorts))  # by a group that failed as a whole; else 0
        by_tenant: dict[Hashable, list[int]] = {}
        for row, cohort in enumerate(self.cohorts):
            pod, shape = cohort.sample, cohort.sample.object.shape
            tenant = (shape.namespace, shape.quota_name, shape.queue, pod.priority, pod.profile)
            by_tenant.setdefault(tenant, []).append(row)
            if cohort.needs is None:
                cohort.needs = _needs(placer, decision, pod)
            requests, self._copies_needed[row] = cohort.needs
            for resource, amount in requests.items():
                if resource not in self._requests:
                    self._requests[resource] = np.zeros(len(self.cohorts))
                self._requests[resource][row] = min(amount, _LARGEST_EXACT)
        self.tenants: list[Integers] = [np.array(rows) for rows in by_tenant.values()]
        # Devices first: few amounts of one are asked for, and they are what groups mostly wait for.
        self._resources = sorted(self._requests, key=lambda resource: "/" not in resource)

    def pick(self, rows: Integers) -> list[Cohort]:
        return [self.cohorts[row] for row in rows.tolist()]

    def fitting(self, rows: Integers, room: Callable[[str], Values]) -> Integers:
        """The rows that ask for no more of any resource than the best of some nodes has room for."""
        for resource in self._resources:
            if len(rows):
                rows = rows[self._requests[resource][rows] <= max(0, np.max(room(resource)))]
        return rows

    def with_room_for_their_group(self, rows: Integers) -> Integers:
        for resource in self._resources:
            amounts = self._requests[resource][rows] * (self._copies_needed[rows] > 0)
            if not amounts.any():
                continue
            distinct, place = np.unique(amounts, return_inverse=True)
            free = self._nodes.free(resource)
            free = free[free > 0]
            copies = np.array([np.floor(free / amount).sum() if amount else np.inf for amount in distinct.tolist()])
            rows = rows[copies[place] >= self._copies_needed[rows]]
        return rows


def _needs(placer: Placer, decision: LastDecision, pod: PodState) -> Needs:
    try:
        group, filters = group_of(placer.cluster, pod), placer.views.of(pod).filters
    except Exception:
        return Needs({}, 0)  # the exact test meets the same fault
    as_group = group is not None and not grouper_names(placer.cluster).isdisjoint(decision.plugins)
    requests = {
        resource: amount
        for check in filters
        if as_group or check.plugin in decision.plugins
        for resource, amount in check.requests.items()
    }
    if group is None or not as_group:
        return Needs(requests, 0)
    others = sum(count for member, count in group.shapes if member.object.shape is not pod.object.shape)
    return Needs(requests, max(0, group.fewest_needed - others))
