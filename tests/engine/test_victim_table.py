"""The victim table is kept between searches, and filled in between steps. Neither may change a victim."""

import pytest

from streams.demo.manifests import disruption_budget
from streams.engine.indexes import victim_table
from tests.scenario import Scenario, deleted, evictions, members, node, pod


def full_node(index, pod_count=2, **labels):
    name, cpu = f"n{index:03}", f"{10_000 // pod_count}m"
    pods = (pod(f"{name}-{i}", cpu=cpu, memory="1Mi", labels=labels, nodeName=name) for i in range(pod_count))
    return [node(name), *pods]


def victims_nodes(scenario, seconds):
    records = scenario.at(seconds, pod(f"urgent-{seconds}", cpu="10", priority=1))
    return {each["node"] for each in evictions(records).values()}


def test_the_one_node_within_all_its_budgets_is_found_among_many():
    scenario = Scenario(explain=False)
    tight = [each for index in range(150) for each in full_node(index, tier="web", app="tight")]
    budgets = [
        disruption_budget("web", 50, tier="web"),
        disruption_budget("tight", 1, app="tight"),
        disruption_budget("loose", 2, app="loose"),
    ]
    scenario.at(0, *tight, *full_node(150, tier="web", app="loose"), *budgets)
    assert victims_nodes(scenario, 1) == {"n150"}


def test_a_kept_table_follows_new_budgets_nodes_and_fuller_nodes(monkeypatch):
    monkeypatch.setattr(victim_table, "_MOST_STALE_PODS", 0)
    scenario = Scenario(explain=False)

    def keep_up():
        assert 1 <= sum(scenario.engine.keep_up() for _ in range(10)) < 10

    scenario.at(0, *(each for index in range(4) for each in full_node(index, app=f"app-{index}")))
    keep_up()
    scenario.at(1, disruption_budget("first", 0, app="app-0"))
    keep_up()
    assert victims_nodes(scenario, 2) == {"n001"}
    scenario.at(3, *(each for index in range(4, 80) for each in full_node(index, 20)))
    keep_up()
    assert victims_nodes(scenario, 4) == {"n002"}
    scenario.at(5, deleted(disruption_budget("first", 0)))
    assert victims_nodes(scenario, 6) == {"n000"}


def test_upkeep_ends_although_every_pod_is_a_gang_of_its_own(monkeypatch):
    monkeypatch.setattr(victim_table, "_MOST_STALE_PODS", 0)
    monkeypatch.setattr(victim_table, "_FEW_NUMBERS_PER_SLOT", 0)
    scenario = Scenario(explain=False)
    scenario.at(0, node("n1"), *(each for name in "abc" for each in members(name, 1, nodeName="n1")))

    assert [scenario.engine.keep_up() for _ in range(3)] == [True, False, False]


def test_the_numbers_of_gangs_that_are_gone_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(victim_table, "_MOST_STALE_PODS", 0)
    monkeypatch.setattr(victim_table, "_FEW_NUMBERS_PER_SLOT", 0)
    scenario = Scenario(explain=False)
    scenario.at(0, node("n1"))
    for second in range(0, 40, 2):
        (member,) = members(f"job{second}", 1, nodeName="n1")
        scenario.at(second, member)
        scenario.engine.keep_up()
        scenario.at(second + 1, deleted(member))

    assert len(scenario.engine.cluster.victim_table.gangs.samples) <= 4


@pytest.mark.parametrize("is_first_slice", [True, False])
def test_a_fault_in_upkeep_changes_no_victim(monkeypatch, is_first_slice):
    monkeypatch.setattr(victim_table, "_MOST_STALE_PODS", 0)
    scenario = Scenario(explain=False)
    scenario.at(0, disruption_budget("none", 0, app="guarded"), *full_node(100))
    if not is_first_slice:
        scenario.engine.keep_up()
    scenario.at(1, *(each for index in range(100) for each in full_node(index, app="guarded")))
    faults = [ZeroDivisionError()]
    budgets = scenario.engine.cluster.victim_table._budgets
    spent_by = budgets.spent_by

    def fail_once(victim):
        if faults:
            raise faults.pop()
        return spent_by(victim)

    monkeypatch.setattr(budgets, "spent_by", fail_once)
    with pytest.raises(ZeroDivisionError):
        scenario.engine.keep_up()

    assert victims_nodes(scenario, 2) == {"n100"}
