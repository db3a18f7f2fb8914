import pytest

from tests.scenario import QUOTA_PREFIX, Scenario, deleted, elastic_quota, matches, node, of_kind, pod, policy, profile

GAUGES = ["scheduler_elastic_quota_spec", "scheduler_elastic_quota_status"]
BOTH = {"cpu": "4", "memory": "4Gi"}
PARENTS = [elastic_quota(name, min=BOTH, max=BOTH, is_parent=True) for name in ("east", "west")]
NEW_POLICY = policy(profile(ElasticQuota={"enableCheckParentQuota": True}))


def team(**changes):
    return elastic_quota("team", **{"min": BOTH, "max": BOTH, "parent": "east"} | changes)


@pytest.fixture(params=["running", "restarted"])
def scenario(request):
    scenario = Scenario()
    scenario.at(0, node("n1"), *PARENTS, team(), pod("web", labels={QUOTA_PREFIX + "name": "team"}))
    if request.param == "restarted":
        scenario.restart()
    return scenario


@pytest.fixture(params=[([], []), ([NEW_POLICY], []), ([], [NEW_POLICY])], ids=["alone", "policy first", "policy last"])
def send(request, scenario):
    first, last = request.param
    return lambda *events: scenario.at(10, *first, *events, *last)


def cpu_of(scenario, name):
    samples = scenario.gauge("scheduler_elastic_quota_status").items()
    return {labels[-1]: value for labels, value in samples if labels[:2] == (name, "cpu")}


def test_the_gauges_show_every_amount_in_millicores(scenario):
    declared = {"min": 4000, "max": 4000, "sharedWeight": 4000}
    taken = {"used": 1000, "request": 1000, "child-request": 1000, "runtime": 1000}
    none = {"non-preemptible-used": 0, "non-preemptible-request": 0, "withheld": 0}
    assert cpu_of(scenario, "team") == declared | taken | none
    assert scenario.gauge("scheduler_elastic_quota_spec")["team", "cpu", "", "false", "east", "min"] == 4000


def test_a_deleted_quota_loses_its_series_and_its_pod_counts_in_the_default_quota(scenario, send):
    records = send(deleted(team()))

    (cleanup,) = of_kind("MetricCleanup", records)
    assert cleanup["object"] == {"kind": "ElasticQuota", "namespace": "default", "name": "team"}
    series = sorted(cleanup["series"], key=lambda labels: labels["__name__"])
    assert series == [{"__name__": gauge, "cluster": "default", "name": "team"} for gauge in GAUGES]
    assert [status["name"] for status in of_kind("QuotaStatus", records) if status.get("deleted")] == ["team"]
    assert cpu_of(scenario, "koordinator-default-quota")["used"] == 1000
    scenario.restart()
    assert scenario.at(20, deleted(team())) == []
    assert not [labels for labels in scenario.series() if labels.get("name") == "team"]


@pytest.mark.parametrize(
    ("changed", "told_apart_by"),
    [
        (team(parent="west"), {"parent": "east", "is_parent": "false"}),
        (team(is_parent=True), {"parent": "east", "is_parent": "false"}),
        (team(min={"cpu": "4"}, max={"cpu": "4"}), {"resource": "memory"}),
        (team(min={"cpu": "4"}), {"resource": "memory", "field": "min"}),
    ],
    ids=["new parent", "becomes a parent", "loses a resource", "loses a min"],
)
@pytest.mark.parametrize("first", [[], [deleted(team())]], ids=["updated", "made again"])
def test_a_living_quota_names_exactly_the_series_it_lost(scenario, send, first, changed, told_apart_by):
    before = scenario.series()

    (cleanup,) = of_kind("MetricCleanup", send(*first, changed))

    after, matchers = scenario.series(), sorted(cleanup["series"], key=lambda labels: labels["__name__"])
    assert matchers == [{"__name__": gauge, "cluster": "default", "name": "team", **told_apart_by} for gauge in GAUGES]
    matched = [series for series in before + after if any(matches(matcher, series) for matcher in matchers)]
    assert matched == [series for series in before if series not in after] != []


def test_a_quota_that_lived_within_one_batch_is_cleaned_up(send):
    (cleanup,) = of_kind("MetricCleanup", send(elastic_quota("brief"), deleted(elastic_quota("brief"))))
    assert cleanup["object"]["name"] == "brief"


def test_a_quota_made_again_unchanged_sends_nothing(send):
    assert send(deleted(team()), team()) == []


def test_the_built_in_quotas_go_with_the_last_object(scenario, send):
    cleanups = of_kind("MetricCleanup", send(*map(deleted, [*PARENTS, team()])))

    names = ["east", "koordinator-default-quota", "koordinator-system-quota", "team", "west"]
    assert [cleanup["object"]["name"] for cleanup in cleanups] == names
    assert [scenario.gauge(gauge) for gauge in GAUGES] == [{}, {}]
