"""Remembers the quotas that were dead letters, so that a mistake in one leaves no namespace without a limit."""

from streams.engine.cluster.cluster import Cluster
from streams.model.events import Subject
from streams.model.kinds.quota.objects import PER_NAMESPACE_GROUP, ElasticQuota

_NOTES = "unreadable-quota/"


class UnreadableQuotas:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._keys = set(cluster.store.notes_under(_NOTES))
        for key in self._keys:
            cluster.unreadable_quotas.setdefault(key.partition("/")[0], set()).add(key)

    def add(self, key: str, subject: Subject) -> None:
        """Only if it has no good version, and would govern its own namespace whatever else it says."""
        governs = subject.api_version.startswith(PER_NAMESPACE_GROUP) or subject.name == subject.namespace
        if governs and key not in self._keys and key not in self._cluster.all(ElasticQuota):
            self._keys.add(key)
            self._cluster.unreadable_quotas.setdefault(subject.namespace, set()).add(key)
            self._save(key, {})

    def discard(self, key: str) -> None:
        if key in self._keys:
            self._keys.remove(key)
            by_namespace, namespace = self._cluster.unreadable_quotas, key.partition("/")[0]
            by_namespace[namespace].remove(key)
            if not by_namespace[namespace]:
                del by_namespace[namespace]
            self._save(key, None)

    def keep_only(self, keys: set[str]) -> None:
        for key in self._keys - keys:
            self.discard(key)

    def _save(self, key: str, note: dict[str, object] | None) -> None:
        self._cluster.store.put_note(_NOTES + key, note)
        self._cluster.changes.everything = True
