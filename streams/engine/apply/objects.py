"""Stores and deletes objects of every kind, and tells whoever needs to know."""

from collections.abc import Collection

from msgspec.structs import replace

from streams.engine.apply.pods import Pods
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.nominations import give_up_nomination
from streams.engine.indexes.pod_counts import PodQuery
from streams.engine.state.entities import NodeState
from streams.engine.state.roles import Listener
from streams.model.base.objects import Object
from streams.model.kinds.admin.objects import Namespace, PodDisruptionBudget, PriorityClass
from streams.model.kinds.gang.objects import PodGroup
from streams.model.kinds.node.objects import Node, Report
from streams.model.kinds.pod.objects import AffinityTerm, Pod


class Objects:
    def __init__(self, cluster: Cluster, pods: Pods) -> None:
        self._cluster = cluster
        self._pods = pods

    def get(self, kind: str, key: str) -> Object | None:
        if kind == Pod.kind:
            state = self._cluster.pods.get(key)
            return state.object if state else None
        return self._cluster.objects[kind].get(key)

    def keys(self, kind: str) -> Collection[str]:
        return self._cluster.pods if kind == Pod.kind else self._cluster.objects[kind]

    def put(self, key: str, new: Object, source: bytes) -> None:
        cluster = self._cluster
        cluster.store.put_object(new.kind, key, source)
        if not isinstance(new, Pod):
            self.set_object(new.kind, key, new)
            return
        if state := cluster.pods.get(key):
            self._pods.update(state, new)
        else:
            self._pods.add(key, new)
        if new.shape.controller:
            cluster.pods[key].source = source

    def delete(self, kind: str, key: str) -> None:
        cluster = self._cluster
        cluster.store.put_object(kind, key, None)
        if kind == Pod.kind:
            self._pods.remove(cluster.pods[key])
            return
        self.set_object(kind, key, None)
        # Nothing else would delete the report of a node that is gone.
        if kind == Node.kind and key in cluster.all(Report):
            self.delete(Report.kind, key)

    def set_object(self, kind: str, key: str, new: Object | None) -> None:
        """For any kind but Pod. It writes no row."""
        cluster = self._cluster
        stored = cluster.objects[kind]
        old = stored.get(key)
        if new is None:
            del stored[key]
        else:
            stored[key] = new
            if old and replace(old, resource_version=new.resource_version) == new:
                return
        cluster.changes.kinds.add(kind)
        if kind in cluster.plugins.rousing_kinds:
            cluster.rouse_plugins()
        if kind == Node.kind:
            assert new is None or isinstance(new, Node)
            self._set_node(key, old, new)
            return
        if kind == PriorityClass.kind:
            self._pods.reprioritise()
        elif kind == PodGroup.kind:
            if _priority_class_of(old) != _priority_class_of(new):
                self._pods.reprioritise(gang=key)
            if _queue_of(old) != _queue_of(new):
                self._pods.change_queue(key)
        elif kind == Namespace.kind:
            cluster.pod_counts.forget_counts()
        elif kind == PodDisruptionBudget.kind:
            assert new is None or isinstance(new, PodDisruptionBudget)
            self._note_budget(old, new)
        self._tell_plugins(kind, old, new)

    def _note_budget(self, old: PodDisruptionBudget | None, new: PodDisruptionBudget | None) -> None:
        cluster = self._cluster
        cluster.budgets.on_change(old, new)
        if not (old and new and old.selector == new.selector):
            for budget in filter(None, (old, new)):
                selected = PodQuery((AffinityTerm("", budget.selector, (budget.namespace,)),))
                cluster.nodes.repopulated.update(cluster.pod_counts.slots_with(selected))
        else:
            for name in old.disrupted_pods ^ new.disrupted_pods:
                pod = cluster.pods.get(f"{new.namespace}/{name}")
                if pod and pod.node and pod.node.object:
                    cluster.nodes.repopulated.add(pod.node.slot)

    def _tell_plugins(self, kind: str, old: Object | None, new: Object | None) -> None:
        for plugin in self._cluster.plugins.overriding(Listener.on_object):
            if kind in plugin.watches:
                plugin.on_object(old, new)

    def _set_node(self, name: str, old: Node | None, new: Node | None) -> None:
        cluster = self._cluster
        state = cluster.nodes.named(name)
        if new is None:
            for nominee in list(state.nominees.values()):
                give_up_nomination(cluster, nominee)
            for pod in [pod for _, pod in sorted(state.pods.items()) if pod.decision_id]:
                self._pods.withdraw_placement(pod)
        # Plugins count pods by slot, so the pods step off while the node gains or loses its own.
        moved = [] if old and new else list(state.pods.values())
        for pod in moved:
            cluster.release(pod)
        with cluster.nominees.while_node_changes(name):
            cluster.nodes.set_node(state, new)
        self._tell_plugins(Node.kind, old, new)
        for pod in moved:
            cluster.assign(pod, state)
        cluster.nodes.forget_if_unused(state)
        # Images come and go all the time, and no filter reads them.
        if not (
            old and new and replace(old, resource_version=new.resource_version, image_bytes=new.image_bytes) == new
        ):
            self._note_node(state, old, new)

    def _note_node(self, state: NodeState, old: Node | None, new: Node | None) -> None:
        changes = self._cluster.changes
        changes.nodes.add(state)
        if old and new and old.labels == new.labels:
            return
        # To the rules that look beyond one node, its pods have moved from one domain to another.
        pods = [pod.object for pod in (*state.pods.values(), *state.nominees.values())]
        changes.arrived += pods if new else ()
        changes.left += pods if old else ()
        changes.relabelled |= old is not None
        changes.groups |= old is not None or bool(pods)


def _priority_class_of(group: Object | None) -> str:
    return group.priority_class_name if isinstance(group, PodGroup) else ""


def _queue_of(group: Object | None) -> str:
    return group.queue if isinstance(group, PodGroup) else ""
