"""The JSON of an ElasticQuota."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from streams.model.base.meta import Quantities, StoredManifest, Wire


class ElasticQuotaSpec(Wire, frozen=True):
    min: Quantities = {}
    max: Quantities = {}


class ElasticQuota(StoredManifest, frozen=True, kw_only=True):
    """A share of the cluster: `min` is promised, and idle capacity may be borrowed up to `max`."""

    spec: ElasticQuotaSpec = ElasticQuotaSpec()
