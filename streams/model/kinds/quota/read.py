"""Builds an ElasticQuota or a Queue, and finds the faults that lie within one."""

import msgspec

from streams.model.base.faults import Fault, quote
from streams.model.base.fields import read_amounts, read_embedded, read_embedded_amounts, read_metadata
from streams.model.base.objects import Amounts
from streams.model.base.quantity import format_amount
from streams.model.kinds.kind import SIG_SCHEDULING_VERSIONS, Kind
from streams.model.kinds.quota import wire
from streams.model.kinds.quota.objects import (
    PER_NAMESPACE_GROUP,
    QUEUE_API_VERSION,
    ROOT_QUEUE,
    ROOT_QUOTA,
    ElasticQuota,
    Queue,
)

_PARENT = "quota.scheduling.koordinator.sh/parent"
_IS_PARENT = "quota.scheduling.koordinator.sh/is-parent"
_ALLOW_LENDING = "quota.scheduling.koordinator.sh/allow-lent-resource"
_SHARED_WEIGHT = "quota.scheduling.koordinator.sh/shared-weight"
_NAMESPACES = "quota.scheduling.koordinator.sh/namespaces"
_QUOTA_ANNOTATIONS = frozenset({_SHARED_WEIGHT, _NAMESPACES})

_NAMES = msgspec.json.Decoder(tuple[str, ...])


def build_quota(quota: wire.ElasticQuota) -> ElasticQuota:
    fields = read_metadata(quota.metadata, namespaced=True)
    labels, annotations = quota.metadata.labels, quota.metadata.annotations
    ceiling = read_amounts(quota.spec.max, "spec.max")
    promise = read_amounts(quota.spec.min, "spec.min")
    _check_promise(promise, ceiling)
    if labels.get(_PARENT) == fields["name"] != ROOT_QUOTA:
        raise Fault(f"metadata.labels.{_PARENT}", f"must not be the quota itself, got {quote(fields['name'])}")
    is_parent = labels.get(_IS_PARENT) == "true"
    per_namespace = quota.api_version.startswith(PER_NAMESPACE_GROUP)
    serves_own = per_namespace and not is_parent
    return ElasticQuota(
        **fields,
        api_version=quota.api_version,
        min=promise,
        max=ceiling,
        weights=_read_weights(annotations.get(_SHARED_WEIGHT, ""), ceiling),
        parent=labels.get(_PARENT) or ROOT_QUOTA,
        is_parent=is_parent,
        lends=labels.get(_ALLOW_LENDING) != "false",
        per_namespace=per_namespace,
        namespaces=_read_namespaces(annotations.get(_NAMESPACES, ""), (fields["namespace"],) if serves_own else ()),
    )


def build_queue(queue: wire.Queue) -> Queue:
    fields, spec = read_metadata(queue.metadata, namespaced=False), queue.spec
    if spec.parent == fields["name"] != ROOT_QUEUE:
        raise Fault("spec.parent", f"must not be the queue itself, got {quote(spec.parent)}")
    return Queue(
        **fields,
        capability=read_amounts(spec.capability, "spec.capability"),
        deserved=read_amounts(spec.deserved, "spec.deserved"),
        guarantee=read_amounts(spec.guarantee.resource, "spec.guarantee.resource"),
        weight=spec.weight or 1,
        parent=ROOT_QUOTA if spec.parent in ("", ROOT_QUEUE) else spec.parent,
        priority=spec.priority,
        reclaimable=spec.reclaimable,
        state="" if queue.status.state == "Open" else queue.status.state,
    )


def _check_promise(promise: Amounts, ceiling: Amounts) -> None:
    for resource, amount in promise.items():
        if resource not in ceiling:
            raise Fault(f"spec.min.{resource}", "must also be listed in spec.max")
        if amount > ceiling[resource]:
            most, got = format_amount(resource, ceiling[resource]), format_amount(resource, amount)
            raise Fault(f"spec.min.{resource}", f"must be at most spec.max, which is {most}, got {got}")


def _read_weights(text: str, ceiling: Amounts) -> Amounts:
    given = read_embedded_amounts(text or "{}")
    if given is None:
        message = f"must be a JSON map of quantities of 0 or more, got {quote(text)}"
        raise Fault(f"metadata.annotations.{_SHARED_WEIGHT}", message)
    weights = {resource: given.get(resource, most) for resource, most in ceiling.items()}
    return weights if any(weights.values()) else ceiling


def _read_namespaces(text: str, default: tuple[str, ...]) -> tuple[str, ...]:
    namespaces = read_embedded(text, _NAMES) if text else default
    if namespaces is None:
        raise Fault(f"metadata.annotations.{_NAMESPACES}", f"must be a JSON list of strings, got {quote(text)}")
    return tuple(dict.fromkeys(namespaces))


ELASTIC_QUOTA = Kind(
    wire.ElasticQuota,
    SIG_SCHEDULING_VERSIONS,
    build_quota,
    plural="elasticquotas",
    namespaced=True,
    topic="quotas",
    annotations=_QUOTA_ANNOTATIONS,
    labels=frozenset({_PARENT, _IS_PARENT, _ALLOW_LENDING}),
)
QUEUE = Kind(wire.Queue, (QUEUE_API_VERSION,), build_queue, plural="queues")
