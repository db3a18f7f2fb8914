"""Decides which parked pods a change could help.

After a pod's turn, every node is rejected by one of the plugins in its verdict. So the pod needs another turn only
when one of those plugins has news for it, or when a node that changed now passes them all.
"""

from collections.abc import Collection

import numpy as np

from streams.engine.changes import Changes
from streams.engine.columns import At, Values
from streams.engine.nodes import NO_SLOT, NodeState
from streams.engine.placer import Placer
from streams.engine.plugin import WakeTest, overriding
from streams.engine.pods import PodState, Verdict
from streams.engine.queue import Cohort


class Waker:
    def __init__(self, placer: Placer) -> None:
        self._cluster = placer.cluster
        self._views = placer.views
        self._easing = overriding(self._cluster.plugins, "eased_nodes")
        self._with_news = overriding(self._cluster.plugins, "take_news")

    def wake(self) -> None:
        """Uses up the cluster's changes."""
        cluster, changes = self._cluster, self._cluster.changes
        eased, news = self._take_news()
        for verdict, cohorts in cluster.queue.cohorts.items():
            if changes.everything or (changes.freed and verdict.status == "Error"):
                helped = list(cohorts.values())
            else:
                helped = self._helped(verdict, cohorts.values(), eased, news)
            for cohort in helped:
                cluster.queue.wake(cohort)

    def discard_news(self) -> None:
        self._take_news()

    def _take_news(self) -> tuple[dict[str, Collection[NodeState]], dict[str, WakeTest]]:
        changes, self._cluster.changes = self._cluster.changes, Changes()
        eased = {plugin.name: nodes for plugin in self._easing if (nodes := plugin.eased_nodes(changes))}
        news = {plugin.name: test for plugin in self._with_news if (test := plugin.take_news(changes))}
        return eased, news

    def _helped(
        self,
        verdict: Verdict,
        cohorts: Collection[Cohort],
        eased: dict[str, Collection[NodeState]],
        news: dict[str, WakeTest],
    ) -> list[Cohort]:
        tests = [news[name] for name in verdict.plugins if name in news]
        slots = list({node.slot for name in verdict.plugins for node in eased.get(name, ())} - {NO_SLOT})
        if slots:
            at: At = slots[0] if len(slots) == 1 else np.array(slots)
            tests.append(lambda pod: self._passes_somewhere(pod, verdict, at))
        return [cohort for cohort in cohorts if _passes_any(tests, cohort.sample)] if tests else []

    def _passes_somewhere(self, pod: PodState, verdict: Verdict, at: At) -> bool:
        rejected: Values = np.False_
        for check in self._views.of(pod).filters:
            if check.plugin in verdict.plugins:
                rejected = rejected | check.rejects(at)
        return not rejected.all()


def _passes_any(tests: list[WakeTest], pod: PodState) -> bool:
    try:
        return any(test(pod) for test in tests)
    except Exception:
        return True  # its turn meets the same fault, and reports it
