"""Decides which parked pods a change could help.

After a lone pod's turn, every node is rejected by one of the plugins in its verdict. So the pod needs another turn
only when one of those plugins has news for it, or when a node that changed now passes them all. The verdict of a
group that failed as a whole names only what stopped one member, so any plugin's news may help it.
"""

from collections.abc import Collection

import numpy as np

from streams.engine.changes import Changes
from streams.engine.columns import At, Values
from streams.engine.groups import Group
from streams.engine.news import News
from streams.engine.placer import Placer
from streams.engine.plugin import WakeTest, overriding
from streams.engine.pods import PodState, Verdict
from streams.engine.preemption import Preemption
from streams.engine.prospects import Prospects
from streams.engine.queue import Cohort
from streams.engine.victim_news import VictimNews


class Waker:
    def __init__(self, placer: Placer, preemption: Preemption) -> None:
        self._preemption = preemption
        self._cluster = placer.cluster
        self._placer = placer
        self._easing = overriding(self._cluster.plugins, "eased_nodes")
        self._with_news = overriding(self._cluster.plugins, "take_news")
        self._waking = overriding(self._cluster.plugins, "take_woken")
        self._grouping = {plugin.name for plugin in self._cluster.hooks.grouping}

    def wake(self) -> None:
        """Uses up the cluster's changes."""
        queue, news = self._cluster.queue, self._take_news()
        for pod in news.woken:
            queue.activate(pod)
        for pod in news.changes.woken:
            if pod.pending:
                self._activate_with_group(pod)
        if news.changes.groups:
            for cohort in queue.all_cohorts():
                self._wake_if(lambda pod: pod.pod.membership is not None, cohort)
        if not queue.cohorts:
            return
        prospects = Prospects(self._placer)
        for_victims = VictimNews(self._placer, self._preemption, news, prospects)
        for verdict, cohorts in queue.cohorts.items():
            tests = [self._test_for(verdict, news, prospects), for_victims.test_for(verdict)]
            for test in filter(None, tests):
                for cohort in cohorts.values():
                    self._wake_if(test, cohort)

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

    def _wake_if(self, test: WakeTest, cohort: Cohort) -> None:
        pod = cohort.sample
        try:
            if not test(pod):
                return
            if self._cluster.group_of(pod):
                self._activate_with_group(pod)
                return
        except Exception:
            pass  # its turn meets the same fault, and reports it
        self._cluster.queue.wake(cohort)

    def _activate_with_group(self, pod: PodState) -> None:
        """A group stands in the queue where its first member does."""
        group = self._cluster.group_of(pod)
        for member in group.pending if group else (pod,):
            self._cluster.queue.activate(member)

    def _test_for(self, verdict: Verdict, news: News, prospects: Prospects) -> WakeTest | None:
        if news.changes.everything or (verdict.status == "Error" and news.changes.freed):
            return lambda _: True
        lone_test = self._lone_test(verdict, news)
        if self._grouping.isdisjoint(verdict.plugins):
            return lone_test
        if len(verdict.plugins) == 1 and verdict.status == "UnschedulableAndUnresolvable":
            return None  # incomplete: only its own plugin can say when that changes
        at = news.eased_slots(news.eased)
        if at is None and not news.tests:
            return None

        def test(pod: PodState) -> bool:
            if group := self._cluster.group_of(pod):
                return self._could_help_group(group, pod, verdict, news, at, prospects)
            return lone_test is not None and lone_test(pod)

        return test

    def _lone_test(self, verdict: Verdict, news: News) -> WakeTest | None:
        tests = [news.tests[name] for name in verdict.plugins if name in news.tests]
        if (at := news.eased_slots(verdict.plugins)) is not None:
            tests.append(lambda pod: self._passes_somewhere(pod, verdict.plugins, at))
        if len(tests) > 1:
            return lambda pod: any(test(pod) for test in tests)
        return tests[0] if tests else None

    def _could_help_group(
        self, group: Group, pod: PodState, verdict: Verdict, news: News, at: At | None, prospects: Prospects
    ) -> bool:
        if len(verdict.plugins) == 1:  # no node was examined, for lack of resources in all
            return bool(news.changes.freed) and group.lacking_resources() is None
        if any(test(pod) for test in news.tests.values()):
            return verdict.status != "Unschedulable" or prospects.might_fit(group, pod)
        return at is not None and self._passes_somewhere(pod, None, at) and prospects.might_fit(group, pod)

    def _passes_somewhere(self, pod: PodState, plugins: Collection[str] | None, at: At) -> bool:
        rejected: Values = np.False_
        for check in self._placer.views.of(pod).filters:
            if plugins is None or check.plugin in plugins:
                rejected = rejected | check.rejects(at)
        return not rejected.all()
