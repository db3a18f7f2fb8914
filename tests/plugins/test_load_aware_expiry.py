from tests.scenario import Scenario, decisions, node, placements, pod, policy, profile, report, statuses, time_us


def load_score(decision, node_name):
    return decision["nodes"][node_name]["scores"]["LoadAwareScheduling"]


def waiting_for_a_hot_node(*first_events):
    scenario = Scenario()
    records = scenario.at(10, *first_events, node("hot"), report("hot", 0, cpu="9"), pod("web"))
    assert decisions(records)["web"]["message"] == "0/1 nodes are available: 1 node(s) cpu usage exceed threshold."
    return scenario


def test_a_node_whose_metric_has_expired_passes_the_filter_and_scores_0_with_no_event_needed():
    scenario = waiting_for_a_hot_node()
    assert scenario.at(179.999999) == []
    assert scenario.engine.wake_us == time_us(180)

    decision = decisions(scenario.at(180))["web"]

    assert decision["node"] == "hot"
    assert load_score(decision, "hot") == 0


def test_a_restarted_engine_notices_the_expiry_too():
    scenario = waiting_for_a_hot_node()
    scenario.restart()
    seconds, records = scenario.idle_until_records()
    assert (seconds, placements(records)) == (180, {"web": "hot"})


def test_a_newer_report_puts_the_expiry_off():
    scenario = waiting_for_a_hot_node()
    scenario.at(100, report("hot", 100, cpu="9"))
    seconds, records = scenario.idle_until_records()
    assert (seconds, placements(records)) == (280, {"web": "hot"})


def test_an_idle_node_with_an_expired_metric_loses_to_a_busy_one_that_reports():
    scenario = Scenario()
    scenario.at(0, node("busy"), node("silent"), report("silent", 0))
    assert placements(scenario.at(170, report("busy", 170, cpu="4", memory="4000Mi"), pod("a"))) == {"a": "silent"}

    decision = decisions(scenario.at(180, pod("b")))["b"]

    assert decision["node"] == "busy"
    assert (load_score(decision, "busy"), load_score(decision, "silent")) == (52, 0)


def test_an_operator_can_close_nodes_whose_metric_has_expired():
    strict = policy(profile(LoadAwareScheduling={"enableScheduleWhenNodeMetricsExpired": False}))
    scenario = waiting_for_a_hot_node(strict)
    assert statuses(scenario.at(180)) == {}
    assert "node(s) nodeMetric expired" in decisions(scenario.at(181, pod("late")))["late"]["message"]
    assert placements(scenario.at(190, report("hot", 190))) == {"web": "hot", "late": "hot"}
