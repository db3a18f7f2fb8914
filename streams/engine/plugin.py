"""The plugin protocol: what a plugin hears, and the questions that it answers.

A cluster has one instance of each plugin. It is made anew on a restore and on a change of policy: its constructor
reads the cluster's objects, and it then hears of every pod. State that cannot be worked out that way belongs in a
note (`cluster.store.put_note`). Every method has a default, and the engine calls only those that are overridden.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from streams.engine.changes import Changes
from streams.engine.checks import Filter, Refusal, RelativeScorer, Scorer
from streams.engine.columns import Mask
from streams.engine.groups import Group, Layout, PlacedGang
from streams.engine.outcomes import Plan
from streams.engine.pods import NodeState, PodState
from streams.engine.step import Gauge
from streams.model.objects import Object
from streams.model.pod import Shape

if TYPE_CHECKING:
    from streams.engine.cluster import Cluster
    from streams.engine.placer import Placer
    from streams.engine.victim_search import VictimSearch
    from streams.engine.victim_table import Sheet

# Given a pod that stands for all that wait with its shape and verdict: could the news help them?
WakeTest = Callable[[PodState], bool]


class Plugin:
    name: ClassVar[str]
    watches: ClassVar[tuple[str, ...]] = ()  # the kinds that `on_object` hears of
    reads_amounts: ClassVar[bool] = False  # its local filters or its scorer also read what `views._amounts` lists
    # A preemption supposes that victims are gone and holders are there. False keeps such moves from the plugin:
    # it follows real load. Only such a plugin hears of a pod that is bound, or starts, where it already counts.
    hears_suppositions: ClassVar[bool] = True

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.nodes = cluster.nodes

    def take_over_from(self, previous: Self) -> None:
        """On a change of policy, once it has heard of every pod: for what the old instance has yet to report."""

    def after_restore(self) -> None:
        """Once it has heard of every pod: all that it would report of them has been reported already."""

    def args_for(self, pod: PodState) -> Any:
        return pod.rules.args[self.name]

    # What it hears. A pod that is updated is released and removed in its old form, then added and assigned.

    def on_object(self, old: Any, new: Any) -> None:
        """An object came (`old` is None), changed or went (`new` is None)."""

    def on_add(self, pod: PodState) -> None:
        pass

    def on_remove(self, pod: PodState) -> None:
        pass

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        """The pod starts to count on the node, perhaps on trial. An unknown node has no slot."""

    def on_release(self, pod: PodState, node: NodeState) -> None:
        pass

    def on_hold(self, pod: PodState, sign: int) -> None:
        """The pod starts (1) or stops (-1) holding a node."""

    def before_cycle(self, placer: Placer) -> None:
        pass

    def on_time(self) -> None:
        """The clock has moved. Called before a batch's events."""

    def after_cycle(self) -> None:
        """The place to send the plugin's own records. Also called while the cluster is paused."""

    # Where a pod may go.

    def group_of(self, pod: PodState) -> Group | None:
        """The pods that take their turn with this one."""
        return None

    def gang_named(self, name: str) -> PlacedGang | None:
        return None

    def groups(self) -> Iterable[Group]:
        return ()

    def layout_of(self, group: Group, first: PodState) -> Layout | None:
        """Where in the network the group may go, in a turn that `first` begins."""
        return None

    def admit(self, pod: PodState) -> Refusal | None:
        return None

    def admits_copies(self, pod: PodState) -> int | None:
        """At most how many pods of this shape it would admit, one after another. None is no limit."""
        return None

    def local_filters(self, pod: PodState) -> Sequence[Filter]:
        """Filters that read no more of the pod than `views._demands` lists, and judge a node by that node alone.

        The engine keeps them, and their answers, until a Node object changes. It asks again about a node when
        a pod comes or goes there; for any other change, the plugin calls `nodes.touch`.
        """
        return ()

    def wide_filters(self, pod: PodState) -> Sequence[Filter]:
        """Filters that may read anything. The engine keeps nothing of them."""
        return ()

    def scorer(self, pod: PodState) -> Scorer | RelativeScorer | None:
        """Kept like a local filter. None skips the pod."""
        return None

    def wide_scorer(self, pod: PodState) -> RelativeScorer | None:
        return None

    # Making room.

    def preempts_for_tenant(self, pod: PodState) -> bool:
        """False if `preempts_for` is, for every pod with this one's namespace, quota name, priority and profile."""
        return False

    def preempts_for(self, pod: PodState, for_group: bool | None) -> bool:
        """A quick test of whether it could find any victim. `for_group` is as in `Preemption.plugins_for`."""
        return False

    def find_victims(self, search: VictimSearch) -> Plan | None:
        """It leaves the cluster as it found it."""
        return None

    def might_take(self, search: VictimSearch, sheet: Sheet) -> Mask:
        """By row and column, every pod that it could make a victim, and perhaps more."""
        raise NotImplementedError

    def protects(self, pod: PodState) -> Callable[[Shape], bool] | None:
        """A test for the pods that this one may not take by priority alone, as for `Sheet.by_tenant`."""
        return None

    # When to try again. The answers may depend on rows and on the batch, never on a cache.

    def eased_nodes(self, changes: Changes) -> Collection[NodeState]:
        """The nodes that its local filters may have stopped rejecting."""
        return ()

    def take_news(self, changes: Changes) -> WakeTest | None:
        """A test for the pods that it rejected by other means. None if nothing could help any."""
        return None

    def could_now_preempt(self, pod: PodState, changes: Changes) -> bool:
        """Whether it could find victims for a new reason of its own, beyond room on a node or others' news.

        The answer holds for the pod's whole tenant, as in `preempts_for_tenant`.
        """
        return False

    def take_woken(self) -> Iterable[PodState]:
        """Pending pods that are due a turn, whatever rejected them."""
        return ()

    def wake_us(self) -> int | None:
        """The next time at which it needs a tick."""
        return None

    def facts(self, pod: PodState) -> dict[str, Any]:
        """What `moorline why` should say of the pod, as JSON."""
        return {}

    def gauges(self) -> Iterable[Gauge]:
        return ()


def overriding(plugins: Iterable[Plugin], method: str) -> list[Plugin]:
    return [plugin for plugin in plugins if getattr(type(plugin), method) is not getattr(Plugin, method)]


class Hooks:
    """The plugins' overridden `on_*` methods, listed once because they run for every pod."""

    def __init__(self, plugins: Sequence[Plugin]) -> None:
        supposing = [plugin for plugin in plugins if plugin.hears_suppositions]
        self.grouping = overriding(plugins, "group_of")
        self.laying_out = overriding(plugins, "layout_of")
        # A verdict that names one of these speaks of one member or one domain, not of all that could help.
        self.group_names = frozenset(plugin.name for plugin in (*self.grouping, *self.laying_out))
        self.protecting = overriding(plugins, "protects")
        self.hold = [plugin.on_hold for plugin in overriding(plugins, "on_hold")]
        self.add = [plugin.on_add for plugin in overriding(plugins, "on_add")]
        self.remove = [plugin.on_remove for plugin in overriding(plugins, "on_remove")]
        self.counting = overriding(plugins, "on_assign")
        self.counting_suppositions = overriding(supposing, "on_assign")
        self.counting_load = [plugin for plugin in self.counting if not plugin.hears_suppositions]
        self.object: dict[str, list[Callable[[Object | None, Object | None], None]]] = {}
        for plugin in plugins:
            for kind in plugin.watches:
                self.object.setdefault(kind, []).append(plugin.on_object)
