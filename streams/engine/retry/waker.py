"""Decides which parked pods a change could help.

After a lone pod's turn, every node is rejected by one of the plugins in its last Decision. So the pod needs another
turn only when one of those plugins has news for it, or when a node that changed now passes them all. A node that has
come or changed since may be rejected by a fixed rule instead, which only its next change lifts. The Decision of a group
that failed as a whole names only what stopped one member, so any plugin's news may help it.
"""

from collections.abc import Collection, Iterable
from functools import partial

import numpy as np

from streams.engine.base.columns import At, Integers, Values
from streams.engine.cluster.queue import Cohort
from streams.engine.groups.lookup import group_of, grouper_names, once_for_each_group
from streams.engine.groups.protocols import needed_members
from streams.engine.groups.turn import GroupTurn
from streams.engine.groups.upper_bounds import UpperBounds
from streams.engine.placement.lender import lender_of
from streams.engine.placement.placer import Placer
from streams.engine.preemption.preemption import PATIENCE_FOR_ENDING_US, Preemption
from streams.engine.retry.for_victims import VictimNews
from streams.engine.retry.hints import News, RetryHints, WaitRule, WakeTest, WhenDue
from streams.engine.retry.openings import FixedRules, Openings
from streams.engine.retry.request_matrix import RequestMatrix
from streams.engine.retry.shortlist import Shortlist
from streams.engine.state.changes import Changes
from streams.engine.state.entities import LastDecision, PodState
from streams.engine.state.policy import Profile


