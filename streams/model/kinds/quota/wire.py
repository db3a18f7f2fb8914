"""The JSON of an ElasticQuota and of a Queue."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from streams.model.base.meta import Count, OptionalName, Quantities, StoredManifest, Text, Wire


class ElasticQuotaSpec(Wire, frozen=True):
    min: Quantities = {}
    max: Quantities = {}


class ElasticQuota(StoredManifest, frozen=True, kw_only=True):
    """A share of the cluster: `min` is promised, and idle capacity may be borrowed up to `max`."""

    spec: ElasticQuotaSpec = ElasticQuotaSpec()


class QueueGuarantee(Wire, frozen=True):
    resource: Quantities = {}


class QueueSpec(Wire, frozen=True):
    capability: Quantities = {}
    deserved: Quantities = {}
    guarantee: QueueGuarantee = QueueGuarantee()
    weight: Count = 0
    parent: OptionalName = ""
    priority: Count = 0
    reclaimable: bool = True


class QueueStatus(Wire, frozen=True):
    state: Text = ""


class Queue(StoredManifest, frozen=True, kw_only=True):
    """Volcano's share of the cluster, which is a quota of the same tree."""

    spec: QueueSpec = QueueSpec()
    status: QueueStatus = QueueStatus()
