"""Judges the feed: which events to believe, and whether the picture is whole and fresh enough to decide on."""

from collections import Counter
from collections.abc import Collection
from typing import Any, get_args

from streams.engine.apply.deletions import Deletions
from streams.engine.apply.lists import AwaitedLists, Cause, OpenLists, is_awaited
from streams.engine.apply.objects import Objects
from streams.engine.apply.queues import in_its_queue
from streams.engine.apply.unreadable_quotas import UnreadableQuotas
from streams.engine.cluster.cluster import Cluster
from streams.model.base.faults import quote
from streams.model.base.objects import Object, object_key
from streams.model.base.times import format_time
from streams.model.codec.rejection import subject_of
from streams.model.events import REMOVE, Delete, Heartbeat, Loss, Rejected, Subject, Sync, Upsert
from streams.model.kinds.gang.objects import PodGroup
from streams.model.kinds.node.objects import Node
from streams.model.kinds.pod.objects import Pod
from streams.model.kinds.quota.objects import ElasticQuota
from streams.model.kinds.registry import FIRST_RELEASE_KINDS, KINDS
from streams.model.records import DeadLetter, Source

PAUSE_CAUSES = ("policy", "list", "stale", "switch", "gap", "fault")

_PAYLOAD_BYTES = 1000

FEED_NOTE = "feed"
_REMOVED_NOTE = "removed"
_UNREADABLE_NOTES = "unreadable/"


def carried_kinds(cluster: Cluster) -> list[str] | None:
    """None if the feed has never said which it carries."""
    state = cluster.store.note(FEED_NOTE) or {}
    kinds: list[str] | None = state.get("carried", state.get("kinds"))
    return kinds


def is_removed(cluster: Cluster) -> bool:
    """It is then empty, and is shown nowhere until it gets an input again."""
    return cluster.store.note(_REMOVED_NOTE) is not None


def stored_pause_causes(cluster: Cluster) -> list[str]:
    """`Feed.pause_causes`, for whoever has only the cluster."""
    awaited = [cause for cause in get_args(Cause) if is_awaited(cluster.store, cause)]
    return _pause_causes(cluster.store.note(FEED_NOTE) or {}, awaited, cluster.now_us)


def _pause_causes(state: dict[str, Any], awaited: Collection[str], now_us: int) -> list[str]:
    if not (state or awaited):
        return []
    unlisted = state.get("listIds", {}).keys() | (set(state.get("kinds", ())) - set(state.get("listed", ())))
    applies = {
        "policy": state.get("awaitsPolicy"),
        "list": any(kind in KINDS for kind in unlisted),  # a later release may have noted other kinds
        "stale": now_us > state.get("aliveUntilUs", now_us),
        "switch": state.get("switchedOff"),
    }
    return [cause for cause in PAUSE_CAUSES if applies.get(cause) or cause in awaited]


