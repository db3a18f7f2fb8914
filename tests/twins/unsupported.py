"""What a pod may ask for that Moorline cannot honour."""

from tests.twins.objects import annotation
from tests.twins.rejection import Prose

RESERVATION = "scheduling.koordinator.sh/reservation-affinity"
GPU_SHARES = ("koordinator.sh/gpu", "volcano.sh/vgpu-")


def faults(pod):
    """The plugin and message of each."""
    spec = pod.json["spec"]
    if spec.get("resourceClaims"):
        yield "DynamicResources", "Moorline does not allocate resourceClaims: use kube-scheduler for this pod"
    for resource, asked in pod.request.items():
        if asked and resource.startswith(GPU_SHARES):
            yield "DeviceShare", Prose(naming=[resource])
    if annotation(pod.json, RESERVATION):
        yield "Reservation", Prose(naming=[RESERVATION])
    for field in ("schedulingGroup", "workloadRef"):
        if field in spec:
            yield "Coscheduling", Prose(naming=[field])
