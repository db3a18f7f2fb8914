"""Several resources may feed one kind, as three API groups do PodGroup, and two of them may use the same name."""

from collections.abc import Sequence

from streams.kafka.producer import Input
from streams.kube.bridge.resources import Resource


class Merger:
    """Says what to send, so that Moorline has the object of the earliest resource that has the name."""

    def __init__(self, resources: Sequence[Resource]) -> None:
        self._records: dict[Resource, dict[bytes | None, Input]] = {resource: {} for resource in resources}

    def keys_of(self, resource: Resource) -> set[bytes | None]:
        return set(self._records[resource])

    def put(self, resource: Resource, record: Input) -> list[Input]:
        if len(self._records) == 1:
            return [record]  # and nothing is kept, which matters for pods
        self._records[resource][record.key] = record
        return [record] if self._winner(record.key) is record else []

    def delete(self, resource: Resource, deletion: Input) -> list[Input]:
        before = self._winner(deletion.key)
        self._records[resource].pop(deletion.key, None)
        after = self._winner(deletion.key)
        if after is None:
            return [deletion]
        # Without the deletion, the successor would be ignored for its lower resourceVersion.
        return [] if after is before else [deletion, after]

    def _winner(self, key: bytes | None) -> Input | None:
        return next((records[key] for records in self._records.values() if key in records), None)
