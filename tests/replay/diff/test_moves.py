"""`diff` with and without LowNodeLoad, on histories with and without moves."""

import json

import pytest

from streams.cli.output.comparison.wording import outcome
from streams.policy import check_config
from streams.replay.diff.report import compare
from tests.rebalancing import hot_and_cool, rebalancing, replica
from tests.scenario import deleted, node, policy, profile, report, timestamp

ON, OFF = rebalancing(), policy(profile())


def diff(tmp_path, events_by_second):
    lines = [
        json.dumps({"time": timestamp(second)} | (event if "type" in event else {"type": "ADDED", "object": event}))
        for second, events in events_by_second.items()
        for event in events
    ]
    (tmp_path / "history").write_text("\n".join(lines))
    policies = [(name, check_config(each["config"])) for name, each in (("off", OFF), ("on", ON))]
    (cluster,) = compare([str(tmp_path / "history")], policies, pytest.fail)["clusters"]
    return cluster


def test_a_move_that_the_history_lacks_takes_the_pods_load_to_the_target_until_the_pod_ends(tmp_path):
    a = replica("a", on="hot")
    history = {0: [OFF, node("hot"), node("cool"), a, *hot_and_cool(0)]}
    history |= {second: hot_and_cool(second) for second in range(60, 1800, 60)}
    cluster = diff(tmp_path, history | {1800: [deleted(a)], 3600: [report("hot", 3600)]})
    off, on = cluster["runs"]
    assert (off["moves"], on["moves"], on["evictions"]) == (0, 1, 1)
    assert (off["nodeCpuUsageP95"], on["nodeCpuUsageP95"]) == (0.9, 0.6)
    assert off["allocation"]["cpu"] == on["allocation"]["cpu"] == pytest.approx(0.025, abs=0.001)
    assert outcome(cluster["firstDifference"]["runs"][1]).startswith("has it moved to cool, since on hot cpu is at 90%")


@pytest.mark.parametrize(("kind", "name"), [("ReplicaSet", "b"), ("StatefulSet", "a")])
def test_without_a_recorded_move_the_pod_stays_and_its_replacement_never_comes(tmp_path, kind, name):
    a, new = replica("a", on="hot", kind=kind), replica(name, kind=kind, uid="new")
    bound = replica(name, kind=kind, uid="new", nodeName="cool")
    history = {0: [ON, node("hot"), node("cool"), a, *hot_and_cool(0)], 10: [deleted(a)], 11: [new], 12: [bound]}
    for second in range(60, 1800, 60):
        history[second] = [report("hot", second, cpu="6"), report("cool", second, cpu="4", pods={name: "3"})]
    cluster = diff(tmp_path, history | {1800: [deleted(bound)], 3600: [report("hot", 3600)]})
    off, on = cluster["runs"]
    assert (off["moves"], on["moves"], on["simulatedPods"], cluster["podsEvictedInHistory"]) == (0, 1, 0, 0)
    assert (off["nodeCpuUsageP95"], on["nodeCpuUsageP95"]) == (0.9, 0.6)
    assert off["allocation"]["cpu"] == pytest.approx(0.025, abs=0.001)


def test_a_history_of_bound_pods_has_moves_whatever_the_profiles_are_called(tmp_path):
    a = replica("a", on="hot", schedulerName="another")
    cluster = diff(tmp_path, {0: [node("hot"), node("cool"), a, *hot_and_cool(0)], 60: hot_and_cool(60)})
    assert [run["moves"] for run in cluster["runs"]] == [0, 1]


def test_a_pod_whose_first_move_was_given_up_still_has_only_one_replacement(tmp_path):
    a = replica("a", on="hot")
    history = {0: [ON, node("hot"), node("cool"), a, *hot_and_cool(0)], 1800: [{"type": "TICK"}]}
    history |= {3600: hot_and_cool(3600), 3610: [deleted(a)], 3611: [replica("b")], 3612: [replica("scaled-up")]}
    off, on = diff(tmp_path, history)["runs"]
    assert (on["moves"], on["pods"]["total"], off["pods"]["total"]) == (2, 2, 1)
