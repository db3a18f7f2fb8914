"""A pod's class, estimate and deadline."""

import json
import re

from tests.twins.objects import annotation, condition, containers, dig, init_containers, labels_of
from tests.twins.requests import limit, spec_request
from tests.twins.units import MEBIBYTE, SECOND_US, amounts, instant_us

PREFIX = "scheduling.koordinator.sh/"
PRIORITY_BANDS = {9: "prod", 7: "mid", 5: "batch", 3: "free"}  # by thousands
QOS_CLASSES = {"BE": "batch", "LSE": "prod", "LSR": "prod", "LS": "prod", "SYSTEM": "prod"}
DEFAULT_FACTORS = {"cpu": 85, "memory": 70}
WITHOUT_REQUEST = {"cpu": 250, "memory": 200 * MEBIBYTE}


def class_of(world, pod):
    labels = labels_of(pod.json)
    named = labels.get("koordinator.sh/priority-class")
    if named in ("koord-prod", "koord-mid", "koord-batch", "koord-free"):
        return named.removeprefix("koord-")
    if named is None and (band := PRIORITY_BANDS.get(world.priority(pod) // 1000)):
        return band
    return QOS_CLASSES.get(labels.get("koordinator.sh/qosClass")) or ("batch" if is_best_effort(pod.json) else "prod")


def is_best_effort(pod):
    if stated := dig(pod, "status", "qosClass"):
        return stated == "BestEffort"
    return not any(
        amounts(dig(holder, "resources", side)).get(resource)
        for holder in [pod["spec"], *containers(pod), *init_containers(pod)]
        for side in ("requests", "limits")
        for resource in ("cpu", "memory")
    )


def estimate(world, pod, resource, args):
    factors = DEFAULT_FACTORS | (args.get("estimatedScalingFactors") or {}) | custom_factors(pod.json, args)
    if resource not in factors:
        return 0
    asked, ceiling = request_and_limit(world, pod, resource)
    if not asked and not ceiling:
        return WITHOUT_REQUEST.get(resource, 0)
    scaled = (max(asked, ceiling) * factors[resource] + 50) // 100
    return min(scaled, ceiling) if ceiling else scaled


def request_and_limit(world, pod, resource):
    requests, limits, tier = spec_request(pod.json), limit(pod.json), class_of(world, pod)
    own = f"kubernetes.io/{tier}-{resource}"
    if resource in ("cpu", "memory") and tier in ("batch", "mid") and (requests[own] or limits[own]):
        return requests[own], limits[own]
    return requests[resource], limits[resource]


def custom_factors(pod, args):
    if not args.get("allowCustomizeEstimation"):
        return {}
    factors = json_object(annotation(pod, PREFIX + "load-estimated-scaling-factors"))
    return factors if all(type(value) is int and value >= 0 for value in factors.values()) else {}


def json_object(text):
    """Empty if the text is absent or is no JSON object."""
    try:
        value = json.loads(text or "{}")
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def deadline_us(pod, args):
    after_initialized = window_us(pod.json, args, "estimatedSecondsAfterInitialized", "initialized")
    initialized = condition(pod.json, "Initialized")
    if after_initialized > 0 and initialized.get("status") == "True" and initialized.get("lastTransitionTime"):
        return instant_us(initialized["lastTransitionTime"]) + after_initialized
    after_scheduled = window_us(pod.json, args, "estimatedSecondsAfterPodScheduled", "pod-scheduled")
    return pod.load_time_us + after_scheduled if after_scheduled > 0 else None


def window_us(pod, args, argument, suffix):
    custom = annotation(pod, f"{PREFIX}load-estimated-seconds-after-{suffix}") or ""
    if args.get("allowCustomizeEstimation") and re.fullmatch(r"\+?[0-9]+", custom):
        return int(custom) * SECOND_US
    return (args.get(argument) or 0) * SECOND_US
