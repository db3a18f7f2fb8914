"""What `why` says of a preemption or a reclaim that did not happen, and what a victim is told of one that did."""

import pytest

from streams.demo.manifests import disruption_budget
from streams.engine.groups import census
from streams.replay.why.text.lines import describe
from tests.scenario import (
    QUOTA_PREFIX,
    Restarting,
    elastic_quota,
    eviction_result,
    evictions,
    members,
    node,
    pod,
    pod_group,
    policy,
    profile,
    timestamp,
)

PINNED = {QUOTA_PREFIX + "preemptible": "false"}
GANG = {"scheduling.x-k8s.io/pod-group": "job"}
QUOTAS = [elastic_quota("a", min={"cpu": "4"}), elastic_quota("b", min={"cpu": "6"})]


def of(quota, name, labels=None, **fields):
    return pod(name, labels={QUOTA_PREFIX + "name": quota} | (labels or {}), **fields)


def borrower(labels=None, **fields):
    """Quota b fills the node."""
    return [of("b", f"b-{number}", labels, cpu="2", nodeName="n1", **fields) for number in range(5)]


def without_post_filter(name):
    return policy({"plugins": {"postFilter": {"disabled": [{"name": name}]}}})


def text(scenario, name):
    return " ".join(" ".join(describe(scenario.engine.why(f"default/{name}"))).split())


LOW, HIGH = pod("low", cpu="10", nodeName="n1"), pod("p", priority=9)
CLAIMANT = of("a", "p", cpu="4")
CASES = {
    "no pod on a node has a priority below 0": [LOW, pod("p")],
    "its preemptionPolicy is Never": [LOW, pod("p", priority=9, preemptionPolicy="Never")],
    "DefaultPreemption it is disabled at postFilter": [without_post_filter("DefaultPreemption"), LOW, HIGH],
    "default/low: it has not run for minRunTime yet": [
        policy(profile(DefaultPreemption={"minRunTime": "1h"})),
        LOW,
        HIGH,
    ],
    "default/low: it is marked volcano.sh/preemptable=false": [
        pod("low", cpu="10", nodeName="n1", labels={"volcano.sh/preemptable": "false"}),
        HIGH,
    ],
    "no node would take the pod even without all its pods of a priority below 9": [
        pod("low", nodeName="n1"),
        pod("top", cpu="9", nodeName="n1", priority=10),
        pod("p", cpu="2", priority=9),
    ],
    "a gang preempts by priority only with Coscheduling's enablePreemption": [
        LOW,
        pod_group("job", 1),
        pod("p", priority=9, labels=GANG),
    ],
    "default/job-0 (and 1 other): gang default/job goes only whole, and default/top stays": [
        pod_group("job", 3),
        *members("job", 2, cpu="5", nodeName="n1"),
        pod("top", nodeName="elsewhere", labels=GANG | PINNED),
        HIGH,
    ],
    "default/job-0: gang default/job goes only whole, and default/top stays: its priority is not below 9": [
        pod_group("job", 2),
        *members("job", 1, cpu="10", nodeName="n1"),
        pod("top", nodeName="elsewhere", labels=GANG, priority=9),
        HIGH,
    ],
    "default/b-0 (and 4 others): PodDisruptionBudget default/keep allows no disruption": [
        *(*QUOTAS, *borrower(), disruption_budget("keep", 0), CLAIMANT)
    ],
    "PodDisruptionBudget default/keep allows only 1 to go": [
        *QUOTAS,
        *borrower(),
        disruption_budget("keep", 1),
        CLAIMANT,
    ],
    "it is labelled quota.scheduling.koordinator.sh/preemptible=false": [*QUOTAS, *borrower(PINNED), CLAIMANT],
    "quota a would use 5 cpu, and can reclaim only up to its guarantee of 4 cpu": [
        *(*QUOTAS, *borrower(), of("a", "p", cpu="5"))
    ],
    "quota a would use 6 cpu, and can reclaim only": [
        *(*QUOTAS, *borrower(), pod_group("job", 2), of("a", "p", GANG, cpu="3"), of("a", "q", GANG, cpu="3"))
    ],
    "quota c has no min in what the pod requests": [*QUOTAS, elastic_quota("c"), *borrower(), of("c", "p")],
    "priority alone takes no pod of a quota": [
        *(policy(profile(ElasticQuota={"enableRuntimeQuota": False})), *QUOTAS, *borrower(), of("a", "p", priority=9))
    ],
    "enableRuntimeQuota is false": [
        *(policy(profile(ElasticQuota={"enableRuntimeQuota": False})), *QUOTAS, *borrower(), CLAIMANT)
    ],
    f"delayEvictTime spares it until {timestamp(120)}": [
        *(*QUOTAS, of("b", "large", cpu="7", nodeName="n1"), of("b", "kept", PINNED, cpu="3", nodeName="n1"), CLAIMANT)
    ],
    "without it, quota b or a parent would be below its guarantee": [
        *(*QUOTAS, of("b", "large", cpu="10", nodeName="n1"), CLAIMANT)
    ],
    "disableDefaultQuotaPreemption is set": [*QUOTAS, *borrower(), pod("p")],
    "ElasticQuota it is disabled at postFilter": [without_post_filter("ElasticQuota"), *QUOTAS, *borrower(), CLAIMANT],
}


