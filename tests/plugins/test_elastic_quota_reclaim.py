"""The search for victims takes `small` away first, and gives it back once it sees that `large` alone is enough."""

from tests.devices import node_with_gpus, sharing
from tests.engine.test_holds import in_quota
from tests.plugins.test_promises import CLUSTER, promised, user
from tests.scenario import QUOTA_PREFIX, Scenario, deleted, elastic_quota, evictions, placements

IN_TEAM = {QUOTA_PREFIX + "name": "team"}


def after_preemption_beside(small, *cluster):
    scenario, large = Scenario(), in_quota("team", "large", cpu="8", priority=2, nodeName="n1")
    assert len(placements(scenario.at(0, *cluster, elastic_quota("team", max={"cpu": "20"}), small, large))) == 1
    assert list(evictions(scenario.at(1, in_quota("team", "high", cpu="8", priority=3)))) == ["large"]
    assert placements(scenario.at(2, deleted(large))) == {"high": "n1"}
    return scenario


def test_the_volume_promised_to_a_pod_that_was_given_back_is_free_once_that_pod_goes():
    small = user("a", labels=IN_TEAM, priority=1)
    scenario = after_preemption_beside(small, *CLUSTER)
    assert promised(scenario.at(3, deleted(small), user("b"))) == {"b": ["pv"]}


def test_the_gpu_of_a_pod_that_was_given_back_is_still_known():
    scenario = after_preemption_beside(sharing("small", 50, labels=IN_TEAM, priority=1), *node_with_gpus("n1", 1, "10"))
    assert placements(scenario.at(3, sharing("next", 50))) == {"next": "n1"}
