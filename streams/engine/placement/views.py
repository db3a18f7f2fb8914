"""The cluster as one shape of pod sees it: a total for every node, kept up to date as nodes are touched."""

from collections import deque
from collections.abc import Callable, Container, Hashable

import numpy as np

from streams.engine.base.cache import make_room
from streams.engine.base.columns import ALL, At, Floats, Values
from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Filter, FixedFilter, FixedScorer, RelativeScorer, Scorer
from streams.engine.placement.rule import Rule
from streams.engine.state.entities import PodState
from streams.engine.state.nodes import NodeTable
from streams.engine.state.policy import Profile
from streams.engine.state.roles import Plugins
from streams.model.pod import Shape

INFEASIBLE = -np.inf

_MOST_VIEWS = 2048
_MOST_SHARED_CHECKS = 512
_MOST_VIEWS_WITH_TOTALS = 256
_MOST_SLOTS_ONE_BY_ONE = 10


def _by_reading_amounts(plugins: list[Rule]) -> dict[bool, list[Rule]]:
    return {reads: [plugin for plugin in plugins if plugin.reads_amounts == reads] for reads in (False, True)}


class ProfileRules:
    """The plugins that one profile asks each question."""

    def __init__(self, plugins: Plugins, profile: Profile) -> None:
        def on_in(names: Container[str], method: Callable[[Rule, PodState], object]) -> list[Rule]:
            return [plugin for plugin in plugins.overriding(method) if plugin.name in names]

        self.admit = plugins.overriding(Rule.admit)
        self.local_filters = _by_reading_amounts(on_in(profile.filters, Rule.local_filters))
        self.wide_filters = on_in(profile.filters, Rule.wide_filters)
        self.scorers = _by_reading_amounts(on_in(profile.weights, Rule.scorer))
        self.wide_scorers = on_in(profile.weights, Rule.wide_scorer)


class _Checks:
    """What some of a profile's plugins have to say of one pod."""

    __slots__ = ("filters", "relative_scorers", "scorers")

    def __init__(self, rules: ProfileRules, pod: PodState, *, reading_amounts: bool) -> None:
        self.filters: list[Filter] = []
        for plugin in rules.local_filters[reading_amounts]:
            self.filters += plugin.local_filters(pod)
        self.scorers: list[tuple[str, int, Scorer]] = []
        self.relative_scorers: list[tuple[str, int, RelativeScorer]] = []
        weights = pod.rules.weights
        for plugin in rules.scorers[reading_amounts]:
            scorer = plugin.scorer(pod)
            if isinstance(scorer, Scorer):
                self.scorers.append((plugin.name, weights[plugin.name], scorer))
            elif scorer is not None:
                self.relative_scorers.append((plugin.name, weights[plugin.name], scorer))


class _SharedChecks(_Checks):
    """The checks that do not read amounts, which pods of all sizes share. The fixed ones are summed in advance."""

    __slots__ = ("live_filters", "live_scorers", "totals")

    def __init__(self, nodes: NodeTable, rules: ProfileRules, pod: PodState) -> None:
        super().__init__(rules, pod, reading_amounts=False)
        self.live_filters = [check for check in self.filters if not isinstance(check, FixedFilter)]
        self.live_scorers = [entry for entry in self.scorers if not isinstance(entry[2], FixedScorer)]
        self.totals: Floats = nodes.tie_break.copy()
        for _, weight, scorer in self.scorers:
            if isinstance(scorer, FixedScorer):
                self.totals += weight * scorer.score(ALL)
        for check in self.filters:
            if isinstance(check, FixedFilter):
                np.copyto(self.totals, INFEASIBLE, where=check.rejected)
        self.totals.flags.writeable = False  # others may come to share it


