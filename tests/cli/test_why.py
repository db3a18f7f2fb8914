import json

import pytest
from click.testing import CliRunner

from streams.cli.main import moorline
from streams.demo.processes import free_ports
from tests.rebalancing import replica, two_nodes
from tests.replay.histories import added, tick, write
from tests.scenario import (
    QUOTA_PREFIX,
    deleted,
    elastic_quota,
    members,
    node,
    pod,
    pod_group,
    policy,
    report,
    timestamp,
)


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


def test_the_weights_that_are_shown_give_the_totals(history):
    placement = json.loads(why("web", history, "--output", "json").stdout)["placement"]

    weighted = [
        sum(placement["weights"][plugin] * score for plugin, score in each["scores"].items())
        for each in placement["best"]
    ]
    assert weighted == [each["total"] for each in placement["best"]]
    assert "The total counts TaintToleration 3 times and the others once." in why("web", history).stdout


def test_a_policy_that_scores_nothing_has_no_weights_to_name(history, tmp_path):
    config = tmp_path / "no-scores.json"
    config.write_text(json.dumps(policy({"plugins": {"score": {"disabled": [{"name": "*"}]}}})["config"]))

    assert "The total counts each once." in why("web", history, "--config", str(config)).stdout


def test_an_export_under_another_config_is_said_not_to_be_what_happened(history, tmp_path):
    begun = [{"type": "AWAIT_POLICY", "time": timestamp(0)}, {"type": "POLICY", "config": None, "time": timestamp(0)}]
    export = write(
        tmp_path / "export.jsonl", *begun, added(node("n1"), 0), added(pod("web"), 0), tick(0) | {"last": True}
    )

    assert "a replay under gpu, with the recorded bindings" in why("web", export, "--config", "gpu").stderr
    assert why("web", export).stderr == why("web", history, "--config", "gpu").stderr == ""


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
        (["--gang", "jobs"], 1, "has no gang default/jobs. It may have been deleted"),
        (["--quota", "defualt"], 1, "Did you mean:\n  default\n"),
        (["web", "--cluster", "us"], 1, "These clusters are known: default, eu."),
    ],
)
def test_other_answers(history, arguments, status, text):
    result = why(*arguments, history)
    assert result.exit_code == status and text in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a/b", "-", "--worker", "127.0.0.1:1"], "either --worker"),
        ([], "Give one of NAMESPACE/POD, --gang and --quota"),
        (["--gang", "a/b", "--quota", "c", "-"], "Give one of"),
        (["--gang", "a/", "-"], "must be NAMESPACE/NAME"),
        (["--quota", "a", "no/such-file"], "does not exist"),
        (["a/b/c", "-"], "must be NAMESPACE/POD"),
        (["a/b", "--worker", "nowhere"], "not HOST:PORT"),
        (["a/b", "--worker", "127.0.0.1:1", "--config", "x"], "--config goes with FILEs"),
    ],
)
def test_a_wrong_call(arguments, message):
    result = why(*arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_a_name_that_two_clusters_have_asks_for_the_cluster(tmp_path):
    twins = [added(pod("twin"), 0, cluster=name) for name in ("east", "lab")]
    result = why("twin", write(tmp_path / "twins.jsonl", *twins))

    assert result.exit_code == 1 and "but in east and in lab: ask with --cluster." in result.stdout


def test_no_worker_at_the_address():
    result = why("a/b", "--worker", f"127.0.0.1:{free_ports(1)[0]}")
    assert result.exit_code == 2 and "no worker answers" in result.stderr


def told(tmp_path, batches, *arguments):
    """The answer on one line. `batches` has the events by their second."""
    events = [
        event | {"time": timestamp(seconds)} if "type" in event else added(event, seconds)
        for seconds, batch in batches.items()
        for event in batch
    ]
    result = why(*arguments, write(tmp_path / "events", *events))
    assert result.exit_code == 0
    return " ".join(result.stdout.split())


def test_a_gang_is_told_with_its_first_member(history):
    text = " ".join(why("--gang", "job", history).stdout.split())
    assert text.startswith("Gang default/job has 2 waiting pods. Gang default/job needs 3 members; 2 pending")
    assert "2 pods WaitingForGang Coscheduling first default/job-0" in text and "default/job-0 is waiting" in text


def test_a_quota_is_told_who_borrows_beside_it_and_a_parent_has_its_childrens_pods(tmp_path):
    most = {"cpu": "10", "memory": "8Gi"}
    quotas = [elastic_quota(name, min={"cpu": "5"}, max=most, parent="org") for name in "ab"]
    pinned = {QUOTA_PREFIX + "name": "b", "volcano.sh/preemptable": "false"}
    pods = [pod("big", cpu="9", nodeName="n1", labels=pinned), pod("p", cpu="2", labels={QUOTA_PREFIX + "name": "a"})]
    batches = {0: [node("n1"), elastic_quota("org", min={"cpu": "10"}, max=most, is_parent=True), *quotas, *pods]}

    text = told(tmp_path, batches, "--quota", "a")

    assert text.startswith("Quota a has 1 waiting pod.") and "0 of 1000Mi memory (max 8Gi)" in text
    assert "beside it, b borrows 4 cpu" in text and "default/big: it is marked" in text
    assert told(tmp_path, batches, "--quota", "b").startswith("Quota b has no waiting pod.")
    assert told(tmp_path, batches, "--quota", "org").startswith("Quota org has 1 waiting pod.")


def test_a_pod_that_waited_and_was_deleted_is_found(tmp_path):
    text = told(tmp_path, {0: [node("n1"), pod("large", cpu="20")], 5: [deleted(pod("large"))]}, "large")
    assert text.startswith("default/large was deleted while it waited.") and "1 Insufficient cpu" in text


@pytest.mark.parametrize(
    ("end", "start"),
    [
        (deleted(pod("low")), "default/low has been deleted. Eviction PreemptionByScheduler, from n1"),
        (pod("low", nodeName="n1", status={"phase": "Failed"}), "default/low has finished. Eviction Preemption"),
        (pod("low", cpu="10", uid="second"), "an earlier pod of this name had an Eviction, PreemptionByScheduler"),
    ],
)
def test_a_victim_that_is_gone_is_told_who_took_its_place(tmp_path, end, start):
    batches = {0: [node("n1"), pod("low", cpu="10", nodeName="n1"), pod("high", priority=9)], 5: [end]}
    text = told(tmp_path, batches, "low")
    assert start in text and "room for default/high: its priority, 9, is above" in text
    assert told(tmp_path, batches, "high").endswith("n1 was held for it when it preempted, so scores played no part.")


def test_a_moved_pod_and_its_replacement_are_told_of_the_move_and_not_of_scores(tmp_path):
    batches = {0: two_nodes(), 1: [deleted(replica("a")), node("empty"), report("empty", 1), replica("b")]}
    assert "has been deleted. Eviction Rebalance, from hot" in told(tmp_path, batches, "a")
    assert told(tmp_path, batches, "b").endswith(
        "It replaces default/a, which was moved off hot. "
        "cool was held for it as the target of that move, so scores played no part."
    )


def test_a_node_that_had_just_failed_a_pod_is_said_to_have_gone_last(tmp_path):
    failed = pod("first", nodeName="n1", status={"phase": "Failed", "reason": "OutOfcpu"})
    batches = {0: [node("n1"), node("n2", cpu="2"), pod("first", nodeName="n1")], 1: [failed, pod("web")]}
    assert told(tmp_path, batches, "web").endswith("n1 went last, because it had just failed a pod.")


@pytest.mark.parametrize("arguments", [["bound"], ["nobody"], ["--quota", "koordinator-default-quota"]])
def test_every_answer_says_that_the_feed_is_stale(tmp_path, arguments):
    heartbeat = {"type": "HEARTBEAT", "validSeconds": 30, "time": timestamp(0)}
    file = write(tmp_path / "events", added(pod("bound", nodeName="n1"), 0), heartbeat, tick(50))
    assert f"heartbeat is overdue: the last was sent at {timestamp(0)}" in why(*arguments, file).stdout


def test_a_gangs_name_in_place_of_a_pods_gets_the_flag_to_use(history):
    result = why("default/job", history, "--cluster", "default")
    assert (result.exit_code, "ask with --gang default/job" in result.stdout) == (1, True)


def test_an_eviction_that_was_refused_is_not_given_as_a_pods_end(tmp_path):
    refusal = {"apiVersion": "moorline.dev/v1", "kind": "EvictionResult", "pod": {"name": "low"}, "evicted": False}
    batches = {0: [node("n1"), pod("low", cpu="10", nodeName="n1"), pod("high", priority=9)], 1: [refusal]}
    text = told(tmp_path, batches | {5: [deleted(pod("low"))]}, "low")
    assert text.startswith("default/low has been deleted.") and "Eviction" not in text
