import pytest

from tests.scenario import Scenario, bind_result, decisions, deleted, node, pod, report, time_us, timestamp


def since(seconds, kind="PodScheduled"):
    return {"conditions": [{"type": kind, "status": "True", "lastTransitionTime": timestamp(seconds)}]}


def load_cache(scenario):
    return {key: (row["node"], row["loadTimeUs"]) for key, row in scenario.table("load-cache").items()}


BOUND = pod("web", nodeName="n1")
LATER_EVENTS = {
    "sent again": [pod("web")],
    "update": [pod("web", labels={"release": "2"})],
    "binding": [pod("web", nodeName="n1", status=since(45))],
    "resize": [BOUND, pod("web", nodeName="n1", memory="1200Mi")],
    "conditions": [pod("web", nodeName="n1", status=status) for status in (since(40), since(45), since(48, "Ready"))],
    "report comes and goes": [report("n1", 50), deleted(report("n1", 50))],
    "node goes and comes": [BOUND, deleted(node("n1")), node("n1")],
}


@pytest.mark.parametrize("restart", [False, True], ids=["running", "restarted"])
@pytest.mark.parametrize("events", LATER_EVENTS.values(), ids=LATER_EVENTS)
def test_a_pods_load_cache_timestamp_never_moves(events, restart):
    scenario = Scenario()
    scenario.at(5, node("n1"), pod("web"))
    for seconds, event in enumerate(events, start=50):
        if restart:
            scenario.restart()
        scenario.at(seconds, event)
        assert load_cache(scenario) == {"default/web": ("n1", time_us(5))}

    # The row is not enough: estimation must end with the first report dated a whole interval after the placement.
    if restart:
        scenario.restart()
    assert estimated_cpu(scenario, report_seconds=64.999999) == pytest.approx((1000 + 850 - 200) / 10_000)
    assert estimated_cpu(scenario, report_seconds=65) == pytest.approx(1000 / 10_000)


def estimated_cpu(scenario, report_seconds):
    scenario.at(report_seconds, report("n1", report_seconds, cpu="1", pods={"web": "200m"}))
    return scenario.gauge("moorline_node_estimated_usage_ratio")["n1", "cpu"]


@pytest.mark.parametrize(("status", "expected_seconds"), [(since(-300), -300), ({}, 5)])
def test_a_pod_first_seen_bound_keeps_the_time_of_its_condition_or_else_of_its_batch(status, expected_seconds):
    scenario = Scenario()
    scenario.at(5, pod("web", nodeName="n1", status=status))
    scenario.restart()
    scenario.at(50, node("n1"), pod("web", nodeName="n1", status=since(45)))
    assert load_cache(scenario) == {"default/web": ("n1", time_us(expected_seconds))}


@pytest.mark.parametrize(
    ("event", "expected_node"),
    [(pod("web", uid="another"), "n1"), (pod("web", nodeName="n2"), "n2")],
    ids=["new UID", "another node"],
)
def test_a_fresh_start_gives_a_new_timestamp(event, expected_node):
    scenario = Scenario()
    scenario.at(5, node("n1"), pod("web"))
    scenario.at(50, event)
    assert load_cache(scenario) == {"default/web": (expected_node, time_us(50))}


def test_a_new_placement_after_a_refused_bind_gives_a_new_timestamp():
    scenario = Scenario()
    decision = decisions(scenario.at(5, node("n1"), pod("web")))["web"]
    scenario.at(50, bind_result(decision, bound=False))
    assert load_cache(scenario) == {"default/web": ("n1", time_us(50))}


@pytest.mark.parametrize(
    "event",
    [deleted(pod("web")), pod("web", nodeName="n1", status={"phase": "Succeeded"}), deleted(node("n1"))],
    ids=["deleted", "finished", "its node deleted before the bind"],
)
def test_a_pod_that_stops_counting_leaves_the_load_cache(event):
    scenario = Scenario()
    scenario.at(5, node("n1"), pod("web"))
    scenario.at(50, event)
    assert load_cache(scenario) == {}
