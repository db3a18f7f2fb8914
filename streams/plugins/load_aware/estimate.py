"""What a pod is expected to use, before any report shows it."""

from typing import Literal

from msgspec import Struct

from streams.engine.state.entities import PodState
from streams.model.base.times import SECOND_US
from streams.model.kinds.pod.objects import Shape
from streams.plugins.load_aware.args import Args

PodClass = Literal["prod", "mid", "batch", "free"]

_CLASS_BY_LABEL: dict[str, PodClass] = {
    "koord-prod": "prod",
    "koord-mid": "mid",
    "koord-batch": "batch",
    "koord-free": "free",
}
_CLASS_BY_THOUSAND: dict[int, PodClass] = {9: "prod", 7: "mid", 5: "batch", 3: "free"}
_CLASS_BY_QOS: dict[str, PodClass] = {"BE": "batch", "LSE": "prod", "LSR": "prod", "LS": "prod", "SYSTEM": "prod"}
_WITHOUT_REQUEST = {"cpu": 250, "memory": 200 << 20}


class Estimate(Struct, frozen=True, gc=False):
    amounts: tuple[int, ...]  # for each tracked resource
    prod: bool


def pod_class(shape: Shape, priority: int) -> PodClass:
    hints = shape.load_hints
    if hints.priority_class is None:
        found = _CLASS_BY_THOUSAND.get(priority // 1000)
    else:
        found = _CLASS_BY_LABEL.get(hints.priority_class)
    return found or _CLASS_BY_QOS.get(hints.qos_class) or ("batch" if shape.best_effort else "prod")


def estimate(shape: Shape, priority: int, args: Args, resources: tuple[str, ...]) -> Estimate:
    factors = args.estimated_scaling_factors
    if args.allow_customize_estimation and shape.load_hints.scaling_factors:
        factors = {**factors, **dict(shape.load_hints.scaling_factors)}
    of_class = pod_class(shape, priority)
    amounts = [_amount(shape, of_class, name, factors[name]) if name in factors else 0 for name in resources]
    return Estimate(tuple(amounts), of_class == "prod")


def _amount(shape: Shape, of_class: PodClass, resource: str, factor_percent: int) -> int:
    if of_class in ("batch", "mid") and resource in _WITHOUT_REQUEST:
        own = f"kubernetes.io/{of_class}-{resource}"
        if shape.spec_requests.get(own) or shape.spec_limits.get(own):
            resource = own
    limit = shape.spec_limits.get(resource, 0)
    amount = max(shape.spec_requests.get(resource, 0), limit)
    if not amount:
        return _WITHOUT_REQUEST.get(resource, 0)
    scaled = (amount * factor_percent + 50) // 100
    return min(scaled, limit) if limit else scaled


def warm_until_us(pod: PodState, args: Args) -> int | None:
    """A report from before this time does not end the pod's estimation."""
    after_initialized, after_scheduled = (
        args.estimated_seconds_after_initialized,
        args.estimated_seconds_after_pod_scheduled,
    )
    if args.allow_customize_estimation:
        hints = pod.object.shape.load_hints
        if hints.seconds_after_initialized is not None:
            after_initialized = hints.seconds_after_initialized
        if hints.seconds_after_scheduled is not None:
            after_scheduled = hints.seconds_after_scheduled
    if after_initialized > 0 and pod.object.initialized_us is not None:
        return pod.object.initialized_us + after_initialized * SECOND_US
    return pod.load_time_us + after_scheduled * SECOND_US if after_scheduled > 0 else None