class Waker:
    def __init__(self, placer: Placer, preemption: Preemption) -> None:
        self._cluster = placer.cluster
        self._queue = placer.cluster.queue
        self._queue.forget_notes()
        self._placer = placer
        self._preemption = preemption
        self._easing = self._cluster.plugins.overriding(RetryHints.eased_nodes)
        self._with_news = self._cluster.plugins.overriding(RetryHints.take_news)
        self._waking = self._cluster.plugins.overriding(RetryHints.take_woken)
        self._lender = lender_of(self._cluster)
        self._fixed_rules = FixedRules(placer)
        self.shortlist = Shortlist(self._cluster)
        self._grouping = grouper_names(self._cluster)
        self._request_matrices: dict[LastDecision, RequestMatrix] = {}
        self._wait_rules = {profile: self._wait_rules_of(profile) for profile in self._cluster.policy.profiles}
        self._cluster.waits.limits_us = {
            profile: sorted({rule.after_us for rule in rules}) for profile, rules in self._wait_rules.items()
        }

    def _wait_rules_of(self, profile: Profile) -> list[WaitRule]:
        plugins = self._cluster.plugins.overriding(RetryHints.wait_rules)
        own = WaitRule(PATIENCE_FOR_ENDING_US, lambda pod: bool(self._preemption.plugins_for_tenant(pod)))
        return [own, *(rule for plugin in plugins for rule in plugin.wait_rules(profile))]

    def wake(self) -> None:
        """Uses up the cluster's changes."""
        queue, news = self._queue, self._take_news()
        for pod in news.woken:
            queue.activate(pod)
        for pod in news.changes.woken:
            if pod.pending:
                self.shortlist.activate_with_group(pod)
        for pod, before_us in news.changes.waited:
            if pod.pending and self._wait_calls_for_turn(pod, before_us):
                self.shortlist.activate_with_group(pod)
        while queue.altered:
            self._request_matrices.pop(queue.altered.pop(), None)
        if news.changes.everything:
            self._wake_if(lambda _: True, queue.all_cohorts())
        elif queue.parked and not queue.all_are_due and (news.changes or news.eased or news.tests):
            self._wake_those_helped(news)

    def wake_for_rechecks(self) -> None:
        for pod in self._cluster.rechecks.take_slice(self._cluster.pods):
            if pod not in self._queue.due:
                self.shortlist.activate_with_group(pod)

    def _wait_calls_for_turn(self, pod: PodState, before_us: int) -> bool:
        waited_us = self._cluster.waits.waited_us(pod)
        reached = (rule for rule in self._wait_rules[pod.own_profile] if before_us < rule.after_us <= waited_us)
        return any(rule.calls_for_turn and rule.calls_for_turn(pod) for rule in reached)

    def discard_news(self) -> None:
        self._take_news()

    def _take_news(self) -> News:
        changes, self._cluster.changes = self._cluster.changes, Changes()
        return News(
            changes,
            {plugin.name: nodes for plugin in self._easing if (nodes := plugin.eased_nodes(changes))},
            {plugin.name: test for plugin in self._with_news if (test := plugin.take_news(changes))},
            [pod for plugin in self._waking for pod in plugin.take_woken()],
        )

    def _wake_those_helped(self, news: News) -> None:
        if news.changes.groups:
            self._wake_if(lambda pod: pod.object.membership is not None, self._queue.all_cohorts())
        upper_bounds = UpperBounds(self._placer)
        for_victims = VictimNews(self._fixed_rules, self._preemption, news, upper_bounds)
        for node in news.changes.freed:
            for nominee in node.nominees.values():
                if nominee.pending:
                    self.shortlist.activate_with_group(nominee)
        for decision, cohorts in self._queue.cohorts.items():
            if decision.status == "Error":
                self._wake_if(lambda _: bool(news.changes.freed), cohorts.values())
            elif self._grouping.isdisjoint(decision.plugins):
                self._wake_lone(decision, news)
            elif len(decision.plugins) > 1 or decision.status != "UnschedulableAndUnresolvable":
                self._wake_groups(decision, news, upper_bounds)
            else:
                continue  # an incomplete group, which its own plugin watches
            if news.changes.nodes:
                self._wake_for_status(decision, news)
            if decision.finds_idle_room and (news.changes.crowded or news.changes.nodes):
                self._wake_if(lambda pod: not self._still_finds_idle_room(pod, upper_bounds), cohorts.values())
            if decision.status == "Unschedulable":
                for_victims.wake(self._requests_of(decision), self.shortlist)

    def _requests_of(self, decision: LastDecision) -> RequestMatrix:
        if decision not in self._request_matrices:
            self._request_matrices[decision] = RequestMatrix(
                self._placer, decision, self._queue.cohorts[decision].values()
            )
        return self._request_matrices[decision]

    def _wake_for_status(self, decision: LastDecision, news: News) -> None:
        """Nodes have changed. A pod may have gained the first node that is large enough for it, or lost the last."""
        nodes, cohorts = self._cluster.nodes, self._requests_of(decision).cohorts
        if decision.status in ("Error", "Preempting") or not decision.plugins:
            self._wake_if(lambda _: True, cohorts)
            return
        had_node = decision.status == "Unschedulable"
        slots = np.flatnonzero(nodes.present) if had_node else news.eased_slots(())
        when_empty = Openings(self._fixed_rules, slots, lambda resource: nodes.allocatable(resource)[slots])
        for cohort in cohorts:
            self.shortlist.wake_if(lambda each: when_empty.might_take(each) != had_node, cohort)

    def _wake_if_room(self, decision: LastDecision, rows: Integers, slots: Integers, test: WakeTest) -> None:
        """Those of these rows that one of the slots has room for, and that pass the test."""
        requests, nodes = self._requests_of(decision), self._cluster.nodes
        openings = Openings(self._fixed_rules, slots, lambda resource: nodes.free(resource)[slots])
        cohorts = requests.pick(requests.fitting(rows, openings.room))

        def could_help(cohort: Cohort) -> bool:
            return openings.might_take(cohort) and test(cohort.sample)

        if decision.status == "Unschedulable":
            self.shortlist.add(could_help, cohorts)
        else:  # its status changes even if an earlier pod takes the room
            for cohort in cohorts:
                self.shortlist.wake_if(could_help, cohort)

    def _wake_lone(self, decision: LastDecision, news: News, *, among: WakeTest = lambda _: True) -> None:
        for test in filter(None, map(news.tests.get, decision.plugins)):
            cohorts = [cohort for cohort in self._queue.cohorts[decision].values() if among(cohort.sample)]
            if isinstance(test, WhenDue):
                self.shortlist.add(partial(_of_sample, test), cohorts)
            else:
                self._wake_if(test, cohorts)
        if len(slots := news.eased_slots(decision.plugins)):
            passes = partial(self._passes_somewhere, self._fixed_rules.names.union(decision.plugins), slots)
            self._wake_if_room(decision, self._requests_of(decision).all_rows, slots, _both(among, passes))

    def _wake_groups(self, decision: LastDecision, news: News, upper_bounds: UpperBounds) -> None:
        cluster, cohorts = self._cluster, self._queue.cohorts[decision].values()
        # A group's earmark puts the same plugin into the last Decisions of lone pods.
        if self._queue.has_any("lone", lambda pod: group_of(cluster, pod) is None, decision):
            self._wake_lone(decision, news, among=lambda pod: group_of(cluster, pod) is None)

        group_might_fit = once_for_each_group(cluster, partial(self._might_fit, upper_bounds))

        def might_fit(pod: PodState) -> bool:
            # Outside its turn, a group's own nominations count against its quota.
            return group_of(cluster, pod) is not None and (pod.nomination is not None or group_might_fit(pod))

        # Perhaps no node was examined, for lack of resources.
        if len(decision.plugins) == 1 and (news.changes.freed or news.changes.nodes):
            self._wake_if(self._may_find_its_resources, cohorts)
        slots, tests = news.eased_slots(news.eased), news.tests.values()
        if not (len(slots) or tests):
            return
        if decision.wait_reason != "Unschedulable" and not decision.finds_idle_room:  # it may now lack only nodes
            for test in filter(None, map(news.tests.get, decision.plugins)):
                self._wake_if(_both(test, self._is_within_hard_limits), cohorts)
        requests = self._requests_of(decision)
        rows = requests.with_room_for_their_group(requests.all_rows)
        for test in tests:
            if decision.status == "Unschedulable":
                self._wake_if(_both(test, might_fit), requests.pick(rows))
            else:  # its status may change even if it still cannot fit
                self._wake_if(_both(test, lambda pod: group_of(cluster, pod) is not None), cohorts)
        if len(slots):
            passes = partial(self._passes_somewhere, None, slots)
            might_fit_near = once_for_each_group(cluster, partial(self._might_fit_near, slots))
            self._wake_if_room(decision, rows, slots, _both(passes, might_fit_near))

    def _might_fit_near(self, slots: Integers, pod: PodState) -> bool:
        """Whether the pod's group might fit, now that these nodes have changed."""
        group = group_of(self._cluster, pod)
        if group is None or any(member.nomination for member in group.pending):
            return group is not None
        if not self._might_fit(UpperBounds(self._placer), pod):
            return False
        turn = GroupTurn(self._placer, self._preemption, group, min(group.pending, key=self._queue.order_of))
        with self._lender.soft_limits_lifted():
            return not (pod.last_decision and pod.last_decision.status == "Unschedulable" and turn.fails_near(slots))

    def _might_fit(self, upper_bounds: UpperBounds, pod: PodState) -> bool:
        """Whether the member's group might, in its turn or in a spare one."""
        group = group_of(self._cluster, pod)
        assert group is not None
        if upper_bounds.might_fit(group, pod):
            return True
        with self._lender.soft_limits_lifted():
            return upper_bounds.might_fit(group, pod)

    def _is_within_hard_limits(self, pod: PodState) -> bool:
        group = group_of(self._cluster, pod)
        return self._lender.within_hard_limits(needed_members(group) if group and group.fewest_needed else [pod])

    def _still_finds_idle_room(self, pod: PodState, upper_bounds: UpperBounds) -> bool:
        """False also where only a turn can tell."""
        if not (self._is_within_hard_limits(pod) and self._placer.feasible(pod).any()):
            return False
        if (group := group_of(self._cluster, pod)) is None:
            return True
        only_numbers_count = len(group.shapes) == 1 and group.needs_only_numbers and not self._cluster.nominees.node_of
        if not only_numbers_count or self._placer.looks_beyond_nodes(pod):
            return False
        return self._might_fit(upper_bounds, pod)

    def _may_find_its_resources(self, pod: PodState) -> bool:
        group = group_of(self._cluster, pod)
        if group is None:
            return False
        by_priority = group.preempts_by_priority(pod)
        return not group.lacking_resources(pod) or bool(self._preemption.plugins_for(pod, for_group=by_priority))

    def _passes_somewhere(self, plugins: Collection[str] | None, slots: Integers, pod: PodState) -> bool:
        at: At = int(slots[0]) if len(slots) == 1 else slots
        rejected: Values = np.False_
        for check in self._placer.binding_filters(pod):
            if plugins is None or check.plugin in plugins:
                rejected = rejected | check.rejects(at)
        return not rejected.all()

    def _wake_if(self, test: WakeTest, cohorts: Iterable[Cohort]) -> None:
        for cohort in cohorts:
            self.shortlist.wake_if(lambda each: test(each.sample), cohort)


def _of_sample(test: WakeTest, cohort: Cohort) -> bool:
    return test(cohort.sample)


def _both(first: WakeTest, second: WakeTest) -> WakeTest:
    return lambda pod: first(pod) and second(pod)
