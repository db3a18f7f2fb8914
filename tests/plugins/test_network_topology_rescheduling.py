"""A replacement lands as near to its job as it can, and never outside a hard limit."""

import pytest

from streams.demo.manifests import bound_to, hyper_node, pod_group
from tests.scenario import Scenario, decisions, deleted, members, node, placements, pod, policy, report

# n0-n7, two to a rack, two racks to a spine.
NODES = [node(f"n{i}", cpu="4", labels={"far": str(i >= 4)}) for i in range(8)]
RACKS = [hyper_node(f"r{i}", 1, [f"n{2 * i}", f"n{2 * i + 1}"]) for i in range(4)]
UPPER = [hyper_node("s0", 2, ["r0", "r1"]), hyper_node("s1", 2, ["r2", "r3"]), hyper_node("core", 3, ["s0", "s1"])]
SOFT = {"mode": "soft"}
FAR = {"weight": 100, "preference": {"matchExpressions": [{"key": "far", "operator": "In", "values": ["True"]}]}}
JOB = members("job", 3, affinity={"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [FAR]}})
RIVALS = ["NodeAffinity", "TaintToleration", "NodeResourcesFit", "LoadAwareScheduling"]


def hard(tier):
    return {"mode": "hard", "highestTierAllowed": tier}


@pytest.fixture(params=["running", "restarted"])
def start(request):
    """Gives a scenario in which the job runs on the named nodes."""

    def start(asked, *events, on=("n0", "n0", "n0")):
        scenario, group = Scenario(), pod_group("job", 3, networkTopology=asked)
        scenario.at(0, *NODES, *RACKS, *UPPER, group, *map(bound_to, on, JOB), *events)
        if request.param == "restarted":
            scenario.restart()
        return scenario

    return start


def replaced(*pods):
    return [
        *map(deleted, pods),
        *(each | {"metadata": each["metadata"] | {"uid": f"new-{i}"}} for i, each in enumerate(pods)),
    ]


def cordoned(*numbers):
    return [NODES[i] | {"spec": {"unschedulable": True}} for i in numbers]


@pytest.mark.parametrize("asked", [SOFT, hard(3)], ids=["soft", "hard"])
@pytest.mark.parametrize("is_scored", [True, False], ids=["scored", "not scored"])
def test_a_replacement_stays_in_the_rack_against_every_other_score(start, asked, is_scored):
    weights = {"enabled": [{"name": name, "weight": 100} for name in RIVALS]}
    weights["disabled"] = [] if is_scored else [{"name": "NetworkTopology"}]
    shunned = node("n1", cpu="4", taints=[{"key": "old", "effect": "PreferNoSchedule"}])
    loads = [report(f"n{i}", 0, cpu="500m" if i == 1 else "0") for i in range(8)]
    scenario = start(asked, policy({"plugins": {"score": weights}}), shunned, pod("other", nodeName="n1"), *loads)
    decision = decisions(scenario.at(1, *cordoned(0), *replaced(JOB[2])))["job-2"]
    assert (decision["node"], decision["gang"]["hyperNode"]) == ("n1", "r0")
    near, far = (decision["nodes"][name]["scores"] for name in ("n1", "n7"))
    assert [name for name in RIVALS if near[name] < far[name]] == RIVALS
    assert ("NetworkTopology" in near) == is_scored


@pytest.mark.parametrize(
    ("asked", "lost", "expected"),
    [
        (hard(1), 2, None),
        (hard(2), 2, ("n2", "s0")),
        (hard(2), 4, None),
        (hard(3), 2, ("n2", "s0")),
        (hard(3), 4, ("n4", "core")),
        (SOFT, 2, ("n2", "s0")),
        (SOFT, 4, ("n4", "core")),
    ],
)
def test_a_replacement_moves_out_one_tier_at_a_time_up_to_the_limit(start, asked, lost, expected):
    decision = decisions(start(asked).at(1, *cordoned(*range(lost)), *replaced(JOB[2])))["job-2"]
    assert (decision["node"], decision["gang"]["hyperNode"]) == (expected or (None, "r0"))
    assert ("NetworkTopology" in {reason["plugin"] for reason in decision["reasons"]}) == (expected is None)


def test_members_that_fail_together_come_back_together(start):
    scenario = start(SOFT, on=("n3", "n2", "n2"))
    records = scenario.at(1, deleted(NODES[2]), *cordoned(3), *replaced(*JOB[1:]))
    assert set(placements(records)) == {"job-1", "job-2"}
    assert {each["gang"]["hyperNode"] for each in decisions(records).values()} == {"s0"}


def test_a_replacement_follows_its_job_into_a_rewired_rack(start):
    scenario = start(hard(1))
    scenario.at(1, hyper_node("r0", 1, ["n1"]), hyper_node("r1", 1, ["n0", "n3"]))
    assert placements(scenario.at(2, *cordoned(0), *replaced(JOB[2]))) == {"job-2": "n3"}


def test_a_waiting_replacement_is_placed_when_its_rack_grows(start):
    scenario = start(hard(1))
    assert placements(scenario.at(1, *cordoned(0, 1), *replaced(JOB[2]))) == {}
    assert placements(scenario.at(2, hyper_node("r0", 1, ["n0", "n1", "n2"]))) == {"job-2": "n2"}


def test_a_job_that_a_tree_change_splits_takes_no_replacement_until_it_is_whole(start):
    scenario = start(hard(1), on=("n0", "n1", "n1"))
    scenario.at(1, hyper_node("r0", 1, ["n0"]), hyper_node("r1", 1, ["n1", "n2"]))
    decision = decisions(scenario.at(2, *replaced(JOB[2])))["job-2"]
    assert decision["status"] == "UnschedulableAndUnresolvable"
    assert [reason["plugin"] for reason in decision["reasons"]] == ["NetworkTopology"]
    assert placements(scenario.at(3, RACKS[0]))["job-2"] in ("n0", "n1")


def test_the_gauge_counts_jobs_with_a_request_by_the_tier_that_they_span(start):
    others = [
        pod_group("plain", 1),
        *members("plain", 1),
        pod_group("waiting", 2, networkTopology=SOFT),
        *members("waiting", 1),
    ]
    scenario = start(SOFT, *others, on=("n0", "n1", "n2"))

    def jobs_after(seconds, *events):
        scenario.at(seconds, *events)
        return {tier: count for (tier,), count in scenario.gauge("moorline_jobs_by_tier").items() if count}

    assert jobs_after(1) == {"2": 1}
    assert jobs_after(2, deleted(UPPER[0])) == {"root": 1}
    assert jobs_after(3, deleted(JOB[2])) == {"1": 1}
    assert jobs_after(4, *map(deleted, JOB[:2])) == {}


@pytest.mark.parametrize("minimum", [0, 1])
def test_a_waiting_job_takes_room_in_another_rack_than_the_one_that_its_reasons_describe(minimum):
    scenario, other = Scenario(), pod("other", cpu="4", nodeName="n2")
    job = [pod_group("job", minimum, networkTopology=hard(1)), JOB[0]]
    assert placements(scenario.at(0, *cordoned(0), NODES[2], *RACKS, other, *job)) == {}
    assert placements(scenario.at(1, deleted(other))) == {"job-0": "n2"}
