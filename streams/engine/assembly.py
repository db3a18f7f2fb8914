"""Puts a cluster's state, the code that applies events to it, and its plugins together, and does so anew when asked."""

from collections.abc import Sequence

from streams.engine.apply.deletions import Deletions
from streams.engine.apply.feed import FEED_NOTE, Feed
from streams.engine.apply.objects import Objects
from streams.engine.apply.pods import Pods
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.nominations import give_up_nomination
from streams.engine.cluster.saved import Saved, saved_from_memory
from streams.engine.cluster.store import Store
from streams.engine.cycle import Cycle
from streams.engine.explain.shadow import judge
from streams.engine.placement.explaining import Explaining
from streams.engine.plugin import Plugin
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.policy import Policy, PolicyReader
from streams.engine.state.roles import Plugins
from streams.model.events import PolicyChange
from streams.model.kinds.pod.objects import Pod

_POLICY_NOTE = "policy"
_SURE_NOTES = (_POLICY_NOTE, FEED_NOTE)  # the operator's switch is in the second
_LONGEST_MESSAGE = 1000


class Assembly:
    """It begins without plugins. Its parts are replaced on a `reload`, so keep none of them."""

    cluster: Cluster
    pods: Pods
    feed: Feed
    cycle: Cycle

    def __init__(
        self,
        name: str,
        plugin_types: Sequence[type[Plugin]],
        read_policy: PolicyReader,
        explaining: Explaining,
        saved: Saved,
    ) -> None:
        self._name = name
        self._plugin_types = plugin_types
        self._read_policy = read_policy
        self._explaining = explaining
        self.store = Store(saved)
        self.plugins: list[Plugin] = []
        self.has_plugins = False
        self.policy_change: PolicyChange | None = None
        try:
            self._deleted = Deletions(self.store)
            self.policy_change = _stored_policy(self.store)
            self._load(saved, self._policy_of(self.policy_change))
        except Exception as error:
            self._load_less(saved, error)

    def start_plugins(self) -> None:
        self._introduce(self._plugin_types)
        self.has_plugins = True

    def resume_plugins(self) -> None:
        """On a restore. The engine that wrote the rows has dealt with all that they show."""
        self.start_plugins()
        self.cluster.changes.crowded.clear()  # other schedulers' nominees are no news, and plugins would note them
        self.cycle.waker.discard_news()
        for plugin in self.plugins:
            plugin.after_restore()

    def silence_plugins(self) -> None:
        """Until `restart_plugins`, they hear nothing."""
        self.cluster.plugins, self.pods.on_binding = Plugins(), None

    def restart_plugins(self) -> None:
        previous = self.plugins
        if self.has_plugins:
            self.start_plugins()
        else:
            self._introduce(())
        for plugin, predecessor in zip(self.plugins, previous, strict=True):
            plugin.take_over_from(predecessor)
        self.cluster.changes.everything = True

    def reload(self) -> None:
        """Drops the plugins and builds every index anew, as a restore would. A fault may have left one half changed."""
        previous = self.cluster
        self.feed.save_lists()
        objects = (each for of_kind in previous.objects.values() for each in of_kind.values())
        saved = saved_from_memory(previous.clock, objects, previous.pods.values())
        try:
            self._load(saved, previous.policy)
            self._introduce(())
        except Exception as error:
            self._load_less(saved, error)
            self._introduce(())
        self.store.rewrite(saved.mended)
        self.cluster.take_step_from(previous)

    def change_policy(self, change: PolicyChange) -> None:
        if change == self.policy_change:
            return
        cluster = self.cluster
        cluster.policy = self._policy_of(change)
        for nominee in list(cluster.nominees.node_of):
            if change.shadow or cluster.policy.profile_for(nominee.object.shape.scheduler_name) is None:
                give_up_nomination(cluster, nominee)
        began_us = self.store.note(_POLICY_NOTE)["shadowSinceUs"] if cluster.is_shadow else cluster.now_us
        self.policy_change = change
        note = {"config": None if change.config is None else change.config.decode(), "shadow": change.shadow}
        self.store.put_note(_POLICY_NOTE, note | {"shadowSinceUs": began_us} if change.shadow else note)
        self.feed.set_awaits_policy(False)
        self.restart_plugins()

    def _policy_of(self, change: PolicyChange | None) -> Policy:
        return self._read_policy(change.config if change else None)

    def _load(self, saved: Saved, policy: Policy) -> None:
        self.cluster = Cluster(self._name, policy, self.store)
        self.pods = Pods(self.cluster)
        objects = Objects(self.cluster, self.pods)
        self.feed = Feed(self.cluster, objects, self._deleted)
        self.plugins, self.has_plugins = [], False
        for stored in saved.objects:
            if not isinstance(stored, Pod):
                objects.set_object(stored.kind, stored.key, stored)
        for stored in saved.objects:
            if isinstance(stored, Pod):
                self.pods.restore(stored, saved)

    def _load_less(self, saved: Saved, error: Exception) -> None:
        """When these rows cannot be loaded even without a plugin. A full list replaces those that are left out."""
        self.store.disown_notes(describe(error), but=_SURE_NOTES)
        self._deleted = Deletions(self.store)
        try:
            self.policy_change = _stored_policy(self.store)
            self._load(saved, self._policy_of(self.policy_change))
        except Exception:
            self.store.disown_notes(describe(error))
            self.store.unreadable.update(dict.fromkeys(saved.row_keys(), describe(error)))
            self.policy_change = None
            self._load(Saved(saved.clock), self._policy_of(None))

    def _introduce(self, plugin_types: Sequence[type[Plugin]]) -> None:
        """Makes the plugins, and tells them of every pod."""
        cluster = self.cluster
        cluster.is_shadow = self.policy_change is not None and self.policy_change.shadow
        cluster.nodes.invalidate()
        self.plugins = [plugin_type(cluster) for plugin_type in plugin_types]
        for plugin in self.plugins:
            plugin.meet(self.plugins)
        cluster.plugins = Plugins(self.plugins)
        self.cycle = Cycle(cluster, self._explaining)
        self.pods.on_binding = self._judge if cluster.is_shadow and self.plugins else None
        for pod in cluster.pods.values():
            self.pods.introduce(pod)

    def _judge(self, pod: PodState, node: NodeState, was_unbound: bool) -> None:
        began_us, created_us = self.store.note(_POLICY_NOTE)["shadowSinceUs"], pod.object.created_us
        is_new = was_unbound or (created_us is not None and created_us > began_us)
        if is_new and "list" not in self.feed.pause_causes():
            self.cluster.send(judge(self.cycle.placer, pod, node))


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE]


def _stored_policy(store: Store) -> PolicyChange | None:
    note = store.note(_POLICY_NOTE)
    if note is None:
        return None
    return PolicyChange(None if note["config"] is None else note["config"].encode(), note["shadow"])
