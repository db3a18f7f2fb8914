"""Each benchmark checks its own outcome, so a small run shows that it still measures what it says."""

import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from benchmarks.cliffs.scenarios import SCENARIOS
from benchmarks.engine_alone import Outcome, require_count
from benchmarks.network import ANYWHERE, Network
from tests.scenario import Scenario, of_kind, statuses


def run(module, *arguments):
    """In a process of its own, since it tunes the garbage collector."""
    command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=200)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_a_wrong_outcome_voids_the_run():
    waiting = Outcome([{"pod": {"namespace": "a", "name": "b"}, "status": "Unschedulable", "node": None}], 1)
    with pytest.raises(click.ClickException, match="void: 0 pods were placed, not 1"):
        require_count(len(waiting.pods("Scheduled")), 1, "pods were placed")


def test_quotas_and_gangs():
    output = run("quotas_and_gangs", "quotas", "gang", "--nodes", "50", "--pods", "100")
    assert output.count("ms without quotas") == 4
    assert "refused and undone: first" in output


def test_fair_share(tmp_path):
    sizes = ("--hours", "8", "--nodes", "20", "--queues", "10", "--pods", "40")
    output = run("fair_share", *sizes, "--chart", str(tmp_path / "chart.svg"))
    assert re.findall(r"has ([\d.]+)% of the GPU-hours; 0.0% are idle", output) == ["75.0", "50.0", "50.0", "0.0"]
    assert output.count("a period's end: first") == 2
    assert (tmp_path / "chart.svg").read_text().count("<polyline") == 4


def test_backfill_shortens_the_small_jobs_waits():
    output = run("backfill", "--days", "1", "--seeds", "1")
    _, without, with_backfill = map(float, re.findall(r"small ones ([\d.]+) h", output))
    assert with_backfill < without


def test_tiers_are_counted_from_the_networks_own_layout():
    network = Network(5000, 320)
    assert [network.lowest_tier_for(size) for size in (16, 17, 250, 251, 2501)] == [1, 2, 2, 3, ANYWHERE]
    spans = [network.tier_spanned(["node-00000", f"node-{other:05}"]) for other in (15, 16, 250, 2500)]
    assert spans == [1, 2, 3, ANYWHERE]


def test_more_jobs_stay_close_with_the_topology_plugin_than_without():
    output = run("topology", "--nodes", "1000", "--jobs", "40")
    on, off = map(float, re.findall(r"([\d.]+)% never leave", output))
    assert on > off


def test_preemption():
    output = run("preemption", "--nodes", "100")
    assert (output.count("one a batch: first"), output.count("victims chosen: first")) == (3, 8)


def test_volumes():
    assert run("volumes", "--nodes", "50", "--volumes", "600").count("seen bound: first") == 4


def test_cliffs_beside_another_checkout():
    output = run("cliffs", "indexed_job", "--size", "200", "--against", ".")
    assert output.count("5 Decisions") == 2


@pytest.mark.parametrize("name", SCENARIOS)
def test_each_cliff_is_valid_input(name):
    scenario = Scenario(explain=False)
    records = [record for second, batch in enumerate(SCENARIOS[name](20)) for record in scenario.at(second, *batch)]
    assert of_kind("DeadLetter", records) == []
    assert {*statuses(records).values()} - {"Scheduled", "Preempting"} <= {"Unschedulable"}
    assert statuses(records)
