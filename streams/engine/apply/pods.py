"""A pod's life outside its turns: it arrives, changes, is bound or refused, and goes."""

from collections.abc import Callable

from msgspec.structs import replace

from streams.engine.apply.priorities import resolve_priority
from streams.engine.apply.queues import in_its_queue
from streams.engine.cluster.allocator import Allocator
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.evictions import note_victim_gone, spare_victim
from streams.engine.cluster.nominations import give_up_nomination
from streams.engine.cluster.saved import Saved
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.roles import Listener
from streams.model.base.times import SECOND_US
from streams.model.events import BindResult
from streams.model.kinds.admin.objects import PriorityClass
from streams.model.kinds.gang.objects import PodGroup
from streams.model.kinds.pod.objects import Pod

_MOST_DOUBLINGS = 64


class Pods:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._priority_classes = cluster.all(PriorityClass)
        self._pod_groups = cluster.all(PodGroup)
        self._members: dict[str, set[PodState]] = {}  # by gang, for its PodGroup's priority and queue
        self.gated: set[PodState] = set()
        # Hears of a pod just before it first counts as bound, and of whether it was seen without a node.
        self.on_binding: Callable[[PodState, NodeState, bool], None] | None = None

    def add(self, key: str, pod: Pod) -> None:
        state = self._cluster.pods[key] = PodState(key, pod)
        node = self._bound_node(pod)
        if node:
            self._start_counting(state, node)
        self._enter(state, node, was_unbound=False if node else None)

    def restore(self, pod: Pod, saved: Saved) -> None:
        """Plugins hear of the pod later, from `introduce`."""
        cluster, key = self._cluster, pod.key
        state = cluster.pods[key] = PodState(key, in_its_queue(pod, self._pod_groups))
        state.progress, state.source = saved.progress.get(key), saved.pod_sources.get(key, b"")
        load = saved.loads.get(key)
        state.priority = resolve_priority(state, self._priority_classes, self._pod_groups)[0]
        if load:
            state.load_time_us, state.decision_id = load.load_time_us, load.decision
            state.allocations = load.allocations
            cluster.assign(state, cluster.nodes.named(load.node))
            if load.decision:
                cluster.unbound[key] = state
        if state.progress:
            self._set_timer(state)
        if state.nomination:
            cluster.nominees.add(state)

    def introduce(self, state: PodState) -> None:
        """Tells a new set of plugins of a pod that is already there."""
        cluster = self._cluster
        cluster.queue.remove(state)
        self._unindex(state)
        self._classify(state, counts=state.node is not None)
        self._index(state, counts=state.node is not None)
        node, state.node = state.node, None
        try:
            for plugin in cluster.plugins.overriding(Listener.on_add):
                plugin.on_add(state)
        finally:
            state.node = node
        if node:
            for plugin in cluster.plugins.counting:
                plugin.on_assign(state, node)
            cluster.tell_of_promises(state, node, 1)
        if state.nomination:
            for plugin in cluster.plugins.overriding(Listener.on_nomination):
                plugin.on_nomination(state, 1)
        if state.pending and state.last_decision:
            cluster.park(state)
        elif state.pending:
            cluster.queue.activate(state)

    def update(self, state: PodState, pod: Pod) -> None:
        old, node = state.object, state.node
        if pod.failed_admission and node:
            self._cluster.failed_nodes.add(node.name)
        is_renominated = old.nominated_node_name != pod.nominated_node_name and state.profile is None
        if is_renominated or not _differs_only_in_progress(old, pod):
            self._replace(state, pod)
        elif (old.node_name, old.initialized_us, old.started_us) == (pod.node_name, pod.initialized_us, pod.started_us):
            state.object = pod  # the bulk of updates: status that no rule reads
        elif node and pod.node_name == node.name and not (state.progress or pod.membership):
            self._settle(state, pod, node)
        else:
            self._replace(state, pod)

    def _settle(self, state: PodState, pod: Pod, node: NodeState) -> None:
        """The pod is bound or starts where it already counts. Only what follows its load can change."""
        cluster = self._cluster
        for plugin in cluster.plugins.counting_load:
            plugin.on_release(state, node)
        state.object = pod
        for plugin in cluster.plugins.counting_load:
            plugin.on_assign(state, node)
        if state.decision_id:
            self._end_placement(state)
            if state.allocations:
                self._tell_of_binding(state, node)
        cluster.changes.updated.add(node)
        if node.object:
            cluster.nodes.touch(node.slot)
            cluster.nodes.repopulated.add(node.slot)

    def remove(self, state: PodState) -> None:
        cluster = self._cluster
        give_up_nomination(cluster, state)
        if node := self._leave(state):
            self._stop_counting(state, state.object, node)
        elif state.decision_id or (state.object.node_name and not state.object.finished):
            self._end_placement(state)  # a plugin's fault has left it off its node, with its row still there
        state.pending = False
        self.gated.discard(state)
        del cluster.pods[state.key]
        if state.progress:
            cluster.store.progress_changed.add(state.key)
            cluster.timers.set(state.key, None)
            cluster.waits.follow(state)

    def reprioritise(self, gang: str | None = None) -> None:
        """After a PriorityClass has changed, or the one that this gang's PodGroup names."""
        states = self._cluster.pods.values() if gang is None else self._members.get(gang, ())
        for state in sorted(states, key=lambda state: state.key):
            now = (state.priority, state.priority_known, state.may_preempt)
            if resolve_priority(state, self._priority_classes, self._pod_groups) != now:
                self._replace(state, state.object)
                self._cluster.changes.everything |= gang is None or state.node is not None

    def change_queue(self, gang: str) -> None:
        """After this gang's PodGroup has come, gone or named another queue."""
        for state in sorted(self._members.get(gang, ()), key=lambda state: state.key):
            if (moved := in_its_queue(state.object, self._pod_groups)) is not state.object:
                self._replace(state, moved)

    def withdraw_placement(self, state: PodState) -> None:
        self._replace(state, state.object, keep_placement=False)

    def answer_bind(self, result: BindResult) -> None:
        cluster = self._cluster
        state = cluster.unbound.get(f"{result.namespace}/{result.name}")
        if state is None or not state.has_uid(result.uid) or result.decision not in ("", state.decision_id):
            return
        if result.bound:
            if state.progress:
                cluster.edit_progress(state).refusals = 0
            return
        cluster.tally.refused_binds += 1
        progress = cluster.edit_progress(state)
        progress.refusals += 1
        if progress.refusals > 1:
            doubled = cluster.policy.initial_backoff_seconds << min(progress.refusals - 2, _MOST_DOUBLINGS)
            progress.backoff_until_us = cluster.now_us + min(doubled, cluster.policy.max_backoff_seconds) * SECOND_US
            progress.refusal_message = result.message
            if state.node:
                cluster.failed_nodes.add(state.node.name)
            self._set_timer(state)
        self.withdraw_placement(state)

    def fire_timers(self) -> None:
        cluster = self._cluster
        for key in cluster.timers.take_due(cluster.now_us):
            state = cluster.pods[key]
            if state.departure:
                spare_victim(cluster, state, "it was waited for in vain as a victim")
                continue
            progress = cluster.edit_progress(state)
            progress.spared_until_us, progress.spared_for = None, ""
            progress.backoff_until_us, progress.refusal_message = None, ""
            self._replace(state, state.object)
            if state.node:  # it can be a victim again
                cluster.changes.freed.add(state.node)

    def advance_waits(self, before_us: int) -> None:
        """After the clock has moved on from this time."""
        cluster = self._cluster
        for key in cluster.waits.timers.take_due(cluster.now_us):
            state = cluster.pods[key]
            cluster.changes.waited.append((state, cluster.waits.waited_us(state) - (cluster.now_us - before_us)))
            if state in cluster.queue.due:
                cluster.waits.follow(state)
            else:
                cluster.park(state)

    def _set_timer(self, state: PodState) -> None:
        self._cluster.timers.set(state.key, state.deadline_us)

    def _replace(self, state: PodState, pod: Pod, *, keep_placement: bool = True) -> None:
        cluster, old = self._cluster, state.object
        if state.nomination and (
            pod.node_name or pod.finished or pod.terminating or pod.gated or _asks_for_other(state, pod)
        ):
            give_up_nomination(cluster, state)
        if pod.node_name and state in cluster.nominees.foreign:
            cluster.edit_progress(state).has_preempted = True
        old_node = self._leave(state)
        state.object = pod
        still_placed = keep_placement and state.decision_id and not (pod.node_name or pod.finished)
        node = old_node if still_placed else self._bound_node(pod)
        is_bound_as_placed = node is old_node and state.decision_id and not still_placed
        if node is not old_node:
            if old_node:
                self._stop_counting(state, old, old_node, is_withdrawn=not keep_placement)
            if node:
                self._start_counting(state, node)
        elif node:
            self._note_update(old, pod, node)
            if is_bound_as_placed:
                self._end_placement(state)
        if pod.node_name and state.progress and state.progress.refusals:
            progress = cluster.edit_progress(state)
            progress.refusals, progress.backoff_until_us, progress.refusal_message = 0, None, ""
            self._set_timer(state)
        self._enter(state, node, was_unbound=True if node and not (old_node or old.node_name) else None)
        if node and is_bound_as_placed and state.allocations:
            self._tell_of_binding(state, node)

    def _tell_of_binding(self, state: PodState, node: NodeState) -> None:
        for plugin in self._cluster.plugins.overriding(Allocator.on_bound):
            plugin.on_bound(state, node)

    def _bound_node(self, pod: Pod) -> NodeState | None:
        return self._cluster.nodes.named(pod.node_name) if pod.node_name and not pod.finished else None

    def _start_counting(self, state: PodState, node: NodeState) -> None:
        """Only this and `Cluster.place` set a load time, so an update or a binding cannot move it."""
        cluster, pod = self._cluster, state.object
        state.load_time_us = cluster.now_us if pod.scheduled_us is None else pod.scheduled_us
        cluster.store.loads_changed.add(state.key)
        cluster.changes.arrived.append(pod)
        self._crowd(node)

    def _crowd(self, node: NodeState) -> None:
        """Another scheduler heeds no nomination of Moorline's. An exclusive one may now need further victims."""
        self._cluster.changes.crowded.add(node)
        for nominee in node.nominees.values():
            if nominee.nomination and nominee.nomination.exclusive:
                self._cluster.wake(nominee)

    def _stop_counting(self, state: PodState, pod: Pod, node: NodeState, *, is_withdrawn: bool = False) -> None:
        cluster = self._cluster
        self._end_placement(state)
        if state.allocations:
            cluster.cut_allocations(state, node)
        if state.progress:
            note_victim_gone(cluster, state)
        cluster.changes.left.append(pod)
        cluster.changes.freed.add(node)
        if not is_withdrawn:
            cluster.changes.vacated.add(node)
        top = cluster.changes.top_priority_left
        cluster.changes.top_priority_left = state.priority if top is None else max(top, state.priority)
        cluster.nodes.forget_if_unused(node)

    def _end_placement(self, state: PodState) -> None:
        state.decision_id = ""
        self._cluster.unbound.pop(state.key, None)
        self._cluster.store.loads_changed.add(state.key)

    def _note_update(self, old: Pod, new: Pod, node: NodeState) -> None:
        changes = self._cluster.changes
        changes.updated.add(node)
        if old.node_name and old.gpu_shares != new.gpu_shares:
            changes.freed.add(node)
        if old.shape is not new.shape or old.identity is not new.identity or old.terminating != new.terminating:
            changes.left.append(old)
            changes.arrived.append(new)
            changes.freed.add(node)
            changes.crowded.add(node)

    def _leave(self, state: PodState) -> NodeState | None:
        cluster = self._cluster
        if state.pending:
            cluster.queue.remove(state)
            if state.nomination:
                cluster.nominees.remove(state)
        self._unindex(state)
        node = cluster.release(state) if state.node else None
        for plugin in cluster.plugins.overriding(Listener.on_remove):
            plugin.on_remove(state)
        return node

    def _enter(self, state: PodState, node: NodeState | None, *, was_unbound: bool | None) -> None:
        """`was_unbound` is None unless this is the first that is heard of the pod's binding."""
        cluster = self._cluster
        if state.object.uses_devices and cluster.plugins.rousing_kinds:
            cluster.rouse_plugins()
        self._classify(state, counts=node is not None)
        self._index(state, counts=node is not None)
        for plugin in cluster.plugins.overriding(Listener.on_add):
            plugin.on_add(state)
        if node:
            if self.on_binding and was_unbound is not None:
                self.on_binding(state, node, was_unbound)
            cluster.assign(state, node)
        elif state.pending:
            cluster.queue.activate(state)
            if state.nomination:
                cluster.nominees.add(state)

    def _index(self, state: PodState, *, counts: bool) -> None:
        """Notes the pod's gang, and the node that another scheduler has nominated it to."""
        cluster, pod = self._cluster, state.object
        if pod.membership:
            self._members.setdefault(pod.membership.gang, set()).add(state)
        if pod.nominated_node_name and not (
            state.profile or counts or pod.terminating or pod.finished or cluster.is_shadow
        ):
            cluster.nominees.add_foreign(state, pod.nominated_node_name)
            if node := cluster.nominees.node_of.get(state):
                self._crowd(node)

    def _unindex(self, state: PodState) -> None:
        cluster, pod = self._cluster, state.object
        if pod.membership and (members := self._members.get(pod.membership.gang)):
            members.discard(state)
            if not members:
                del self._members[pod.membership.gang]
        if state in cluster.nominees.foreign:
            if node := cluster.nominees.node_of.get(state):
                cluster.changes.left.append(pod)
                cluster.changes.freed.add(node)
            cluster.nominees.remove_foreign(state)

    def _classify(self, state: PodState, *, counts: bool) -> None:
        cluster, pod = self._cluster, state.object
        state.profile = cluster.policy.profile_for(pod.shape.scheduler_name)
        state.priority, state.priority_known, state.may_preempt = resolve_priority(
            state, self._priority_classes, self._pod_groups
        )
        unplaced = state.profile is not None and not (counts or pod.node_name or pod.terminating or pod.finished)
        state.pending = unplaced and not pod.gated
        if unplaced and pod.gated:
            self.gated.add(state)
        elif self.gated:
            self.gated.discard(state)
        if state.progress and not state.pending and state.progress.waiting_since_us is not None:
            cluster.edit_progress(state).end_wait()
        if state.progress:
            cluster.waits.follow(state)


def _asks_for_other(state: PodState, new: Pod) -> bool:
    """Whether what the pod was nominated for has changed."""
    old = state.object
    gang, new_gang = (pod.membership and pod.membership.gang for pod in (old, new))
    return (old.shape.requests, old.shape.scheduler_name, gang) != (
        new.shape.requests,
        new.shape.scheduler_name,
        new_gang,
    )


def _differs_only_in_progress(old: Pod, new: Pod) -> bool:
    """That is, at most in its node and in how far it has started. Any field not named here counts as a change."""
    return new == replace(
        old,
        resource_version=new.resource_version,
        node_name=new.node_name,
        nominated_node_name=new.nominated_node_name,
        phase=old.phase if old.finished or new.finished else new.phase,
        scheduled_us=new.scheduled_us,
        initialized_us=new.initialized_us,
        started_us=new.started_us,
    )
