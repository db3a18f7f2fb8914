"""A slot that a pod has preempted for is kept for it."""

from tests.scenario import Scenario, deleted, evictions, node, placements, pod, statuses
from tests.storage import claim, mounts, storage_class

DRIVER = "disk.example.com"
ONE_SLOT = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "CSINode",
    "metadata": {"name": "n1"},
    "spec": {"drivers": [{"name": DRIVER, "nodeID": "n1", "allocatable": {"count": 1}}]},
}
VICTIM, REPLACEMENT = (pod(name, volumes=mounts("shared")) for name in ("victim", "replacement"))
URGENT = pod("urgent", volumes=mounts("own"), priority=9)


def preempting_for_the_slot():
    scenario = Scenario()
    scenario.at(
        0, node("n1"), ONE_SLOT, storage_class() | {"provisioner": DRIVER}, claim("shared"), claim("own"), VICTIM
    )
    assert list(evictions(scenario.at(1, URGENT))) == ["victim"]
    return scenario


def test_a_victims_replacement_does_not_keep_the_slot_by_sharing_its_volume():
    scenario = preempting_for_the_slot()
    assert statuses(scenario.at(2, REPLACEMENT)) == {"replacement": "Unschedulable"}
    records = scenario.at(3, deleted(VICTIM))
    assert (placements(records), evictions(records)) == ({"urgent": "n1"}, {})


def test_the_replacement_may_share_the_volume_once_nobody_waits_for_its_slot():
    scenario = preempting_for_the_slot()
    scenario.at(2, REPLACEMENT)
    assert placements(scenario.at(3, deleted(URGENT))) == {"replacement": "n1"}