class View:
    __slots__ = (
        "_live_filters",
        "_live_scorers",
        "_nodes",
        "_own",
        "_seen_touches",
        "_shared",
        "_totals",
        "key",
        "relative_scorers",
        "rules",
        "was_used",
    )

    def __init__(
        self, nodes: NodeTable, rules: ProfileRules, shared: _SharedChecks, pod: PodState, key: Hashable
    ) -> None:
        self.key = key  # equal for the pods that can share it
        self._nodes = nodes
        self._shared = shared
        self._own = own = _Checks(rules, pod, reading_amounts=True)
        self._live_filters = shared.live_filters + own.filters
        self._live_scorers = shared.live_scorers + own.scorers
        self._totals: Floats | None = None
        self._seen_touches = 0
        self.rules = rules
        self.relative_scorers = shared.relative_scorers + own.relative_scorers
        self.was_used = False

    @property
    def filters(self) -> list[Filter]:
        """Each plugin's are in its own order."""
        return self._shared.filters + self._own.filters

    @property
    def scorers(self) -> list[tuple[str, int, Scorer]]:
        return self._shared.scorers + self._own.scorers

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

    def best_if_feasible(self) -> int | None:
        """The slot with the best score of all, if it passes the filters. They are then spared every other node."""
        totals = self._scores(ALL, self._shared.totals)
        slot = int(totals.argmax())
        for check in self._live_filters:
            if check.rejects(slot):
                return None
        self.was_used = True
        return slot if totals[slot] > INFEASIBLE else None

    def _compute(self, at: At) -> Floats:
        rejected: Values = None
        for check in self._live_filters:
            own = check.rejects(at)
            if own is not False:
                rejected = own if rejected is None else rejected | own
        totals: Floats = self._shared.totals[at].copy()
        if rejected is not None:
            np.putmask(totals, rejected, INFEASIBLE)
            if np.count_nonzero(rejected) == len(totals):
                return totals
        return self._scores(at, totals)

    def _scores(self, at: At, base: Floats) -> Floats:
        """Added to `base`, which stays as it is."""
        totals = base
        for _, weight, scorer in self._live_scorers:
            scores = scorer.score(at)
            if type(scores) is not float or scores:
                weighted = scores if weight == 1 else weight * scores
                totals = np.add(totals, weighted, out=None if totals is base else totals)
        return totals

    def _compute_one(self, slot: int) -> float:
        for check in self._live_filters:
            if check.rejects(slot):
                return INFEASIBLE
        total: float = self._shared.totals.item(slot)
        for _, weight, scorer in self._live_scorers:
            total += weight * scorer.score_one(slot)
        return total


class Views:
    def __init__(self, cluster: Cluster) -> None:
        self._nodes = cluster.nodes
        self._rules = {profile: ProfileRules(cluster.plugins, profile) for profile in cluster.policy.profiles}
        self._views: dict[tuple[Shape, int], View] = {}
        self._by_demands: dict[Hashable, View] = {}
        self._shared_checks: dict[Hashable, _SharedChecks] = {}
        self._dismissed: dict[int, None] = {}  # the hashes of their keys
        self._used_once: View | None = None
        self._with_totals: deque[View] = deque()
        self._nodes_version = -1

    def rules(self, pod: PodState) -> ProfileRules:
        return self._rules[pod.rules]

    def of(self, pod: PodState) -> View:
        if self._nodes_version != self._nodes.version:
            self._nodes_version = self._nodes.version
            self._views.clear()
            self._by_demands.clear()
            self._shared_checks.clear()
            self._with_totals.clear()
        key = (pod.object.shape, pod.priority)
        view = self._views.get(key)
        if view is None:
            make_room(self._views, _MOST_VIEWS)
            view = self._views[key] = self._shared_view(pod)
        return view

    def _shared_view(self, pod: PodState) -> View:
        """Pods of different owners, quotas or namespaces can have the same."""
        demands = _demands(pod)
        shared = self._shared_checks.get(demands)
        if shared is None:
            shared = self._add_shared_checks(demands, pod)
        key = (shared, *_amounts(pod))
        view = self._by_demands.get(key)
        if view is None:
            make_room(self._by_demands, _MOST_VIEWS)
            view = self._by_demands[key] = View(self._nodes, self.rules(pod), shared, pod, key)
        return view

    def dismiss_unless_wanted_before(self, view: View, pod: PodState) -> None:
        """After its first placement. Where pods all differ, idle views would slow the garbage collector."""
        if (key_hash := hash(view.key)) not in self._dismissed:
            make_room(self._dismissed, _MOST_VIEWS)
            self._dismissed[key_hash] = None
            self._by_demands.pop(view.key, None)
            del self._views[pod.object.shape, pod.priority]

    def _add_shared_checks(self, demands: Hashable, pod: PodState) -> _SharedChecks:
        shared = _SharedChecks(self._nodes, self.rules(pod), pod)
        last = next(reversed(self._shared_checks.values()), None)
        if last and np.array_equal(shared.totals, last.totals):  # as with images that no node has yet
            shared.totals = last.totals
        make_room(self._shared_checks, _MOST_SHARED_CHECKS)
        self._shared_checks[demands] = shared
        return shared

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


def _demands(pod: PodState) -> Hashable:
    """All that a local filter or a scorer may read of a pod."""
    shape = pod.object.shape
    return pod.profile, shape.node_selector, shape.node_affinity, shape.tolerations, shape.host_ports, shape.images


def _amounts(pod: PodState) -> tuple[Hashable, ...]:
    """What it may read besides, if its plugin `reads_amounts`."""
    shape = pod.object.shape
    return (
        pod.priority,
        shape.best_effort,
        shape.daemon_set,
        shape.load_hints,
        tuple(shape.requests.items()),
        shape.scored_requests == shape.requests or tuple(shape.scored_requests.items()),
        shape.spec_requests == shape.requests or tuple(shape.spec_requests.items()),
        tuple(shape.spec_limits.items()),
    )
