"""What a pod may ask for that Moorline cannot honour."""

from tests.twins.membership import native_name
from tests.twins.objects import annotation, labels_of
from tests.twins.rejection import Prose

RESERVATION = "scheduling.koordinator.sh/reservation-affinity"
RESOURCE_SPEC, QOS_CLASS = "scheduling.koordinator.sh/resource-spec", "koordinator.sh/qosClass"


def faults(pod):
    """The plugin and message of each."""
    spec = pod.json["spec"]
    if annotation(pod.json, RESOURCE_SPEC) is not None and labels_of(pod.json).get(QOS_CLASS) in ("LSE", "LSR"):
        yield "NodeNUMAResource", Prose(naming=[RESOURCE_SPEC])
    if annotation(pod.json, RESERVATION):
        yield "Reservation", Prose(naming=[RESERVATION])
    for field in ("schedulingGroup", "workloadRef"):
        if field in spec and not native_name(pod):
            yield "Coscheduling", Prose(naming=[field])
