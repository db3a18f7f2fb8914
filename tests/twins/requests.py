"""What a pod asks for. Each answer is a Counter, so a resource that it does not name reads as 0."""

from collections import Counter

from tests.twins.objects import condition, containers, dig, init_containers, is_sidecar, lasting_containers
from tests.twins.units import MEBIBYTE, amounts

PADDING = {"cpu": 100, "memory": 200 * MEBIBYTE}


def request(pod):
    return finish(pod, over_containers(pod, lambda container: resized(pod, container)), resized_at_pod_level(pod))


def spec_request(pod):
    """The request as if no resize were under way."""
    return finish(pod, over_containers(pod, declared), declared_at_pod_level(pod))


def padded_request(pod):
    padding = PADDING
    if pod_level(pod, "requests") or pod_level(pod, "limits"):
        padding = {resource: value for resource, value in PADDING.items() if resource not in request(pod)}
    total = over_containers(pod, lambda container: padding | resized(pod, container))
    return finish(pod, total, resized_at_pod_level(pod))


def padded_request_of_newcomer(pod):
    """kube-scheduler scores the pod being placed by its containers, whatever it says at pod level."""
    return add(over_containers(pod, lambda container: PADDING | resized(pod, container)), overhead(pod))


def limit(pod):
    total = over_containers(pod, lambda container: amounts(dig(container, "resources", "limits")))
    for resource, value in pod_level(pod, "limits").items():
        total[resource] = value
    return add(total, {resource: value for resource, value in overhead(pod).items() if total[resource]})


def declared(container):
    return amounts(dig(container, "resources", "limits")) | amounts(dig(container, "resources", "requests"))


def resized(pod, container):
    for field in ("containerStatuses", "initContainerStatuses"):
        for status in dig(pod, "status", field, default=[]):
            if status["name"] == container["name"] and "resources" in status and container in lasting_containers(pod):
                actual = amounts(status["resources"].get("requests")), amounts(status.get("allocatedResources"))
                return dict(largest({} if is_infeasible(pod) else declared(container), *actual))
    return declared(container)


def is_infeasible(pod):
    return condition(pod, "PodResizePending").get("reason") == "Infeasible"


def over_containers(pod, asked_by):
    sidecars, peak = {}, {}
    for container in init_containers(pod):
        if is_sidecar(container):
            sidecars = add(sidecars, asked_by(container))
        else:
            peak = largest(peak, add(sidecars, asked_by(container)))
    return largest(peak, add(sidecars, *map(asked_by, containers(pod))))


def finish(pod, total, at_pod_level):
    """Lays the pod-level resources over the containers' total, and adds the overhead."""
    return add(dict(total) | at_pod_level, overhead(pod))


def declared_at_pod_level(pod):
    named = {resource for container in containers(pod) + init_containers(pod) for resource in declared(container)}
    limits = {
        resource: value
        for resource, value in pod_level(pod, "limits").items()
        if resource.startswith("hugepages-") or resource not in named
    }
    return limits | pod_level(pod, "requests")


def resized_at_pod_level(pod):
    asked, status = declared_at_pod_level(pod), pod.get("status") or {}
    if "resources" not in status:
        return asked
    actual = amounts(status["resources"].get("requests")), amounts(status.get("allocatedResources"))
    peak = largest({} if is_infeasible(pod) else asked, *actual)
    return {resource: peak[resource] for resource in asked}


def pod_level(pod, side):
    given = amounts(dig(pod, "spec", "resources", side))
    return {name: value for name, value in given.items() if name in PADDING or name.startswith("hugepages-")}


def overhead(pod):
    return amounts(dig(pod, "spec", "overhead"))


def add(*parts):
    """Unlike Counter's `+`, this keeps an explicit 0."""
    total = Counter()
    for part in parts:
        for resource, value in part.items():
            total[resource] += value
    return total


def largest(*parts):
    peak = Counter()
    for part in parts:
        for resource, value in part.items():
            peak[resource] = max(peak[resource], value)
    return peak
