"""`moorline status` and `moorline get` over files, and wrong calls."""

import json

import pytest

from streams.demo.manifests import QUOTA_NAME, controlled_by, node, pod, pod_group, quota
from streams.demo.processes import free_ports
from tests.cli.test_main import run
from tests.scenario import timestamp


@pytest.fixture
def history(tmp_path):
    quotas = [quota(name, {"cpu": "8"}, {"cpu": "16"}) for name in ("vision", "speech")]
    early = [node("n1"), *quotas, pod("train", "12", labels={QUOTA_NAME: "vision"}), pod_group("job", 2)]
    early += [pod(f"web-{n}", "20", namespace="shop", metadata=controlled_by("web\x1b[2J")) for n in range(3)]
    events = [{"type": "ADDED", "object": each, "time": timestamp(0)} for each in early]
    events += [{"type": "ADDED", "object": pod("late", "30"), "time": timestamp(60)}]
    events += [{"type": "PAUSE", "time": timestamp(90)}]
    (tmp_path / "history.jsonl").write_text("\n".join(map(json.dumps, events)))
    return str(tmp_path / "history.jsonl")


def lines_of(capsys, *arguments):
    status, out, err = run(capsys, *arguments)
    assert (status, err) in ((0, ""), (None, ""))
    return [" ".join(line.split()) for line in out.splitlines()]


def test_pending_leads_from_the_longest_wait_to_its_why(capsys, history):
    assert lines_of(capsys, "get", "pending", history, "--limit", "1") == [
        "WORKLOAD KIND PODS WAITED CAUSE",
        "shop/web\\x1b[2J ReplicaSet 3 1m30s 0/1 nodes are available: 1 Insufficient cpu.",
        "and 1 more; --limit 0 shows all",
        "",
        "For more on the first: moorline why shop/web-0",
    ]


def test_quotas_say_who_borrows_from_whom(capsys, history):
    assert lines_of(capsys, "get", "quotas", history)[1:3] == [
        "speech cpu 8 16 0 0 lends 4",
        "vision cpu 8 16 12 12 borrows 4 from speech",
    ]


def test_json_is_narrowed_by_namespace(capsys, history):
    answer = json.loads("".join(lines_of(capsys, "get", "pending", history, "-n", "default", "-o", "json")))
    assert (answer["total"], answer["items"][0]["pod"]) == (1, "default/late")
    assert lines_of(capsys, "get", "gangs", history, "-n", "shop") == ["There is no gang in namespace shop."]


def test_the_status_is_one_screen(capsys, history):
    lines = lines_of(capsys, "status", history)
    assert lines[:2] == [
        "Cluster default: PAUSED (switch)",
        "Paused `moorline pause` was sent; `moorline resume` ends it",
    ]
    assert {"default/train on n1, for 1m30s", "Waiting 4 pods", "4 Unschedulable (NodeResourcesFit)"} <= set(lines)
    assert lines[-1].startswith("default/late Pod 1 30s")


def test_many_clusters_get_a_line_each(capsys, tmp_path):
    (tmp_path / "many").write_text("\n".join(json.dumps({"type": "PAUSE", "cluster": name}) for name in "abcd"))
    assert lines_of(capsys, "status", str(tmp_path / "many"))[4] == "d 0 0 0 - default PAUSED (switch)"
    assert run(capsys, "get", "nodes", str(tmp_path / "many"))[2] == "moorline: name a cluster: 'a', 'b', 'c', 'd'\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["get", "pods", "FILE"], "'pods' is not one of 'pending'"),
        (["get", "nodes", "FILE", "--cluster", "defualt"], "cluster 'defualt' is unknown; there is 'default'"),
        (["status", "FILE", "--worker", "CLOSED"], "not both"),
        (["status", "--worker", "CLOSED"], "no worker answers at 127.0.0.1"),
        (["status", "--worker", "CLOSED", "--config", "gpu"], "--config goes with FILEs"),
        (["status", "--worker", "CLOSED", "--http-token-file", "absent"], "cannot be read"),
        (["status", "--worker", "CLOSED", "--http-token-file", "FILE"], "must hold one token"),
        (["remove", "--broker", "CLOSED"], "Missing option '--cluster'"),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2(capsys, history, arguments, cause):
    stand_ins = {"FILE": history, "CLOSED": f"127.0.0.1:{free_ports(1)[0]}"}
    status, out, err = run(capsys, *(stand_ins.get(each, each) for each in arguments))
    (line,) = err.splitlines()
    assert (status, out, cause in line) == (2, "", True), line
