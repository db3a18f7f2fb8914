"""The engine's quick ways to a node choose as the full scores do, in a cluster too large for the naive twins."""

import random

import pytest

from streams.demo.manifests import ZONE, deleted, node, node_metric, pod
from streams.plugins.topology_spread import plugin as spread
from tests.scenario import START_US, Scenario, of_kind


def decide(seed):
    """Explained Decisions for ReplicaSets' pods, bare replicas and pods of a size of their own."""
    draw, scenario, decisions, placed = random.Random(seed), Scenario(), [], []
    for number in range(120):
        zone = draw.choice([{}, *({ZONE: name} for name in ("", "a", "b", "c", "d"))])
        events = [node(f"n{number}", str(draw.randint(2, 9)), f"{draw.randint(4, 20)}Gi", labels=zone)]
        events += [node_metric(f"n{number}", START_US, f"{draw.randint(0, 2500)}m", "1Gi")] * draw.randint(0, 1)
        scenario.at(0, *events)
    for number in range(250):
        app = draw.randrange(5)
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"app-{app}", "controller": True}
        cpu = f"{draw.randint(0, 3000) if app == 4 else 400 * app}m"
        placed.append(pod(f"p{number}", cpu, metadata={"ownerReferences": [owner]} if app < 3 else None))
        gone = [deleted(placed.pop(0))] if number % 7 == 6 else []
        decisions += of_kind("Decision", scenario.at(1 + number / 10, placed[-1], *gone))
    return decisions


@pytest.mark.parametrize("seed", range(3))
def test_the_chosen_node_has_the_best_of_the_full_scores(seed, monkeypatch):
    decisions = decide(seed)
    placements = [each for each in decisions if each["status"] == "Scheduled"]
    assert len(placements) > 200
    for decision in placements:
        totals = {name: each["total"] for name, each in decision["nodes"].items() if "total" in each}
        assert decision["node"] == min(totals, key=lambda name: (-totals[name], name))

    monkeypatch.setattr(spread, "EvenOverHostsAndZones", spread.EvenSpread)
    assert decide(seed) == decisions
