"""The volumes among a pod's allocations."""

from collections.abc import Iterable, Iterator

from streams.model.records import Allocation, VolumePromise, Volumes


def promises_in(allocations: Iterable[Allocation]) -> Iterator[VolumePromise]:
    return (promise for each in allocations if isinstance(each, Volumes) for promise in each.volumes)
