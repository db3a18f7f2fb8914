import pytest

from tests.scenario import Scenario, deleted, node, pod, report, timestamp

GAUGES = ["moorline_node_estimated_usage_ratio", "moorline_node_metric_age_seconds", "moorline_node_usage_ratio"]
FROM_METRICS_SERVER = {
    "apiVersion": "metrics.k8s.io/v1beta1",
    "kind": "NodeMetrics",
    "metadata": {"name": "n1"},
    "timestamp": timestamp(0),
    "usage": {"cpu": "1"},
}


@pytest.fixture(params=["running", "restarted"])
def scenario(request):
    scenario = Scenario()
    reports = [report(name, 0, cpu="4", memory="1000Mi") for name in ("n1", "n2")]
    scenario.at(10, node("n1"), node("n2"), *reports, pod("web", nodeName="n1"))
    if request.param == "restarted":
        scenario.restart()
    return scenario


def cleanups(records):
    return {record["object"]["kind"]: record for record in records if record["kind"] == "MetricCleanup"}


def nodes_in_gauges(scenario):
    return [{labels[0] for labels in scenario.gauge(name)} for name in GAUGES]


def test_a_report_gives_gauges_of_usage_estimate_and_age(scenario):
    assert scenario.gauge("moorline_node_usage_ratio")["n1", "cpu"] == pytest.approx(0.4)
    assert scenario.gauge("moorline_node_estimated_usage_ratio")["n1", "cpu"] == pytest.approx(0.485)
    assert scenario.gauge("moorline_node_estimated_usage_ratio")["n1", "memory"] == pytest.approx(0.17)
    assert scenario.gauge("moorline_node_metric_age_seconds") == {("n1",): 10, ("n2",): 10}


@pytest.mark.parametrize("gone", [report("n1", 0), FROM_METRICS_SERVER], ids=["NodeMetric", "NodeMetrics"])
def test_a_deleted_report_names_its_series_and_they_are_gone(scenario, gone):
    (cleanup,) = scenario.at(20, deleted(gone))

    assert cleanup["object"] == {"kind": "NodeMetric", "namespace": "", "name": "n1"}
    series = sorted(cleanup["series"], key=lambda labels: labels["__name__"])
    assert series == [{"__name__": name, "cluster": "default", "node": "n1"} for name in GAUGES]
    assert nodes_in_gauges(scenario) == [{"n2"}] * 3


def test_a_deleted_node_takes_its_report_and_all_its_series_along(scenario):
    found = cleanups(scenario.at(20, deleted(node("n1"))))

    assert found.keys() == {"Node", "NodeMetric"}
    assert found["Node"]["series"] == [{"cluster": "default", "node": "n1"}]
    assert not [gauge.name for gauge in scenario.engine.gauges() for labels, _ in gauge.samples if "n1" in labels]

    scenario.restart()
    scenario.at(30, node("n1"))
    assert nodes_in_gauges(scenario) == [{"n2"}] * 3


def test_deleting_twice_or_deleting_the_unknown_cleans_up_nothing(scenario):
    scenario.at(20, deleted(node("n1")))
    assert scenario.at(30, deleted(node("n1")), deleted(report("n1", 0)), deleted(node("never-seen"))) == []


def test_expiry_cleans_up_nothing(scenario):
    assert scenario.at(1000) == []
    assert scenario.gauge("moorline_node_metric_age_seconds") == {("n1",): 1000, ("n2",): 1000}
