"""Makes Faust's assignment foreseeable, so that a worker can follow just the partitions that it would take over.

Faust's own standbys would not do: a standby whose worker has its share already is passed over for one with no copy.
"""

from collections.abc import Collection, Mapping
from typing import Any

from faust.assignor import PartitionAssignor
from faust.assignor.client_assignment import ClientMetadata, CopartitionedAssignment
from faust.assignor.copartitioned_assignor import CopartitionedAssignor


class Assignor(PartitionAssignor):
    def assign(self, cluster: Any, member_metadata: Any) -> Any:
        """Faust breaks ties by the order of the members, which is the broker's and known only to the leader."""
        by_url = sorted(member_metadata.items(), key=lambda member: ClientMetadata.loads(member[1].user_data).url)
        return super().assign(cluster, dict(by_url))


def inherited_by(url: str, partitions_by_url: Mapping[str, Collection[int]], partitions: int) -> set[int]:
    """The partitions that this worker would get from any one other that left. So each has one heir."""
    if url not in partitions_by_url or sum(map(len, partitions_by_url.values())) < partitions:
        # Workers that share a URL hide one another. With no partition assigned, the journal is missing.
        return set(range(partitions)) if any(partitions_by_url.values()) else set()
    inherited: set[int] = set()
    for leaving in partitions_by_url.keys() - {url}:
        rest = {
            other: CopartitionedAssignment(actives=set(owned))
            for other, owned in sorted(partitions_by_url.items())
            if other != leaving
        }
        after = CopartitionedAssignor((), rest, partitions, replicas=0).get_assignment()
        inherited |= after[url].actives.intersection(partitions_by_url[leaving])
    return inherited
