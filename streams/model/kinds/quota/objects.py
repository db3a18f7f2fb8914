"""An ElasticQuota and a Queue."""

from streams.model.base.objects import Amounts, Object

ROOT_QUOTA = "koordinator-root-quota"
ROOT_QUEUE = "root"
DEFAULT_QUEUE = "default"
QUEUE_API_VERSION = "scheduling.volcano.sh/v1beta1"
PER_NAMESPACE_GROUP = "scheduling.x-k8s.io/"  # scheduler-plugins' quotas, which each govern their own namespace


class ElasticQuota(Object, frozen=True, kw_only=True):
    kind = "ElasticQuota"

    api_version: str = ""
    min: Amounts  # as declared, zeros included
    max: Amounts  # its keys are the resources that the quota governs
    weights: Amounts  # one for each governed resource, with the defaults applied
    parent: str = ROOT_QUOTA
    is_parent: bool = False
    lends: bool = True
    per_namespace: bool = False
    namespaces: tuple[str, ...] = ()  # those that it serves, with the default applied


class Queue(Object, frozen=True, kw_only=True):
    kind = "Queue"

    capability: Amounts  # as declared
    deserved: Amounts
    guarantee: Amounts
    weight: int  # at least 1
    parent: str  # a quota's name, so `root` is ROOT_QUOTA
    priority: int
    reclaimable: bool
    state: str  # empty if it is open
