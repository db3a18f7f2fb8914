import json

import pytest
from click.testing import CliRunner

from streams.cli.main import moorline
from streams.demo.processes import free_ports
from tests.replay.histories import added, tick, write
from tests.scenario import deleted, elastic_quota, members, node, pod, pod_group


def why(*arguments):
    return CliRunner().invoke(moorline, ["why", *arguments], catch_exceptions=False)


@pytest.fixture
def history(tmp_path):
    nodes = [node("n1", cpu="4"), node("n2", cpu="8"), node("n3", unschedulable=True)]
    gang = [elastic_quota("default", max={"cpu": "40"}), pod_group("job", 3), *members("job", 2)]
    return write(
        tmp_path / "history.jsonl",
        *(added(each, 0) for each in (*nodes, *gang, pod("web"), pod("brief"), pod("theirs", nodeName="n1"))),
        added(pod("large", cpu="6200m"), 1),
        added(node("later", cpu="6"), 2),
        deleted(pod("brief")) | {"time": "2026-01-01T00:00:03Z"},
        added(pod("large", cpu="9"), 4),
        added(pod("abroad\x1b[2J"), 0, cluster="eu"),
        added(pod("only-there"), 0, cluster="eu"),
        tick(50),
    )


def test_a_waiting_pod(tmp_path):
    nodes = [node("n1", cpu="4"), node("n2", cpu="8"), node("n3", unschedulable=True)]
    file = write(tmp_path / "events", *(added(each, 0) for each in (*nodes, pod("large", cpu="8200m"))), tick(50))

    lines = [" ".join(line.split()) for line in why("default/large", file).stdout.splitlines()]

    assert lines[0] == "default/large is waiting: UnschedulableAndUnresolvable."
    assert {"Since 2026-01-01 00:00:00 UTC (50s)", "Queue place 1 of 1, with priority 0"} < set(lines)
    assert lines[-4:] == [
        "Nearest misses:",
        "n2 lacks 200m cpu, and is too small even when empty",
        "n1 lacks 4200m cpu, and is too small even when empty",
        "n3 was unschedulable",
    ]


def test_a_gang_member_hears_of_its_gang_and_quota(history):
    text = why("job-0", history).stdout
    assert "default/job needs 3 members; 2 pending" in text and "cpu (max 40)" in text and "Held back by" in text


def test_a_placed_pod_gets_the_scores_of_the_cycle_that_placed_it(history):
    placement = json.loads(why("web", history, "--output", "json").stdout)["placement"]
    replayed = CliRunner().invoke(moorline, ["replay", "--explain", history]).stdout.splitlines()
    (decision,) = [each for each in map(json.loads, replayed) if each.get("pod", {}).get("name") == "web"]

    assert (placement["nodeCount"], placement["feasibleNodes"]) == (3, 2)
    assert placement["best"][0]["node"] == decision["node"]
    assert {each.pop("node"): each for each in placement["best"]} == {n: decision["nodes"][n] for n in ("n1", "n2")}
    assert f"{decision['node']} (chosen)" in why("web", history).stdout


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        (["theirs"], 0, "another scheduler placed it"),
        (["brief"], 0, "has been deleted.\n\nMoorline chose"),
        (["only-there"], 0, "default/only-there in cluster eu is waiting"),
        (["only-there", "--cluster", "default"], 1, "default/only-there --cluster eu"),
        (["ml/web"], 1, "Did you mean:\n  default/web"),
        (["lrage"], 1, "Did you mean:\n  default/large"),
        (["abroad"], 1, "abroad\\x1b[2J"),
        (["web", "--cluster", "us"], 1, "These clusters are known: default, eu."),
    ],
)
def test_other_answers(history, arguments, status, text):
    result = why(*arguments, history)
    assert result.exit_code == status and text in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a/b"], "either --worker"),
        (["a/b/c", "-"], "must be NAMESPACE/POD"),
        (["a/b", "--worker", "nowhere"], "not HOST:PORT"),
        (["a/b", "--worker", "127.0.0.1:1", "--config", "x"], "--config goes with FILEs"),
    ],
)
def test_a_wrong_call(arguments, message):
    result = why(*arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_no_worker_at_the_address():
    result = why("a/b", "--worker", f"127.0.0.1:{free_ports(1)[0]}")
    assert result.exit_code == 2 and "no worker answers" in result.stderr
