"""Asks the plugins for victims, and makes a plan stand."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from streams.engine.base.columns import Floats
from streams.engine.cluster.evictions import awaits_a_victim, evict
from streams.engine.cluster.nominations import clear_nomination, nominate
from streams.engine.cluster.trial import Trial
from streams.engine.placement.checks import UNBOUNDED, copies_with_room
from streams.engine.placement.decisions import undo_placement
from streams.engine.placement.outcomes import Failure, Placement, Plan
from streams.engine.placement.placer import Placer
from streams.engine.preemption.preemptor import Preemptor, min_run_time_us
from streams.engine.preemption.victim_search import VictimSearch
from streams.engine.state.entities import MOST_FOREIGN_PREEMPTIONS, Nomination, PodState
from streams.model.base.times import SECOND_US

# Nominees can displace one another. This many plans for one pod is far more than that takes, and makes a cycle finish.
_MOST_PLANS_PER_CYCLE = 16

# A pod is ending if its deletion time is nearer than this, and is waited for by pods that have waited less.
PATIENCE_FOR_ENDING_US = 60 * SECOND_US


def _is_ending(pod: PodState, now_us: int) -> bool:
    return pod.object.deletion_us is not None and abs(pod.object.deletion_us - now_us) < PATIENCE_FOR_ENDING_US


class Preemption:
    def __init__(self, placer: Placer) -> None:
        self._cluster = placer.cluster
        self._placer = placer
        self._plugins = placer.cluster.plugins.overriding(Preemptor.find_victims)
        self.plans_made: Counter[PodState] = Counter()  # in this cycle

    def plugins_for_tenant(self, pod: PodState) -> list[Preemptor]:
        return [plugin for plugin in self._plugins if plugin.preempts_for_tenant(pod)]

    def plugins_for(self, pod: PodState, *, for_group: bool | None = None) -> list[Preemptor]:
        """`for_group` is whether the group may preempt by priority, in its attempt with victims; else None."""
        if not pod.may_preempt or self.plans_made[pod] >= _MOST_PLANS_PER_CYCLE:
            return []
        return [plugin for plugin in self._plugins if plugin.preempts_for(pod, for_group)]

    def plan(
        self, pod: PodState, failure: Failure, fellows: frozenset[PodState], *, for_group: bool | None = None
    ) -> Plan | None:
        if not failure.is_resolvable or failure.bounds is None:
            return None
        plugins = self.plugins_for(pod, for_group=for_group)
        self._cluster.tally.preemption_attempts += bool(plugins)
        for plugin in plugins:
            if plan := plugin.find_victims(self.search(pod, failure, fellows, for_group=for_group)):
                return plan
        return None

    def search(
        self, pod: PodState, failure: Failure, fellows: frozenset[PodState], *, for_group: bool | None
    ) -> VictimSearch:
        by_priority, is_tenant = for_group is not False, any(each.is_tenant(pod) for each in self._plugins)
        bounds, safe_us = failure.bounds or UNBOUNDED, min_run_time_us(self._cluster.plugins, pod)
        return VictimSearch(
            self._placer, pod, bounds, failure.resolvable_nodes, fellows, by_priority, is_tenant, safe_us
        )

    def for_lone_pod(
        self, pod: PodState, failure: Failure, waited_us: int, fellows: frozenset[PodState] = frozenset()
    ) -> None:
        """Keeps, makes or clears the pod's nomination."""
        with self._cluster.nominees.lifted([pod]):
            keeps_nomination = self._keeps_nomination(pod, failure)
            plan = None if keeps_nomination else self.plan(pod, failure, fellows)
            if plan and self.is_premature([plan], waited_us, lambda: self._finds_node(pod, failure), pod):
                plan = None
        if plan:
            self.carry_out(pod, plan, exclusive=plan.exclusive, excused=plan.excused)
        elif not keeps_nomination:
            clear_nomination(self._cluster, pod)

    def is_premature(
        self, plans: Iterable[Plan], waited_us: int, finds_room: Callable[[], bool], lone_pod: PodState | None = None
    ) -> bool:
        """Whether these would evict a running pod on an outdated picture, or for room that is about to come free."""
        cluster = self._cluster
        if not cluster.is_behind and (waited_us >= PATIENCE_FOR_ENDING_US or not cluster.terminating):
            return False
        victims = (victim for plan in plans for victim in plan.victims)
        if all(pod.object.terminating or pod.is_leaving or cluster.decided.has_placed(pod) for pod in victims):
            return False
        if cluster.is_behind:
            cluster.clock.evictions_put_off = True
            return True
        ending = [pod for pod in cluster.terminating if _is_ending(pod, cluster.now_us)]
        with Trial(cluster) as trial:
            for pod in self._of_use_to(lone_pod, ending) if lone_pod else ending:
                trial.suppose_gone(pod)
            return bool(trial.mark) and finds_room()

    def _of_use_to(self, pod: PodState, ending: list[PodState]) -> list[PodState]:
        """Unless pods elsewhere matter, those on the nodes that would have room for it without them."""
        if self._placer.admit(pod) or self._placer.looks_beyond_nodes(pod):
            return ending
        nodes, placed = (
            self._cluster.nodes,
            [(other, other.node) for other in ending if other.node and other.node.object],
        )
        slots = np.array([node.slot for _, node in placed], np.int64)

        def free(resource: str) -> Floats:
            amounts = [1 if resource == "pods" else other.object.shape.requests.get(resource, 0) for other, _ in placed]
            return np.add(nodes.free(resource), np.bincount(slots, amounts, nodes.capacity), dtype=np.float64)

        roomy = nodes.present & (copies_with_room(self._placer.views.of(pod).filters, free) > 0)
        return [other for other, node in placed if roomy[node.slot]]

    def _finds_node(self, pod: PodState, failure: Failure) -> bool:
        return isinstance(self._placer.find(pod, failure.bounds or UNBOUNDED), Placement)

    def _keeps_nomination(self, pod: PodState, failure: Failure) -> bool:
        """An exclusive nomination is instead sought anew in each turn."""
        nomination, cluster = pod.nomination, self._cluster
        if nomination is None or nomination.exclusive or not failure.is_resolvable or not awaits_a_victim(cluster, pod):
            return False
        nodes = failure.resolvable_nodes
        return nodes is None or bool(nodes[cluster.nodes.by_name[nomination.node].slot])

    def carry_out(self, pod: PodState, plan: Plan, *, exclusive: bool, excused: bool, group: str = "") -> None:
        cluster = self._cluster
        self.plans_made[pod] += 1
        records_before = len(cluster.records)
        unheard_of = [victim for victim in plan.victims if cluster.decided.has_placed(victim)]
        awaited = [victim for victim in plan.victims if victim not in unheard_of and victim.node]
        for victim in unheard_of:
            undo_placement(cluster, victim)
            cluster.wake(pod)
        if any(victim.profile is None and not (victim.is_leaving or victim.object.terminating) for victim in awaited):
            self._count_foreign_preemption(pod)
        for victim in awaited:
            only_awaited = victim.object.terminating and not plan.exclusive
            evict(
                cluster,
                victim,
                pod,
                None if only_awaited else plan.reason,
                plan.grounds(victim) if plan.grounds else "",
            )
        if evicted_count := len(cluster.records) - records_before:
            cluster.tally.victims_per_preemption.append(evicted_count)
        victims = tuple(sorted((victim.key, victim.object.uid) for victim in awaited))
        nominate(cluster, pod, Nomination(plan.node.name, victims, exclusive, group, excused))

    def _count_foreign_preemption(self, pod: PodState) -> None:
        self._cluster.edit_progress(pod).foreign_preemptions += 1
        if pod.spares_foreign_pods:
            self._cluster.warnings.append(
                f"pod {pod.key} has evicted other schedulers' pods {MOST_FOREIGN_PREEMPTIONS} times, and will take no "
                "more of them. Their scheduler may be giving the room to their replacements."
            )
