"""Volcano's Queues, as quotas of the one tree."""

from collections.abc import Collection, Iterable

from streams.model.base.limits import LARGEST_AMOUNT
from streams.model.base.objects import Amounts
from streams.model.kinds.quota.objects import DEFAULT_QUEUE, QUEUE_API_VERSION, ROOT_QUEUE, ElasticQuota, Queue

UNLIMITED = LARGEST_AMOUNT**2  # beyond any sum of amounts, and still within a float


class QueueQuota(ElasticQuota, frozen=True, kw_only=True):
    kind = Queue.kind

    queue: Queue
    floor: Amounts  # of `min`, what is never lent


def queues_in_force(queues: Iterable[Queue], taken_names: Collection[str]) -> list[Queue]:
    """Volcano installs `root` and `default` by itself. Those alone must not change how a cluster is shared."""
    left = [queue for queue in queues if queue.name != ROOT_QUEUE and queue.name not in taken_names]
    return left if any(queue.name != DEFAULT_QUEUE or queue.capability for queue in left) else []


def as_quotas(queues: Collection[Queue], node_resources: Iterable[str], parents: Collection[str]) -> list[QueueQuota]:
    declared = (name for queue in queues for name in (*queue.capability, *queue.deserved, *queue.guarantee))
    resources = sorted({*node_resources, *declared} - {"pods"})
    return [_as_quota(queue, resources, is_parent=queue.name in parents) for queue in queues]


def declared_max(spec: ElasticQuota) -> Amounts:
    return {resource: most for resource, most in spec.max.items() if most != UNLIMITED}


def _as_quota(queue: Queue, resources: Collection[str], *, is_parent: bool) -> QueueQuota:
    most = {name: queue.capability.get(name, UNLIMITED) for name in resources}
    most |= {name: UNLIMITED for name in ("cpu", "memory") if most.get(name) == 0}  # as Volcano reads them
    promised = [name for name in resources if name in queue.deserved or name in queue.guarantee]
    floor = {name: min(queue.guarantee.get(name, 0), most[name]) for name in promised}
    return QueueQuota(
        name=queue.name,
        uid=queue.uid,
        api_version=QUEUE_API_VERSION,
        min={name: max(floor[name], min(queue.deserved.get(name, 0), most[name])) for name in promised},
        max=most,
        weights=dict.fromkeys(resources, queue.weight),
        parent=queue.parent,
        is_parent=is_parent,
        queue=queue,
        floor=floor,
    )
