"""A fault in one HyperNode stops no job elsewhere."""

import pytest

from streams.demo.manifests import bound_to, hyper_node, pod_group
from tests.scenario import Scenario, batch_of, decisions, members, node, of_kind, placements, time_us

NODES = [node(f"n{i}", cpu="1") for i in range(4)]
TREE = [hyper_node("r0", 1, ["n0", "n1"]), hyper_node("r1", 1, ["n2", "n3"]), hyper_node("spine", 2, ["r0", "r1"])]


def selecting(name, kind, **selector):
    return hyper_node(name, 1, []) | {"spec": {"tier": 1, "members": [{"type": kind, "selector": selector}]}}


# The HyperNodes, and the names that the warning must give.
FAULTS = {
    "a cycle": ([hyper_node("up", 4, ["down"]), hyper_node("down", 3, ["up"])], ["up", "down"]),
    "its own member": ([hyper_node("loop", 3, ["loop"])], ["loop"]),
    "a second parent": ([hyper_node("twin", 2, ["r0"])], ["twin", "r0"]),
    "a node claimed twice": ([hyper_node("r9", 1, ["n0"])], ["r9", "r0"]),
    "HyperNodes by pattern": ([selecting("wild", "HyperNode", regexMatch={"pattern": "r"})], ["wild"]),
}
MISSING = [hyper_node("ghost-rack", 1, ["n9"]), hyper_node("ghost-spine", 2, ["r9"])]


def job(name, size, limit):
    return [pod_group(name, size, networkTopology={"highestTierAllowed": limit}), *members(name, size)]


def warnings(scenario, seconds, *events):
    return scenario.engine.step(batch_of(time_us(seconds), events)).warnings


@pytest.mark.parametrize("faulty", [*(each for each, _ in FAULTS.values()), MISSING], ids=[*FAULTS, "missing members"])
def test_other_jobs_are_placed_as_without_the_fault(faulty):
    records = Scenario().at(0, *NODES, *faulty, *TREE, *job("job", 4, limit=2))
    assert placements(records) == {f"job-{i}": f"n{i}" for i in range(4)}
    assert {each["gang"]["hyperNode"] for each in decisions(records).values()} == {"spine"}


@pytest.mark.parametrize(("faulty", "names"), FAULTS.values(), ids=FAULTS)
def test_a_fault_gives_one_warning_however_often_the_tree_is_rebuilt(faulty, names):
    scenario = Scenario()
    assert warnings(scenario, 0, *NODES, *TREE) == []
    [warning] = warnings(scenario, 1, *faulty, *job("first", 2, limit=1))
    assert [name for name in names if name in warning] == names
    assert warnings(scenario, 2, node("n4"), hyper_node("r2", 1, ["n4"]), *job("second", 2, limit=1)) == []


def test_a_missing_member_gives_no_warning_and_counts_once_it_arrives():
    scenario = Scenario()
    assert warnings(scenario, 0, *NODES, *TREE, *MISSING, *job("job", 3, limit=1)) == []
    assert list(placements(scenario.at(1, node("n9"))).values()) == ["n9"] * 3


@pytest.mark.parametrize("pattern", ["^(a+)+$", "^(a|aa)+$", "^(.*a){30}$"])
def test_a_pattern_that_would_stall_a_backtracking_matcher_just_matches(pattern):
    """With backtracking, the name that almost matches would keep this test from ever ending."""
    nodes = [node("a" * 200 + "b"), node("a" * 250)]
    records = Scenario().at(0, *nodes, selecting("rack", "Node", regexMatch={"pattern": pattern}), *job("job", 2, 1))
    assert list(placements(records).values()) == ["a" * 250] * 2


@pytest.mark.parametrize("pattern", ["(", r"(n)\1", "(?=n)"])
def test_a_pattern_that_is_not_re2_is_a_dead_letter_and_the_earlier_version_stays(pattern):
    scenario = Scenario()
    scenario.at(0, *NODES, TREE[0])
    records = scenario.at(1, selecting("r0", "Node", regexMatch={"pattern": pattern}), *job("job", 2, limit=1))
    [letter] = of_kind("DeadLetter", records)
    assert "regexMatch" in letter["field"]
    assert placements(records) == {"job-0": "n0", "job-1": "n1"}


def chain(tiers):
    """One domain a tier, each inside the next. n0 is in the lowest, n2 joins at tier 64 and n1 at tier 65."""
    domains = [hyper_node(f"d{tier}", tier, [f"d{tier - 1}" if tier > 1 else "n0"]) for tier in range(1, tiers + 1)]
    for domain, name in zip(domains[63:], ["n2", "n1"], strict=False):
        domain["spec"]["members"].append({"type": "Node", "selector": {"exactMatch": {"name": name}}})
    return domains


def test_tiers_beyond_the_64th_give_one_warning():
    scenario = Scenario()
    assert warnings(scenario, 0, *NODES, *chain(64), *job("first", 1, limit=1)) == []
    [warning] = warnings(scenario, 1, *chain(100), *job("second", 1, limit=64))
    assert "above tier 64" in warning


@pytest.mark.parametrize(("limit", "expected"), [(63, {}), (64, {"job-1": "n2"}), (100, {"job-1": "n2"})])
def test_the_lowest_64_of_more_tiers_still_keep_a_job_close(limit, expected):
    group, running, replacement = job("job", 2, limit)
    assert placements(Scenario().at(0, *NODES, *chain(100), group, bound_to("n0", running), replacement)) == expected
