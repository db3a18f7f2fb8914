"""What a pod may ask for that Moorline cannot honour."""

from tests.twins.membership import native_name
from tests.twins.objects import annotation, labels_of
from tests.twins.rejection import Prose

RESERVATION = "scheduling.koordinator.sh/reservation-affinity"
GPU_SHARES = ("koordinator.sh/gpu", "volcano.sh/vgpu-")
RDMA = "koordinator.sh/rdma"
RESOURCE_SPEC, QOS_CLASS = "scheduling.koordinator.sh/resource-spec", "koordinator.sh/qosClass"


def faults(pod):
    """The plugin and message of each."""
    spec = pod.json["spec"]
    if spec.get("resourceClaims"):
        yield "DynamicResources", "Moorline does not allocate resourceClaims: use kube-scheduler for this pod"
    for resource, asked in pod.request.items():
        if asked and resource.startswith(GPU_SHARES):
            yield "DeviceShare", Prose(naming=[resource])
    if pod.request.get(RDMA):
        yield "DeviceShare", Prose(naming=[RDMA])
    if annotation(pod.json, RESOURCE_SPEC) is not None and labels_of(pod.json).get(QOS_CLASS) in ("LSE", "LSR"):
        yield "NodeNUMAResource", Prose(naming=[RESOURCE_SPEC])
    if annotation(pod.json, RESERVATION):
        yield "Reservation", Prose(naming=[RESERVATION])
    for field in ("schedulingGroup", "workloadRef"):
        if field in spec and not native_name(pod):
            yield "Coscheduling", Prose(naming=[field])
