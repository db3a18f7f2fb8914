"""The part of a guarantee that waiting pods could use. One node of 10 CPUs is full of pods that cannot be evicted."""

import pytest

from tests.scenario import QUOTA_PREFIX, Restarting, Scenario, deleted, elastic_quota, node, pod, pod_group

TEAM = {QUOTA_PREFIX + "name": "team"}
MIN, MAX = {"cpu": "4", "memory": "4000Mi"}, {"cpu": "10", "memory": "10000Mi"}
MIB = 2**20


def squatter():
    return pod("squatter", cpu="9", nodeName="n1", labels={QUOTA_PREFIX + "name": "other"})


def own(name, **fields):
    return pod(name, labels=TEAM, **fields)


def gang(minimum, count):
    labels = TEAM | {"scheduling.x-k8s.io/pod-group": "job"}
    return [pod_group("job", minimum), *(pod(f"job-{number}", memory="0", labels=labels) for number in range(count))]


@pytest.fixture(params=[Scenario, Restarting])
def scenario(request):
    """The team uses 1 of its 4 CPUs. The other quota's one pod is mostly within its own guarantee."""
    scenario = request.param()
    quotas = [elastic_quota("team", min=MIN, max=MAX), elastic_quota("other", min={"cpu": "6"})]
    scenario.at(0, node("n1"), *quotas, squatter(), own("running", nodeName="n1"))
    return scenario


def withheld(scenario):
    samples = scenario.gauge("scheduler_elastic_quota_status").items()
    return {labels[:2]: amount for labels, amount in samples if labels[-1] == "withheld" and amount}


def test_a_pod_within_the_guarantee_counts_until_it_has_room(scenario):
    scenario.at(1, own("next", cpu="2"))
    assert withheld(scenario) == {("team", "cpu"): 2000, ("team", "memory"): 1000 * MIB}

    scenario.at(2, deleted(squatter()))
    assert withheld(scenario) == {}


def test_no_more_is_withheld_than_is_guaranteed(scenario):
    scenario.at(1, *(own(f"next-{number}", memory="0") for number in range(5)))
    assert withheld(scenario) == {("team", "cpu"): 3000}


def test_a_gang_counts_with_its_minimum(scenario):
    scenario.at(1, *gang(minimum=2, count=6))
    assert withheld(scenario) == {("team", "cpu"): 2000}


NO_CLAIM = {
    "larger than what is left": [own("next", cpu="4")],
    "beyond another guarantee": [own("next", memory="3500Mi")],
    "beyond the max of a resource with no min": [
        elastic_quota("team", min={"cpu": "4"}, max=MAX | {"memory": "1500Mi"}),
        own("next"),
    ],
    "selects no node": [own("next", nodeSelector={"zone": "nowhere"})],
    "gated": [own("next", schedulingGates=[{"name": "example.com/later"}])],
    "a gang that lacks a member": gang(minimum=3, count=2),
    "a gang of which only a part fits": gang(minimum=4, count=4),
    "in no quota": [pod("next")],
}


@pytest.mark.parametrize("events", NO_CLAIM.values(), ids=NO_CLAIM)
def test_nothing_is_withheld_from_pods_that_the_guarantee_would_not_help(scenario, events):
    scenario.at(1, *events)
    assert sum(scenario.gauge("scheduler_pending_pods").values()) > 0
    assert withheld(scenario) == {}
