"""The cluster as one shape of pod sees it: a total for every node, kept up to date as nodes are touched."""

from collections import deque
from collections.abc import Callable, Container, Hashable

import numpy as np

from streams.engine.base.cache import make_room
from streams.engine.base.columns import ALL, At, Floats, Values
from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Filter, FixedFilter, FixedScorer, RelativeScorer, Scorer
from streams.engine.placement.reads import as_declared, key_reader, reads_amounts
from streams.engine.placement.rule import Rule
from streams.engine.state.entities import PodState
from streams.engine.state.nodes import NodeTable
from streams.engine.state.policy import Profile
from streams.engine.state.roles import Plugins
from streams.model.kinds.pod.objects import Shape

INFEASIBLE = -np.inf

_MOST_VIEWS = 2048
_MOST_SHARED_CHECKS = 512
_MOST_VIEWS_WITH_TOTALS = 256
_MOST_SLOTS_ONE_BY_ONE = 10


class _KeptRules:
    """Rules whose local filters and scorers are kept together, for all pods with one key."""

    def __init__(self, filtering: list[Rule], scoring: list[Rule], *, for_each_size: bool) -> None:
        self.filtering = [rule for rule in filtering if reads_amounts(rule) == for_each_size]
        self.scoring = [rule for rule in scoring if reads_amounts(rule) == for_each_size]
        self.key_of = key_reader((*self.filtering, *self.scoring))


class ProfileRules:
    """The plugins that one profile asks each question."""

    def __init__(self, plugins: Plugins, profile: Profile) -> None:
        def on_in(names: Container[str], method: Callable[[Rule, PodState], object]) -> list[Rule]:
            return [plugin for plugin in plugins.overriding(method) if plugin.name in names]

        filtering, scoring = on_in(profile.filters, Rule.local_filters), on_in(profile.weights, Rule.scorer)
        self.admit = plugins.overriding(Rule.admit)
        self.for_all_sizes = _KeptRules(filtering, scoring, for_each_size=False)
        self.for_each_size = _KeptRules(filtering, scoring, for_each_size=True)
        self.wide_filters = on_in(profile.filters, Rule.wide_filters)
        self.last_resorts = on_in(profile.filters, Rule.last_resort)
        self.wide_scorers = on_in(profile.weights, Rule.wide_scorer)


class _Checks:
    """What some of a profile's plugins have to say of one pod."""

    __slots__ = ("filters", "relative_scorers", "scorers")

    def __init__(self, rules: _KeptRules, pod: PodState, *, guarded: bool) -> None:
        self.filters: list[Filter] = []
        for rule in rules.filtering:
            self.filters += rule.local_filters(as_declared(pod, rule) if guarded else pod)
        self.scorers: list[tuple[str, int, Scorer]] = []
        self.relative_scorers: list[tuple[str, int, RelativeScorer]] = []
        weights = pod.own_profile.weights
        for rule in rules.scoring:
            scorer = rule.scorer(as_declared(pod, rule) if guarded else pod)
            if isinstance(scorer, Scorer):
                self.scorers.append((rule.name, weights[rule.name], scorer))
            elif scorer is not None:
                self.relative_scorers.append((rule.name, weights[rule.name], scorer))


class _SharedChecks(_Checks):
    """The checks that do not read amounts, which pods of all sizes share. The fixed ones are summed in advance."""

    __slots__ = ("guarded_resources", "live_filters", "live_scorers", "totals")

    def __init__(self, nodes: NodeTable, rules: ProfileRules, pod: PodState) -> None:
        super().__init__(rules.for_all_sizes, pod, guarded=True)
        self.guarded_resources: set[tuple[str, ...]] = set()  # the names requested by each view that was guarded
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
        # Guarding every view would slow pods that all differ in size, so only the first for each set of resources is.
        resources = tuple(pod.object.shape.requests)
        self._own = own = _Checks(rules.for_each_size, pod, guarded=resources not in shared.guarded_resources)
        shared.guarded_resources.add(resources)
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
        self._plugins, self._profiles = cluster.plugins, cluster.policy.profiles
        self._list_rules()
        self._views: dict[tuple[Shape, int], View] = {}
        self._views_by_key: dict[Hashable, View] = {}
        self._shared_checks: dict[Hashable, _SharedChecks] = {}
        self._dismissed: dict[int, None] = {}  # the hashes of their keys
        self._used_once: View | None = None
        self._with_totals: deque[View] = deque()
        self._nodes_version = -1

    def _list_rules(self) -> None:
        self._rules = {profile: ProfileRules(self._plugins, profile) for profile in self._profiles}
        self._rousing_kinds = self._plugins.rousing_kinds

    def rules(self, pod: PodState) -> ProfileRules:
        return self._rules[pod.own_profile]

    def of(self, pod: PodState) -> View:
        if self._nodes_version != self._nodes.version:
            self._nodes_version = self._nodes.version
            if self._rousing_kinds is not self._plugins.rousing_kinds:
                self._list_rules()
            self._views.clear()
            self._views_by_key.clear()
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
        rules = self.rules(pod)
        shared_key = rules.for_all_sizes.key_of(pod)
        shared = self._shared_checks.get(shared_key)
        if shared is None:
            shared = self._add_shared_checks(shared_key, pod)
        key = (shared, rules.for_each_size.key_of(pod))
        view = self._views_by_key.get(key)
        if view is None:
            make_room(self._views_by_key, _MOST_VIEWS)
            view = self._views_by_key[key] = View(self._nodes, rules, shared, pod, key)
        return view

    def dismiss_unless_wanted_before(self, view: View, pod: PodState) -> None:
        """After its first placement. Where pods all differ, idle views would slow the garbage collector."""
        if (key_hash := hash(view.key)) not in self._dismissed:
            make_room(self._dismissed, _MOST_VIEWS)
            self._dismissed[key_hash] = None
            self._views_by_key.pop(view.key, None)
            del self._views[pod.object.shape, pod.priority]

    def _add_shared_checks(self, shared_key: Hashable, pod: PodState) -> _SharedChecks:
        shared = _SharedChecks(self._nodes, self.rules(pod), pod)
        last = next(reversed(self._shared_checks.values()), None)
        if last and np.array_equal(shared.totals, last.totals):  # as with images that no node has yet
            shared.totals = last.totals
        make_room(self._shared_checks, _MOST_SHARED_CHECKS)
        self._shared_checks[shared_key] = shared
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