class Feed:
    def __init__(self, cluster: Cluster, objects: Objects, deleted: Deletions) -> None:
        self._cluster = cluster
        self._store = cluster.store
        self._objects = objects
        self._deleted = deleted
        self._state: dict[str, Any] = self._store.note(FEED_NOTE) or {}
        self._is_removed = is_removed(cluster)
        began_us = self._state.get("listBeganUs", {})
        self._open_lists = OpenLists(self._store, {kind: began_us.get(kind) for kind in self._state.get("listIds", {})})
        self._lists = self._open_lists.by_kind
        self.awaited = AwaitedLists(self._store)
        self._unreadable: dict[str, Any] = self._store.notes_under(_UNREADABLE_NOTES)
        self._unreadable_quotas = UnreadableQuotas(cluster)
        cluster.closed_nodes.update(note["node"] for note in self._unreadable.values())

    def pause_causes(self) -> list[str]:
        return _pause_causes(self._state, self.awaited.by_cause, self._cluster.now_us)

    def describe_staleness(self) -> str:
        return f"the last was sent at {format_time(self._state['heartbeatUs'])}, and the cluster may have changed since"

    def wake_us(self) -> list[int | None]:
        stale_us = self._state["aliveUntilUs"] + 1 if "aliveUntilUs" in self._state else None
        return [self._deleted.next_us(), stale_us if stale_us and stale_us > self._cluster.now_us else None]

    def set_awaits_policy(self, awaits: bool) -> None:
        self._edit(awaitsPolicy=awaits)

    def switch(self, paused: bool) -> None:
        self._come_back(asks_for_list=paused)
        self._edit(switchedOff=paused)
        if not paused:
            self.awaited.remove("gap")
            if not self._store.unreadable:  # else running pods would vanish from their nodes
                self.awaited.remove("fault")

    def _remove_cluster(self) -> None:
        """Deletes every object in the ordinary way, so that statuses and series are cleaned up."""
        if self._state.get("aliveUntilUs", self._cluster.now_us - 1) >= self._cluster.now_us:
            message = "the cluster is not removed while its heartbeats are valid; stop its bridge, and wait a minute"
            self._cluster.send(DeadLetter(source=Source(), field="type", message=message, payload="REMOVE"))
            return
        if self._is_removed:
            return
        lacks_objects = bool(self._store.unreadable) or "gap" in self.awaited.by_cause  # as after an earlier removal
        had_objects = lacks_objects or any(self._objects.keys(kind) for kind in KINDS)
        for kind in list(self._lists):
            self._close_list(kind)
        for kind in (Pod.kind, *KINDS):
            self._delete_unlisted(kind, set())
        self._store.drop_unreadable(self._store.unreadable)
        self.awaited.remove("gap")
        self.awaited.remove("fault")
        self._state = {"awaitsPolicy": self._state.get("awaitsPolicy", False)}
        self._store.put_note(FEED_NOTE, self._state)
        self._store.put_note(_REMOVED_NOTE, {"hadObjects": had_objects})
        self._is_removed = True

    def _come_back(self, *, asks_for_list: bool = True) -> None:
        """A feed that just goes on would show nodes without the pods that run there, so a full list must come first."""
        if not self._is_removed:
            return
        if self._store.note(_REMOVED_NOTE)["hadObjects"]:
            message = (
                "the cluster was removed, and has inputs again; it is paused until a full list or `moorline resume`"
            )
            self.awaited.add("gap", message)
            if asks_for_list:
                self._cluster.send(DeadLetter(source=Source(), field="", message=message, payload="", needs_list=True))
        self._store.put_note(_REMOVED_NOTE, None)
        self._is_removed = False

    def note_loss(self, event: Loss) -> None:
        """An open list may have lost some of its objects, and its end would delete them."""
        if self._is_removed:
            return
        for kind in list(self._lists):
            self._close_list(kind)
        source = event.source
        message = (
            f"inputs of topic {source.topic}, partition {source.partition} expired before they were read "
            f"({event.count:,} in all); the cluster is paused until a full list, "
            "or until `moorline resume` accepts the loss"
        )
        self.awaited.add("gap", message)
        self._cluster.warnings.append(message)
        self._cluster.send(DeadLetter(source=source, field="", message=message, payload="", needs_list=True))

    def set_clock_back(self) -> None:
        """A heartbeat that got a wrong time must not hide the later ones."""
        now_us, state = self._cluster.now_us, self._state
        if state.get("heartbeatUs", now_us) > now_us:
            self._edit(heartbeatUs=now_us, aliveUntilUs=now_us + state["aliveUntilUs"] - state["heartbeatUs"])
        self._deleted.set_clock_back()

    def heartbeat(self, event: Heartbeat) -> None:
        self._come_back()
        # A producer's clock that runs ahead must not keep a dead feed alive.
        now_us = self._cluster.now_us
        sent_us = now_us if event.sent_us is None else min(event.sent_us, now_us)
        if sent_us >= self._state.get("heartbeatUs", sent_us):
            self._edit(heartbeatUs=sent_us, aliveUntilUs=sent_us + event.valid_us)

    def upsert(self, event: Upsert) -> None:
        if self._is_removed:
            self._come_back()
        new = event.object
        kind, key = new.kind, new.key
        old = self._objects.get(kind, key)
        if kind in self._lists:
            self._open_lists.mark_seen(kind, key)
        elif _is_older(new.resource_version, old):
            return
        if isinstance(new, Pod):
            if new.membership:
                new = in_its_queue(new, self._cluster.all(PodGroup))
            is_stored = old is not None and old.uid == new.uid  # and so neither deleted nor unreadable
            if not (is_stored or self._welcome_pod(key, new.uid, old)):
                return
        elif kind == ElasticQuota.kind:
            self._unreadable_quotas.discard(key)
        if new != old:
            self._objects.put(key, new, event.source)

    def delete(self, event: Delete) -> None:
        if event.kind == REMOVE.kind:
            self._remove_cluster()
            return
        kind, key = event.kind, object_key(event.namespace, event.name)
        old = self._objects.get(kind, key)
        if kind not in self._lists and _is_older(event.resource_version, old):
            return
        if kind == Pod.kind:
            self._deleted.remember(key, event.uid or (old.uid if old else ""))
            if key in self._unreadable and (not event.uid or self._unreadable[key]["uid"] in ("", event.uid)):
                self._set_unreadable(key, None)
            if old and _is_another(event.uid, old):
                return
        elif kind == ElasticQuota.kind:
            self._unreadable_quotas.discard(key)
        if old:
            self._objects.delete(kind, key)
        elif self._store.unreadable:
            self._store.drop_unreadable([("objects", f"{kind}/{key}")])

    def reject(self, event: Rejected) -> None:
        self._cluster.send(
            DeadLetter(
                source=event.source, field=event.field, message=event.message, payload=event.payload, key=event.key
            )
        )
        if subject := event.subject:
            key = object_key(subject.namespace, subject.name)
            if subject.kind in self._lists:
                self._open_lists.mark_seen(subject.kind, key)
            if subject.kind == Pod.kind:
                self._close_node_of(key, subject)
            elif subject.kind == ElasticQuota.kind:
                self._unreadable_quotas.add(key, subject)

    def discard(self, event: Upsert, message: str) -> None:
        """Treats an object that has been read as if it had been unreadable, and drops any version of it."""
        new = event.object
        if self._objects.get(new.kind, new.key):
            self._objects.delete(new.kind, new.key)
        payload = event.source[:_PAYLOAD_BYTES].decode(errors="ignore")
        self.reject(Rejected(Source(), "", message, payload, new.key, subject_of(new)))

    def sync(self, event: Sync) -> None:
        self._come_back()
        kind, list_ids = event.kind, self._state.get("listIds", {})
        if event.phase == "begin" and event.kinds is not None:
            self._name_kinds(sorted(each for each in event.kinds if each in KINDS))
        if kind not in KINDS:
            self._cluster.warnings.append(f"a SYNC of the unknown kind {quote(kind)} is ignored")
            # If a later release left this list open, it must not come back and wait for an end that has passed.
            if kind in list_ids:
                self._close_list(kind)
        elif event.phase == "begin":
            self._open_lists.open(kind)
            self.awaited.note_begin(kind)
            began_us = self._state.get("listBeganUs", {}) | {kind: self._cluster.now_us}
            self._edit(listIds=list_ids | {kind: event.list_id}, listBeganUs=began_us)
        elif list_ids.get(kind) == event.list_id:
            self._delete_unlisted(kind, self._lists[kind].seen)
            self._close_list(kind)
            self._edit(listed=sorted({*self._state.get("listed", ()), kind}))
            self.awaited.note_end(
                kind, KINDS.keys() & (self._state.get("kinds") or {Node.kind, Pod.kind, *self._state["listed"]})
            )

    def _name_kinds(self, kinds: list[str]) -> None:
        before = carried_kinds(self._cluster)
        self._edit(kinds=kinds)
        if set(kinds) != FIRST_RELEASE_KINDS:  # else it may be short for more
            self._edit(carried=kinds)
        # Pods may be waiting for the feed to list a kind.
        self._cluster.changes.everything |= before not in (None, carried_kinds(self._cluster))

    def _close_list(self, kind: str) -> None:
        self._open_lists.drop(kind)
        without = {field: dict(self._state.get(field, {})) for field in ("listIds", "listBeganUs")}
        for by_kind in without.values():
            by_kind.pop(kind, None)
        self._edit(**without)

    def forget_old_deletions(self) -> None:
        self._deleted.forget_old()

    def save_lists(self) -> None:
        self._open_lists.save()

    def _welcome_pod(self, key: str, uid: str, old: Object | None) -> bool:
        """Makes way for a pod that is not stored. False if it has been deleted, and no list brings it back."""
        if Pod.kind in self._lists:
            self._deleted.forget(key, uid)
        elif self._deleted.has(key, uid):
            return False
        if self._unreadable:
            self._set_unreadable(key, None)
        if old and _is_another(uid, old):
            self._objects.delete(Pod.kind, key)
            self._deleted.remember(key, old.uid)
        return True

    def _edit(self, **fields: Any) -> None:
        self._state = self._state | fields
        self._store.put_note(FEED_NOTE, self._state)

    def _delete_unlisted(self, kind: str, seen: set[str]) -> None:
        for key in sorted(key for key in self._objects.keys(kind) if key not in seen):
            self._objects.delete(kind, key)
        if kind == Pod.kind:
            for key in self._unreadable.keys() - seen:
                self._set_unreadable(key, None)
        elif kind == ElasticQuota.kind:
            self._unreadable_quotas.keep_only(seen)

    def _close_node_of(self, key: str, subject: Subject) -> None:
        """An unreadable pod takes up an unknown share of its node."""
        good = self._objects.get(Pod.kind, key)
        late = Pod.kind not in self._lists and self._deleted.has(key, subject.uid)
        if not late and (good is None or _is_another(subject.uid, good)):
            if good:  # a new UID means that the old pod is gone, readable or not
                self._objects.delete(Pod.kind, key)
                self._deleted.remember(key, good.uid)
            self._set_unreadable(key, {"node": subject.node_name, "uid": subject.uid} if subject.node_name else None)

    def _set_unreadable(self, key: str, note: dict[str, str] | None) -> None:
        cluster = self._cluster
        if self._unreadable.get(key) == note:
            return
        if old := self._unreadable.pop(key, None):
            cluster.closed_nodes -= Counter([old["node"]])
            cluster.changes.everything = True
        if note:
            self._unreadable[key] = note
            cluster.closed_nodes[note["node"]] += 1
        self._store.put_note(_UNREADABLE_NOTES + key, note)
        cluster.nodes.invalidate()


def _is_older(resource_version: int | None, stored: Object | None) -> bool:
    if stored is None or stored.resource_version is None or resource_version is None:
        return False
    return resource_version < stored.resource_version


def _is_another(uid: str, stored: Object) -> bool:
    return bool(uid and stored.uid and uid != stored.uid)
