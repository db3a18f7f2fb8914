"""The cluster as one shape of pod sees it: a total for every node, kept up to date as nodes are touched."""

from collections import deque
from collections.abc import Hashable

import numpy as np

from streams.engine.cache import make_room
from streams.engine.checks import Filter, RelativeScorer, Scorer
from streams.engine.cluster import Cluster
from streams.engine.columns import ALL, At, Floats, Values
from streams.engine.nodes import NodeTable
from streams.engine.plugin import Plugin, overriding
from streams.engine.pods import PodState
from streams.engine.policy import Profile
from streams.model.pod import Shape

INFEASIBLE = -np.inf

_MOST_VIEWS = 8192
_MOST_VIEWS_WITH_TOTALS = 256
_MOST_SLOTS_ONE_BY_ONE = 3


class Lineup:
    """The plugins that one profile asks each question."""

    def __init__(self, plugins: list[Plugin], profile: Profile) -> None:
        filtering = [plugin for plugin in plugins if plugin.name in profile.filters]
        scoring = [plugin for plugin in plugins if plugin.name in profile.weights]
        self.admit = overriding(plugins, "admit")
        self.local_filters = overriding(filtering, "local_filters")
        self.wide_filters = overriding(filtering, "wide_filters")
        self.scorers = overriding(scoring, "scorer")
        self.wide_scorers = overriding(scoring, "wide_scorer")


class View:
    __slots__ = ("_nodes", "_seen_touches", "_totals", "filters", "lineup", "relative_scorers", "scorers", "was_used")

    def __init__(self, nodes: NodeTable, lineup: Lineup, pod: PodState) -> None:
        self._nodes = nodes
        self._totals: Floats | None = None
        self._seen_touches = 0
        self.lineup = lineup
        self.was_used = False
        self.filters: list[Filter] = []
        for plugin in lineup.local_filters:
            self.filters += plugin.local_filters(pod)
        self.scorers: list[tuple[str, int, Scorer]] = []
        self.relative_scorers: list[tuple[str, int, RelativeScorer]] = []
        weights = pod.rules.weights
        for plugin in lineup.scorers:
            scorer = plugin.scorer(pod)
            if isinstance(scorer, Scorer):
                self.scorers.append((plugin.name, weights[plugin.name], scorer))
            elif scorer is not None:
                self.relative_scorers.append((plugin.name, weights[plugin.name], scorer))

    @property
    def has_totals(self) -> bool:
        return self._totals is not None

    def drop_totals(self) -> None:
        self._totals = None

    def totals(self) -> Floats:
        """The weighted local scores plus the tie-break; INFEASIBLE where a local filter rejects. Do not change it."""
        nodes, totals = self._nodes, self._totals
        stale = None if totals is None else nodes.touched_since(self._seen_touches)
        if totals is None or stale is None or len(stale) > nodes.capacity // 4:
            totals = self._totals = self._compute(ALL)
        elif len(stale) > _MOST_SLOTS_ONE_BY_ONE:
            slots = np.array(stale)
            totals[slots] = self._compute(slots)
        else:
            for slot in stale:
                totals[slot] = self._compute_one(slot)
        self._seen_touches = nodes.touch_count
        return totals

    def _compute(self, at: At) -> Floats:
        totals: Floats = self._nodes.tie_break[at].copy()
        rejected: Values = False
        for check in self.filters:
            verdicts = check.rejects(at)
            if verdicts is not False:
                rejected = verdicts if rejected is False else rejected | verdicts
        if rejected is not False:
            np.copyto(totals, INFEASIBLE, where=rejected)
            if rejected.all():
                return totals
        constant = 0.0
        for _, weight, scorer in self.scorers:
            scores = scorer.score(at)
            if isinstance(scores, float):
                constant += weight * scores
            else:
                totals += scores if weight == 1 else weight * scores
        totals += constant
        return totals

    def _compute_one(self, slot: int) -> float:
        for check in self.filters:
            if check.rejects(slot):
                return INFEASIBLE
        total: float = self._nodes.tie_break[slot]
        for _, weight, scorer in self.scorers:
            total += weight * scorer.score(slot)
        return total


class Views:
    def __init__(self, cluster: Cluster) -> None:
        self._nodes = cluster.nodes
        self._lineups = {profile: Lineup(cluster.plugins, profile) for profile in cluster.policy.profiles}
        self._views: dict[tuple[Shape, int], View] = {}
        self._by_footprint: dict[Hashable, View] = {}
        self._used_once: View | None = None
        self._with_totals: deque[View] = deque()
        self._nodes_version = -1

    def lineup(self, pod: PodState) -> Lineup:
        return self._lineups[pod.rules]

    def of(self, pod: PodState) -> View:
        if self._nodes_version != self._nodes.version:
            self._nodes_version = self._nodes.version
            self._views.clear()
            self._by_footprint.clear()
            self._with_totals.clear()
        key = (pod.pod.shape, pod.priority)
        view = self._views.get(key)
        if view is None:
            make_room(self._views, _MOST_VIEWS)
            view = self._views[key] = self._shared_view(pod)
        return view

    def _shared_view(self, pod: PodState) -> View:
        footprint = _footprint(pod)
        view = self._by_footprint.get(footprint)
        if view is None:
            make_room(self._by_footprint, _MOST_VIEWS)
            view = self._by_footprint[footprint] = View(self._nodes, self.lineup(pod), pod)
        return view

    def totals(self, view: View) -> Floats:
        """Keeps them for long only from a view's second use, so that pods that all differ reuse warm memory."""
        if view is self._used_once:
            self._used_once = None
            self._keep(view)
        elif not view.has_totals and view.was_used:
            self._keep(view)
        elif not view.has_totals:
            if self._used_once:
                self._used_once.drop_totals()
            self._used_once, view.was_used = view, True
        return view.totals()

    def _keep(self, view: View) -> None:
        if len(self._with_totals) >= _MOST_VIEWS_WITH_TOTALS:
            self._with_totals.popleft().drop_totals()
        self._with_totals.append(view)


def _footprint(pod: PodState) -> Hashable:
    """All that a local filter or a scorer may read. Pods of different owners, quotas or namespaces can share it."""
    shape = pod.pod.shape
    return (
        pod.profile,
        pod.priority,
        *shape.requests.items(),
        None,
        *shape.scored_requests.items(),
        None,
        *shape.spec_requests.items(),
        None,
        *shape.spec_limits.items(),
        shape.best_effort,
        shape.daemon_set,
        shape.load_hints,
        shape.node_selector,
        shape.node_affinity,
        shape.tolerations,
        shape.host_ports,
        shape.images,
    )
