import json

from tests.scenario import Scenario, elastic_quota, members, node, pod, pod_group, report


def misses(answer):
    return {miss["node"]: [each["message"] for each in miss["obstacles"]] for miss in answer["nearestMisses"]}


def test_a_waiting_pod_gets_its_nearest_misses_with_their_numbers():
    scenario = Scenario()
    scenario.at(
        0,
        *(node(name) for name in ("busy", "full", "nearly")),
        node("cordoned", unschedulable=True),
        report("busy", 0, cpu="4500m"),
        pod("new", nodeName="busy"),
        pod("most", cpu="9", nodeName="full"),
        pod("much", cpu="8200m", nodeName="nearly"),
        pod("ahead", cpu="20", priority=1),
        pod("web", cpu="2"),
    )

    answer = scenario.engine.why("default/web")

    assert (answer["state"], answer["status"], answer["queue"]) == (
        "waiting",
        "Unschedulable",
        {"place": 2, "length": 2},
    )
    assert list(misses(answer).items()) == [
        ("busy", ["is at 71% cpu against 65%, of which 26% is estimated for this pod and 1 other new pod"]),
        ("nearly", ["lacks 200m cpu"]),
        ("full", ["lacks 1 cpu"]),
        ("cordoned", ["was unschedulable"]),
    ]
    assert json.loads(json.dumps(answer)) == answer


def test_a_gang_member_is_told_of_its_gang_and_its_quota():
    scenario = Scenario()
    scenario.at(0, node("n1"), elastic_quota("default", max={"cpu": "2"}), pod_group("job", 3), *members("job", 3))

    answer = scenario.engine.why("default/job-1")

    assert (answer["gang"]["minMember"], answer["gang"]["pending"]) == (3, 3)
    assert answer["quota"]["runtime"] == {"cpu": "2"}
    assert answer["refusals"] == [
        {
            "plugin": "Coscheduling",
            "message": "gang default/job needs 3 members placed at once, and there is room for at most 2",
        }
    ]


def test_other_pods_get_their_state():
    scenario = Scenario()
    scenario.at(
        0, node("n1"), pod("placed"), pod("bound", nodeName="n1"), pod("gated", schedulingGates=[{"name": "g"}])
    )

    for name in ("placed", "bound", "gated"):
        assert scenario.engine.why(f"default/{name}")["state"] == name
    assert scenario.engine.why("default/nobody") is None


def test_nodes_that_the_selector_excludes_are_no_near_misses_and_bytes_have_units():
    scenario = Scenario()
    nodes = [node("other"), node("chosen", memory="1Gi", labels={"pool": "a"})]
    scenario.at(0, *nodes, pod("web", memory="2560Mi", nodeSelector={"pool": "a"}))
    assert misses(scenario.engine.why("default/web")) == {
        "chosen": ["lacks 1536Mi memory, and is too small even when empty"]
    }
