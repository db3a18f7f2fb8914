"""A worker's engine answers for a placed pod without a replay."""

from streams.engine.placement import choices
from streams.model.events import Batch, Behind
from streams.plugins.node_resources_fit.scoring import AllocationScorer
from streams.replay.why.answers import ask_engines
from streams.replay.why.question import Question
from tests.scenario import (
    CLUSTER,
    Scenario,
    batch_of,
    bind_result,
    decisions,
    members,
    node,
    placements,
    pod,
    pod_group,
    time_us,
)


def in_a_worker(*events):
    scenario = Scenario(explain=False, keeps_choices=True)
    scenario.at(0, *events)
    return scenario


def behind(scenario, seconds, *events):
    scenario.run(Batch(time_us(seconds), [Behind(), *batch_of(0, events).events]))


def kept(scenario, name):
    return ask_engines({CLUSTER: scenario.engine}, Question("pod", f"default/{name}"), CLUSTER).get("placement")


def test_the_scores_are_those_of_the_placement_whatever_came_after_it():
    scenario = in_a_worker(node("large", cpu="20"), node("small"), node("tiny", cpu="100m"))
    decision = decisions(scenario.at(1, pod("web")))["web"]
    placement = kept(scenario, "web")
    assert (placement["decision"], placement["nodeCount"], placement["feasibleNodes"]) == (decision["id"], 3, 2)
    assert {each["node"]: each["scores"]["NodeResourcesFit"] for each in placement["best"]} == {
        "large": 92,
        "small": 90,
    }
    scenario.at(2, pod("web", nodeName=decision["node"]), pod("other", cpu="8"), node("new"))
    assert kept(scenario, "web") == placement


def test_a_gangs_members_have_theirs():
    scenario = in_a_worker(node("n1"), node("n2"))
    placed = decisions(scenario.at(1, pod_group("job", 2), *members("job", 2)))
    assert [kept(scenario, name)["best"][0]["node"] for name in placed] == ["n1", "n2"]


def test_a_pod_that_is_placed_again_has_the_later_scores():
    scenario = in_a_worker(node("n1"))
    first = decisions(scenario.at(1, pod("web")))["web"]
    second = decisions(scenario.at(2, bind_result(first, bound=False)))["web"]
    assert kept(scenario, "web")["decision"] == second["id"] != first["id"]


def test_a_preemptor_that_finds_room_elsewhere_has_its_scores():
    scenario = in_a_worker(node("n1"), pod("low", cpu="10", nodeName="n1"), pod("urgent", priority=9))
    assert placements(scenario.at(1, node("new"))) == {"urgent": "new"}
    assert (kept(scenario, "urgent")["node"], kept(scenario, "urgent")["held"]) == ("new", False)


def test_a_backlog_keeps_only_its_first_scores(monkeypatch):
    monkeypatch.setattr(choices, "_MOST_KEPT_IN_A_ROW", 2)
    scenario = in_a_worker(node("n1"))
    behind(scenario, 1, pod("a"))
    behind(scenario, 2, pod("b"), pod("c"))
    scenario.at(3, pod("d"))
    assert [name for name in "abcd" if kept(scenario, name)] == ["a", "b", "d"]


def test_a_restored_engine_and_a_replay_of_files_keep_none():
    scenario, of_files = in_a_worker(node("n1"), pod("web")), Scenario(explain=False)
    of_files.at(0, node("n1"), pod("web"))
    assert kept(scenario, "web")
    scenario.restart()
    assert kept(scenario, "web") is kept(of_files, "web") is None


def test_a_gang_that_fails_leaves_the_allowance_to_the_pods_that_are_placed(monkeypatch):
    monkeypatch.setattr(choices, "_MOST_KEPT_IN_A_ROW", 2)
    scenario = in_a_worker(node("n1"), node("n2"))
    gang = [*members("job", 2, cpu="6"), pod("job-2", cpu="7", labels={"scheduling.x-k8s.io/pod-group": "job"})]
    assert set(placements(scenario.at(1, pod_group("job", 3), *gang, pod("web")))) == {"web"}
    assert kept(scenario, "web")


def test_a_fault_in_reading_the_scores_is_logged_and_the_pod_is_placed(monkeypatch):
    scenario = in_a_worker(node("n1"))
    monkeypatch.setattr(AllocationScorer, "score_one", lambda *_: 1 / 0)
    step = scenario.engine.step(batch_of(time_us(1), [pod("web")]))
    assert [record.status for record in step.records] == ["Scheduled"]
    assert "the scores of pod default/web could not be read" in step.warnings[0]
    assert kept(scenario, "web") is None
