"""An ElasticQuota."""

from streams.model.base.objects import Amounts, Object

ROOT_QUOTA = "koordinator-root-quota"
PER_NAMESPACE_GROUP = "scheduling.x-k8s.io/"  # scheduler-plugins' quotas, which each govern their own namespace


class ElasticQuota(Object, frozen=True, kw_only=True):
    kind = "ElasticQuota"

    min: Amounts  # as declared, zeros included
    max: Amounts  # its keys are the resources that the quota governs
    weights: Amounts  # one for each governed resource, with the defaults applied
    parent: str = ROOT_QUOTA
    is_parent: bool = False
    lends: bool = True
    per_namespace: bool = False
    namespaces: tuple[str, ...] = ()  # those that it serves, with the default applied
