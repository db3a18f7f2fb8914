import json
import os
import pty
import subprocess
import sys

import pytest
from click.testing import CliRunner

from streams.cli.main import moorline
from tests.policy.configs import with_args
from tests.replay.histories import added, at, node, pod, write
from tests.schema_check import validate_record


def replay(*arguments, stdin=None):
    return CliRunner().invoke(moorline, ["replay", *arguments], input=stdin, catch_exceptions=False)


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_wrong_aggregated_arguments_stop_the_program_with_every_fault_and_its_field_path(tmp_path):
    aggregated = {
        "usageThresholds": {"cpu": 120, "memory": -5},
        "usageAggregationType": "max",
        "usageAggregatedDuration": "-1s",
        "scoreAggregationType": "p75",
        "scoreAggregatedDuration": 300,
    }
    config = write(tmp_path / "config.json", with_args("LoadAwareScheduling", {"aggregated": aggregated}))
    result = replay("--config", config, write(tmp_path / "events.jsonl", node(), pod("a")))
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.splitlines() == [
        f"profiles[0].pluginConfig[0].args.aggregated.{fault}"
        for fault in (
            "usageThresholds.cpu: must be from 0 to 100, got 120",
            "usageThresholds.memory: must be from 0 to 100, got -5",
            'usageAggregationType: must be one of avg, p50, p90, p95, p99, got "max"',
            'usageAggregatedDuration: must not be negative, got "-1s"',
            'scoreAggregationType: must be one of avg, p50, p90, p95, p99, got "p75"',
            "scoreAggregatedDuration: must be a duration such as 90s, 5m or 1h30m, got 300",
        )
    ]


def test_piped_output_is_json_lines_and_the_summary_goes_to_standard_error(tmp_path):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}}
    result = replay("--now", at(5), write(tmp_path / "f", node(), secret, pod("a", "3"), pod("b", "3")))
    assert result.exit_code == 0
    assert [(record["time"], record["node"]) for record in records(result)] == [(at(5), "n1"), (at(5), None)]
    assert "skipped 1 Secret" in result.stderr
    assert "1 placement, 1 pod not placed (NodeResourcesFit 1)" in result.stderr


def test_a_dead_letter_gives_status_1_and_the_rest_go_on():
    result = replay("-", stdin="\n".join(map(json.dumps, [node(), pod("bad", cpu="much"), pod("good")])))
    assert result.exit_code == 1
    dead_letter, decision = records(result)
    assert (dead_letter["source"]["line"], decision["status"]) == (2, "Scheduled")


def test_an_unreadable_file_gives_status_2_and_one_line(tmp_path):
    (tmp_path / "broken.yaml").write_text("kind: Pod\nspec: [")
    result = replay(str(tmp_path / "broken.yaml"))
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 2
    assert "broken.yaml" in line


def test_a_terminal_gets_a_table(tmp_path):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "streams", "replay", write(tmp_path / "f", node(), added(pod("a"), 1))]
    subprocess.run(command, stdout=terminal, stderr=terminal, check=True, timeout=60)
    os.close(terminal)
    shown = b""
    while b"Replayed" not in shown:
        shown += os.read(screen, 65536)
    os.close(screen)
    assert b"OUTCOME" in shown
    assert b"default/a" in shown


def test_piped_replay_imports_neither_kafka_clients_nor_rich(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "streams", "replay", write(tmp_path / "f", node(), pod("a"))]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "numpy" in packages
    assert packages.isdisjoint({"faust", "aiokafka", "aiohttp", "prometheus_client", "rich"})


def test_an_eviction_is_in_the_table_and_the_summary_and_fits_its_schema(tmp_path):
    victim, urgent = pod("victim", "3"), pod("urgent", "3")
    victim["spec"]["nodeName"], urgent["spec"]["priority"] = "n1", 10
    history = write(tmp_path / "f", node(), victim, urgent)
    result = replay("--output", "table", history)
    table = " ".join(result.stdout.split())
    assert "Eviction default/victim n1 for default/urgent (PreemptionByScheduler)" in table
    assert "Preempting default/urgent n1" in table
    assert result.stderr.endswith(", 1 eviction\n")
    for record in records(replay(history)):
        validate_record(record)


def test_a_run_that_takes_no_pod_names_their_scheduler(tmp_path):
    other = pod("a")
    other["spec"]["schedulerName"] = "volcano"
    result = replay("--config", "gpu", write(tmp_path / "f", node(), other))
    assert "warning: 1 pod left alone: no profile of the policy has the schedulerName volcano" in result.stderr


@pytest.mark.parametrize(("resource", "warns"), [("cpu", False), ("cpus", True)])
def test_fair_share_in_a_resource_that_no_node_has_is_warned_of(tmp_path, resource, warns):
    config = write(tmp_path / "config", with_args("ElasticQuota", {"fairShare": {"resource": resource}}))
    result = replay("--config", config, write(tmp_path / "f", node(), pod("a")))
    assert ("fairShare has no effect: no node has its resource" in result.stderr) == warns


def test_the_table_leaves_out_what_nobody_asks_of_a_queue(tmp_path):
    queue = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": "team"}}
    result = replay(write(tmp_path / "f", node(), queue | {"spec": {"deserved": {"cpu": "1"}}}))
    assert [line.split() for line in result.stderr.splitlines()[-2:]] == [
        ["QUOTA", "RESOURCE", "MIN", "RUNTIME", "USED"],
        ["team", "cpu", "1", "0", "0"],
    ]
