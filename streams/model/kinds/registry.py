"""Every kind of object that Moorline stores."""

from streams.model.kinds.admin.read import NAMESPACE, POD_DISRUPTION_BUDGET, PRIORITY_CLASS
from streams.model.kinds.dra.read import DEVICE_CLASS, RESOURCE_CLAIM, RESOURCE_SLICE
from streams.model.kinds.gang.native import WORKLOAD
from streams.model.kinds.gang.read import POD_GROUP
from streams.model.kinds.gpu.read import DEVICE
from streams.model.kinds.kind import Kind
from streams.model.kinds.node.read import NODE, NODE_METRIC, NODE_METRICS
from streams.model.kinds.pod.read import POD
from streams.model.kinds.quota.read import ELASTIC_QUOTA, QUEUE
from streams.model.kinds.service.read import SERVICE
from streams.model.kinds.storage.read import (
    CSI_DRIVER,
    CSI_NODE,
    CSI_STORAGE_CAPACITY,
    PERSISTENT_VOLUME,
    PERSISTENT_VOLUME_CLAIM,
    STORAGE_CLASS,
    VOLUME_ATTACHMENT,
)
from streams.model.kinds.topology.read import HYPER_NODE

# By the name that its JSON has in `kind`. The schemas and the messages list the kinds in this order.
KINDS = {
    kind.wire_type.__name__: kind
    for kind in (
        NODE,
        POD,
        NODE_METRIC,
        NODE_METRICS,
        ELASTIC_QUOTA,
        POD_GROUP,
        HYPER_NODE,
        NAMESPACE,
        PRIORITY_CLASS,
        POD_DISRUPTION_BUDGET,
        PERSISTENT_VOLUME,
        PERSISTENT_VOLUME_CLAIM,
        STORAGE_CLASS,
        SERVICE,
        CSI_NODE,
        CSI_DRIVER,
        VOLUME_ATTACHMENT,
        CSI_STORAGE_CAPACITY,
        QUEUE,
        WORKLOAD,
        DEVICE_CLASS,
        RESOURCE_SLICE,
        RESOURCE_CLAIM,
        DEVICE,
    )
}

# A worker of release 0.1.0 dead-letters a marker that names any other kind, so this set never grows.
FIRST_RELEASE_KINDS = frozenset(
    kind.stored_as
    for kind in (
        *(NODE, POD, NODE_METRIC, ELASTIC_QUOTA, POD_GROUP, HYPER_NODE, NAMESPACE, PRIORITY_CLASS),
        *(POD_DISRUPTION_BUDGET, PERSISTENT_VOLUME, PERSISTENT_VOLUME_CLAIM, STORAGE_CLASS),
    )
)


def find_kind(name: str, api_version: str) -> Kind | None:
    """None also for a kind of the same name in another API group, and for a version that is skipped."""
    kind = KINDS.get(name)
    if kind is None or api_version in kind.api_versions or not api_version:
        return kind
    return kind if kind.has_group_of(api_version) and not kind.skips_other_versions else None
