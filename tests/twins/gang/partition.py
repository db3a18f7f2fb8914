"""The parts into which a PodGroup's `subGroupPolicy` splits a gang."""

from dataclasses import dataclass, field

from tests.twins.objects import labels_of
from tests.twins.selectors import requirement_holds


@dataclass(eq=False)
class Partition:
    policy: dict
    members: list = field(default_factory=list)


def partitions_of(policies, members):
    found = {}
    for pod in members:
        labels = labels_of(pod.json)
        for number, policy in enumerate(policies):
            values = [labels.get(key) for key in policy.get("matchLabelKeys", [])]
            if all(values) and selects(policy.get("labelSelector", {}), labels):
                found.setdefault((number, *values), Partition(policy)).members.append(pod)
                break
    return list(found.values())


def selects(selector, labels):
    has_labels = selector.get("matchLabels", {}).items() <= labels.items()
    return has_labels and all(requirement_holds(each, labels) for each in selector.get("matchExpressions", []))
