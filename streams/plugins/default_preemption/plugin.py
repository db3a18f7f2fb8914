"""DefaultPreemption: a pod takes the place of pods of lower priority, as under kube-scheduler."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from streams.engine.base.columns import Floats, Mask, Values
from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.census import census
from streams.engine.groups.lookup import gang_named
from streams.engine.groups.victims import lone_item
from streams.engine.indexes.victim_table import IN_GANG, VictimFilter, VictimMatrix
from streams.engine.placement.outcomes import Plan
from streams.engine.plugin import Plugin
from streams.engine.preemption.preemptor import Obstacle, Preemptor
from streams.engine.preemption.victim_search import VictimSearch
from streams.engine.retry.hints import RetryHints, WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import CRITICAL_PRIORITY, NodeState, PodState
from streams.engine.state.roles import Listener
from streams.model.base.times import format_time
from streams.model.kinds.pod.objects import Shape
from streams.plugins.default_preemption import estimate
from streams.plugins.default_preemption.node_victims import Cost, NodeVictims
from streams.plugins.default_preemption.promises import Promises
from streams.plugins.default_preemption.run_times import RunTimes

_UNKNOWN: Cost = (-np.inf,)
# Where the matrices give only a bound, any number of nodes may look better than the best plan so far.
_MOST_NODES_TRIED = 100


class DefaultPreemption(Plugin, Listener, Preemptor, RetryHints):
    name = "DefaultPreemption"
    hears_suppositions = False  # a trial moves no start, but a kubelet's report does, and only so is that heard

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        minimums_us = {profile.args[self.name].min_run_time_us for profile in cluster.policy.profiles} - {0}
        self._run_times = RunTimes(cluster, minimums_us) if minimums_us else None

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        if self._run_times:
            self._run_times.add(pod)

    def on_release(self, pod: PodState, node: NodeState) -> None:
        if self._run_times:
            self._run_times.remove(pod)

    def on_time(self) -> None:
        if self._run_times:
            self._run_times.on_time()

    def wake_us(self) -> int | None:
        return self._run_times.next_us() if self._run_times and self.cluster.queue.cohorts else None

    def take_news(self, changes: Changes) -> WakeTest | None:
        if self._run_times and (reached_us := self._run_times.take_reached()):
            return lambda pod: self.min_run_time_us(pod) in reached_us
        return None

    def min_run_time_us(self, pod: PodState) -> int:
        return 0 if pod.priority >= CRITICAL_PRIORITY else int(self.args_for(pod).min_run_time_us)

    def facts(self, pod: PodState) -> dict[str, Any]:
        if not (pod.pending and (minimum_us := self.min_run_time_us(pod))):
            return {}
        running = (each for each in self.cluster.pods.values() if each.node and not each.object.terminating)
        ends_us = [end_us for each in running if (end_us := each.start_us + minimum_us) > self.cluster.now_us]
        return {"minRunTime": {"pods": len(ends_us), "until": format_time(min(ends_us))}} if ends_us else {}

    def preempts_for_tenant(self, pod: PodState) -> bool:
        return min(self.cluster.priorities, default=pod.priority) < pod.priority

    def preempts_for(self, pod: PodState, for_group: bool | None) -> bool:
        is_on = self.name in pod.own_profile.post_filters if for_group is None else for_group
        return is_on and self.preempts_for_tenant(pod)

    def could_now_preempt(self, pod: PodState, changes: Changes) -> bool:
        """A promise does not protect a pod that is leaving."""
        return (changes.guarantees or "Eviction" in changes.kinds) and self._promises(pod) is not None

    def might_take(self, search: VictimSearch, matrix: VictimMatrix) -> Mask:
        lower: Mask = search.evictable(matrix) & (matrix.priority() < search.pod.priority)
        for is_protected in self._protections(search.pod):
            lower &= ~matrix.by_tenant(is_protected, np.bool_)
        if promises := self._promises(search.pod):
            lower &= ~promises.protected(matrix)
        return lower

    def _protections(self, pod: PodState) -> list[Callable[[Shape], bool]]:
        plugins = self.cluster.plugins.overriding(Preemptor.protects)
        return [test for plugin in plugins if (test := plugin.protects(pod))]

    def _promises(self, pod: PodState) -> Promises | None:
        plugins = self.cluster.plugins.overriding(Preemptor.excesses)
        excess_of = next(filter(None, (plugin.excesses(pod) for plugin in plugins)), None)
        return Promises(self.nodes, pod, excess_of) if excess_of else None

    def find_victims(self, search: VictimSearch) -> Plan | None:
        if search.resolvable_nodes is None:
            return None
        protections, priority = self._protections(search.pod), search.pod.priority

        def may_take(pod: PodState) -> bool:
            is_lower = pod.priority < priority and search.may_evict(pod)
            return is_lower and not any(test(pod.object.shape) for test in protections)

        victims = NodeVictims(search, may_take, self._promises(search.pod), sees_gangs=_sees_gangs(search.pod))
        best: tuple[Cost, Plan] | None = None
        for tried, (estimated, node) in enumerate(self._best_first(search, search.resolvable_nodes)):
            if best and (best[0] <= estimated or tried >= _MOST_NODES_TRIED):
                break
            found = victims.on(node)
            if found and (best is None or found[0] < best[0]):
                best = found
        return replace(best[1], grounds=partial(self._grounds, search.pod)) if best else None

    def _grounds(self, pod: PodState, victim: PodState) -> str:
        tenants = (plugin.tenant_of(victim) for plugin in self.cluster.plugins.overriding(Preemptor.tenant_of))
        place = "".join(f" in {tenant}" for tenant in tenants if tenant)
        return f"its priority, {pod.priority}, is above this pod's {victim.priority}{place}"

    def obstacles(self, search: VictimSearch, for_group: bool | None) -> Iterator[Obstacle]:
        pod = search.pod
        if not self.preempts_for_tenant(pod):
            yield Obstacle(f"no pod on a node has a priority below {pod.priority}")
        elif for_group is False:
            yield Obstacle("a gang preempts by priority only with Coscheduling's enablePreemption")
        elif not self.preempts_for(pod, for_group):
            yield Obstacle("it is disabled at postFilter")
        elif search.resolvable_nodes is None:
            yield Obstacle("priority evicts nobody for a pod that is held back whatever the node")
        elif not (nodes := self._nodes_to_search(search, search.resolvable_nodes)).any():
            yield Obstacle(f"no node would take the pod even without all its pods of a priority below {pod.priority}")
        else:
            pods = (other for slot in np.flatnonzero(nodes).tolist() for other in self.nodes.at(slot).pods.values())
            lower = (other for other in pods if other.priority < pod.priority)
            yield from census(search, lower, self._why_protected_from(pod), sees_gangs=_sees_gangs(pod))

    def _why_protected_from(self, pod: PodState) -> Callable[[PodState], str]:
        tests = [(plugin, plugin.protects(pod)) for plugin in self.cluster.plugins.overriding(Preemptor.protects)]
        promises = self._promises(pod)

        def why_protected(victim: PodState) -> str:
            if victim.priority >= pod.priority:  # a fellow of a gang's lower member
                return f"its priority is not below {pod.priority}"
            for plugin, test in tests:
                if test and test(victim.object.shape):
                    return plugin.why_protected(victim)
            is_promised = promises and victim.node and not promises.keep([lone_item(victim)], victim.node)
            return "it is within a guarantee, so its replacement would only evict another pod" if is_promised else ""

        return why_protected

    def _nodes_to_search(self, search: VictimSearch, nodes: Mask) -> Mask:
        """Those that the pods of lower priority might free."""
        table, priority = self.cluster.victim_table, search.pod.priority
        table.refresh(nodes)
        nodes = nodes & (table.lowest_priority < priority) & search.roomy_without(VictimFilter(priority))
        return nodes & search.open_nodes if nodes.any() else nodes

    def _best_first(self, search: VictimSearch, nodes: Mask) -> Iterator[tuple[Cost, NodeState]]:
        """Each node that may have a plan, with at most its cost."""
        table, nodes = self.cluster.victim_table, self._nodes_to_search(search, nodes)
        if not nodes.any():
            return
        for node in sorted(
            map(self.nodes.at, np.flatnonzero(nodes & table.overfull).tolist()), key=lambda node: node.name
        ):
            yield _UNKNOWN, node
        matrix = search.matrix(nodes)
        lower = self.might_take(search, matrix)
        has_members = (lower & (matrix.owners() == IN_GANG)).any(axis=0)
        possible, rooms, slacks = lower.any(axis=0), [], []
        for room in search.rooms(matrix):
            if not np.any(possible):
                return
            if room.left.min() < 0 or room.weights.min() < 0:  # else there is enough, whoever is put back
                rooms.append(room)
                slacks.append(room.left + np.einsum("ij,ij->j", room.weights, lower))
                # A gang that goes whole leaves other nodes too.
                possible &= slacks[-1] >= 0 if room.is_local else (slacks[-1] >= 0) | has_members
        if not np.any(possible):
            return
        over_budget = estimate.violating(matrix, lower, self.cluster.budgets, search.spent)
        victims = estimate.put_back(rooms, slacks, [over_budget, lower & ~over_budget])
        costs = estimate.costs(matrix, victims, over_budget)
        if (inexact := has_members | self._has_limits(search, matrix, lower)).any():
            local = [room for room in rooms if room.is_local]
            least = estimate.least_costs(matrix, lower, local, self._gang_sizes(search, matrix))
            costs[:, inexact] = least[:, inexact]
        costs[:, ~victims.any(axis=0)] = -np.inf  # something that the matrices do not show is in the way
        columns = np.flatnonzero(possible)
        keys = [-self.nodes.tie_break[matrix.slots[columns]], *costs[::-1, columns]]
        for column in columns[np.lexsort(keys)]:
            node = self.nodes.at(matrix.slots[column])
            yield (*costs[:, column].tolist(), node.name), node

    def _has_limits(self, search: VictimSearch, matrix: VictimMatrix, lower: Mask) -> Values:
        """By column: whether a promise may rule out some sets of victims."""
        promises = self._promises(search.pod)
        return (lower & promises.limited(matrix)).any(axis=0) if promises else False

    def _gang_sizes(self, search: VictimSearch, matrix: VictimMatrix) -> Floats:
        def size_if_whole(name: str) -> int:
            gang = gang_named(self.cluster, name)
            return len(gang.members) if gang and gang.is_at_minimum and _sees_gangs(search.pod) else 0

        sizes: Floats = matrix.by_gang(size_if_whole, 0, np.float64) * ~matrix.leaving()
        return sizes


def _sees_gangs(pod: PodState) -> bool:
    return bool(pod.own_profile.args["Coscheduling"].gang_aware_victims)
