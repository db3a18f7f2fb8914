"""Quotas as Prometheus series."""

from collections.abc import Iterator

from streams.engine.base.step import Gauge, Sample
from streams.engine.cluster.cluster import Cluster
from streams.model.base.times import SECOND_US
from streams.model.kinds.quota.objects import ElasticQuota
from streams.plugins.elastic_quota.queues import UNLIMITED
from streams.plugins.elastic_quota.quota import Quota
from streams.plugins.elastic_quota.tree import Tree
from streams.plugins.elastic_quota.withheld import withheld_amounts

STATUS_GAUGE = "scheduler_elastic_quota_status"
SPEC_GAUGE = "scheduler_elastic_quota_spec"
PAST_USE_GAUGE = "moorline_quota_past_use_seconds"

_GAUGE_LABELS = ("name", "resource", "tree", "is_parent", "parent", "field")


def place_labels(spec: ElasticQuota) -> dict[str, str]:
    return {"parent": spec.parent, "is_parent": str(spec.is_parent).lower()}


def _declared(quota: Quota, resource: str) -> Iterator[tuple[str, int]]:
    for field, amounts in (("min", quota.spec.min), ("max", quota.spec.max), ("sharedWeight", quota.spec.weights)):
        if amounts.get(resource, UNLIMITED) != UNLIMITED:
            yield field, amounts[resource]


def _counted(quota: Quota, resource: str) -> Iterator[tuple[str, int]]:
    yield "used", quota.used[resource]
    yield "request", quota.request(resource)
    yield "child-request", quota.sums["requested"][resource]
    yield "non-preemptible-used", quota.sums["pinned_used"][resource]
    yield "non-preemptible-request", quota.sums["pinned_requested"][resource]
    if quota.runtime.get(resource, UNLIMITED) != UNLIMITED:
        yield "runtime", quota.runtime[resource]


def quota_gauges(cluster: Cluster, tree: Tree) -> list[Gauge]:
    withheld = withheld_amounts(cluster, tree)
    status: list[Sample] = []
    declared: list[Sample] = []
    for quota in tree.quotas.values() if tree.has_objects else ():
        place = place_labels(quota.spec)
        for resource in quota.resources():
            labels = (quota.name, resource, "", place["is_parent"], place["parent"])
            samples = [((*labels, field), float(amount)) for field, amount in _declared(quota, resource)]
            declared.extend(samples)
            status.extend(samples)
            status.extend(((*labels, field), float(amount)) for field, amount in _counted(quota, resource))
            status.append(((*labels, "withheld"), float(withheld.get((quota.name, resource), 0))))
    metered = ((name, quota.past_use) for name, quota in tree.quotas.items())
    past_use: list[Sample] = [((name,), float(use // SECOND_US)) for name, use in metered if use is not None]
    return [
        Gauge(STATUS_GAUGE, "A quota's amounts, with cpu in millicores.", _GAUGE_LABELS, status),
        Gauge(SPEC_GAUGE, "A quota's declared amounts, with cpu in millicores.", _GAUGE_LABELS, declared),
        Gauge(PAST_USE_GAUGE, "A quota's use beyond its min, as fair share counts it.", ("name",), past_use),
    ]