@pytest.mark.parametrize("cause", CASES)
def test_the_cause_is_named(cause):
    scenario = Restarting()
    assert evictions(scenario.at(0, node("n1"), *CASES[cause])) == {}
    assert cause in text(scenario, "p").partition("Nobody is evicted for it:")[2]


def test_a_pod_that_waits_for_an_ending_one_says_so():
    ending = pod("ending", cpu="10", nodeName="n2", priority=10)
    ending["metadata"]["deletionTimestamp"] = timestamp(30)
    scenario = Restarting()
    scenario.at(0, node("n1"), node("n2"), LOW, ending, HIGH)
    assert "victims would make room on n1, but it waits up to a minute" in text(scenario, "p")


def test_a_refused_eviction_is_quoted_to_both_pods_until_the_victim_may_be_taken_again():
    scenario = Restarting()
    eviction = evictions(scenario.at(0, node("n1"), LOW, HIGH))["low"]
    assert eviction["message"] == "evicted to make room for default/p: its priority, 9, is above this pod's 0"
    assert f"PreemptionByScheduler, from n1 at 2026-01-01 00:00:00 UTC {eviction['message']}" in text(scenario, "low")

    scenario.at(1, eviction_result(eviction, evicted=False, message="The disruption budget keep needs 1 healthy pod."))

    for name in ("p", "low"):
        assert "since its eviction was refused: The disruption budget keep needs 1 healthy pod" in text(scenario, name)
    assert evictions(scenario.at(1801)).keys() == {"low"} and "refused" not in text(scenario, "low")


@pytest.mark.parametrize(
    ("preemptor", "grounds"),
    [
        (CLAIMANT, "quota a takes back its guarantee of 4 cpu from quota b, which uses 10 cpu and is guaranteed 6 cpu"),
        (of("b", "p", priority=9), "its priority, 9, is above this pod's 0 in their quota b"),
        (pod("p", priority=9), "its priority, 9, is above this pod's 0 in quota b"),
    ],
)
def test_a_victim_is_told_by_what_right_and_in_which_quota(preemptor, grounds):
    sent = evictions(Restarting().at(0, node("n1"), *QUOTAS, *borrower(), preemptor))
    assert {each["message"] for each in sent.values()} == {f"evicted to make room for default/p: {grounds}"}


def test_counts_that_leave_pods_out_say_so(monkeypatch):
    monkeypatch.setattr(census, "_MOST_PODS", 3)
    scenario = Restarting()
    scenario.at(0, node("n1"), *QUOTAS, *borrower(), disruption_budget("keep", 0), CLAIMANT)
    assert "(and 2 others)" in text(scenario, "p") and "of the first 3 pods only" in text(scenario, "p")
