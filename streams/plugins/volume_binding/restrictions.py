"""What only one pod may use at a time: an inline disk on one node, and a ReadWriteOncePod claim anywhere."""

from collections.abc import Iterator, Sequence

import numpy as np

from streams.engine.base.columns import ALL, At, Floats, Mask, Values
from streams.engine.indexes.node_sums import NodeSums
from streams.engine.placement.checks import Filter
from streams.model.kinds.pod.objects import Shape
from streams.model.kinds.storage.objects import PersistentVolumeClaim
from streams.plugins.shared.claims import claim_keys
from streams.plugins.shared.unclaimed import Unclaimed

_DISK_IN_USE = "node(s) had no available disk"
_CLAIM_IN_USE = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
)

Use = tuple[str, str]  # "claim" with its key; or "disk", or "disk alone" for a user that cannot share, with its id


def uses(shape: Shape) -> Iterator[Use]:
    for key in claim_keys(shape):
        yield "claim", key
    for disk in shape.disks:
        yield "disk", disk.id
        if not disk.shareable:
            yield "disk alone", disk.id


class _UnclaimedAnywhere(Unclaimed[Use]):
    def _clashes(self, at: At) -> Values:
        users = super()._clashes(ALL)
        return np.full_like(users, users.sum())[at]

    def weighed_nodes(self) -> Mask:
        users: Floats = super()._clashes(ALL)
        return users > 0


def restrictions(
    plugin: str, users: NodeSums[Use], shape: Shape, claims: Sequence[PersistentVolumeClaim]
) -> Iterator[Filter]:
    if shape.disks:
        clashing = [("disk alone" if disk.shareable else "disk", disk.id) for disk in shape.disks]
        yield Unclaimed(plugin, _DISK_IN_USE, users, clashing, uses)
    if single := [("claim", claim.key) for claim in claims if "ReadWriteOncePod" in claim.access_modes]:
        yield _UnclaimedAnywhere(plugin, _CLAIM_IN_USE, users, single, uses)
