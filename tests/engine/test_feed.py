from tests.scenario import Scenario, deleted, node, placements, pod, statuses


def test_an_unreadable_pod_with_a_new_uid_replaces_the_old_one_and_closes_its_node():
    scenario, old = Scenario(), pod("w", uid="old", cpu="10", nodeName="n1")
    unreadable = pod("w", uid="new", cpu="plenty", nodeName="n1")
    scenario.at(0, node("n1"), old)
    scenario.at(1, unreadable)

    assert statuses(scenario.at(2, old, pod("web"))) == {"web": "UnschedulableAndUnresolvable"}
    assert placements(scenario.at(3, deleted(unreadable))) == {"web": "n1"}
