import pytest

from tests.scenario import Scenario, deleted, members, node, of_kind, pod, pod_group, policy, profile

INLINE = {"pod-group.scheduling.sigs.k8s.io/name": "inline", "pod-group.scheduling.sigs.k8s.io/min-available": "2"}
INLINE_PODS = [pod(name, labels=INLINE) for name in ("a", "b")]
NEW_POLICY = policy(profile(Coscheduling={"defaultMatchPolicy": "only-waiting"}))


@pytest.fixture(params=["running", "restarted"])
def scenario(request):
    scenario = Scenario()
    scenario.at(0, node("n1"), pod_group("job", 2), *members("job", 2), *INLINE_PODS)
    if request.param == "restarted":
        scenario.restart()
    return scenario


@pytest.fixture(params=[([], []), ([NEW_POLICY], []), ([], [NEW_POLICY])], ids=["alone", "policy first", "policy last"])
def clean_up(request, scenario):
    """Sends the events, and returns the cleanups."""
    first, last = request.param
    return lambda *events: [
        (cleanup["object"], cleanup["series"])
        for cleanup in of_kind("MetricCleanup", scenario.at(10, *first, *events, *last))
    ]


def cleanup_of(name):
    series = [{"cluster": "default", "gang": f"default/{name}"}]
    return {"kind": "PodGroup", "namespace": "default", "name": name}, series


def gangs_in_gauges(scenario):
    return {series["gang"] for series in scenario.series() if "gang" in series}


def test_the_gauges_show_members_and_minimums(scenario):
    assert scenario.gauge("moorline_gang_members")["default/job", "held"] == 2
    assert scenario.gauge("moorline_gang_min_members") == {("default/job",): 2, ("default/inline",): 2}


def test_a_pod_group_deleted_after_its_pods_takes_the_series_along(scenario, clean_up):
    assert clean_up(*map(deleted, [*members("job", 2), pod_group("job", 2)])) == [cleanup_of("job")]
    assert gangs_in_gauges(scenario) == {"default/inline"}
    scenario.restart()
    assert gangs_in_gauges(scenario) == {"default/inline"}


def test_a_pod_group_deleted_before_its_pods_is_cleaned_up_and_so_is_their_gang(scenario, clean_up):
    assert clean_up(deleted(pod_group("job", 2))) == [cleanup_of("job")]
    assert scenario.gauge("moorline_gang_min_members") == {("default/inline",): 2}
    assert clean_up(*map(deleted, members("job", 2))) == [cleanup_of("job")]
    assert gangs_in_gauges(scenario) == {"default/inline"}


def test_an_inline_gang_goes_with_its_last_pod(scenario, clean_up):
    assert clean_up(*map(deleted, INLINE_PODS)) == [cleanup_of("inline")]
    assert gangs_in_gauges(scenario) == {"default/job"}


def test_nothing_is_cleaned_up_for_a_living_or_unknown_gang(scenario, clean_up):
    assert clean_up(*map(deleted, [INLINE_PODS[0], *members("job", 2), pod_group("never-seen", 1)])) == []
    assert gangs_in_gauges(scenario) == {"default/job", "default/inline"}
