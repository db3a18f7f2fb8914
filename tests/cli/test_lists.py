"""`moorline status` and `moorline get` over files, and wrong calls."""

import json
import shlex
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from streams.cli.output.lists.tables import table_of
from streams.demo.manifests import QUOTA_NAME, controlled_by, node, pod, pod_group, quota
from streams.demo.processes import free_ports
from streams.model.events import PolicyChange
from streams.policy import load_config
from streams.replay.lists.files import Replayed
from streams.replay.run import Replay
from streams.telemetry.reading import policy_checksum
from tests.cli.test_main import run
from tests.scenario import report, timestamp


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
        f"For more on the first: moorline why shop/web-0 {history}",
    ]


def test_the_hint_can_be_pasted(capsys, history):
    hint = lines_of(capsys, "get", "pending", history, "--config", "gpu")[-1].partition(": moorline ")[2]
    assert hint.endswith("--config gpu")
    assert "shop/web-0" in lines_of(capsys, *shlex.split(hint))[0]


def test_the_status_names_the_configuration_that_is_given(capsys, history):
    checksum = policy_checksum(PolicyChange(load_config("gpu").json))
    assert any(
        line.startswith(f"Policy {checksum}, ") for line in lines_of(capsys, "status", history, "--config", "gpu")
    )


@pytest.mark.parametrize("address", ["127.0.0.1:{}", "http://127.0.0.1:{}", "http://127.0.0.1:{}/"])
def test_a_status_is_shown_though_its_list_of_workloads_is_refused(capsys, history, address):
    status = Replayed(Replay(print, None), [history]).status(None)

    class Busy(BaseHTTPRequestHandler):
        def do_GET(self):
            code, answer = (200, status) if self.path.startswith("/status") else (503, {"error": "it is busy"})
            self.send_response_only(code)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    with HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        code, out, err = run(capsys, "status", "--worker", address.format(server.server_port))
        server.shutdown()
    assert (code or 0, out.splitlines()[0], err) == (0, "Cluster default: PAUSED (switch)", "moorline: it is busy\n")


def test_a_min_of_which_nothing_can_be_kept_is_pointed_out(capsys, tmp_path):
    events = [node("n1"), quota("vision", {"example.com/gpu": "8"}, {"example.com/gpu": "8"})]
    (tmp_path / "dump").write_text(json.dumps(events))
    assert lines_of(capsys, "get", "quotas", str(tmp_path / "dump"))[1].endswith("only 0 of its min can be kept")


def test_a_pod_that_is_moved_makes_room_for_nobody():
    moved = {"namespace": "shop", "name": "web"}
    eviction = {"pod": moved, "for": moved, "time": timestamp(0), "node": "n1", "to": "n2", "reason": "Rebalance"}
    assert table_of("evictions", [eviction], timestamp(5))[1].split() == [
        "shop/web",
        "5s",
        "n1",
        "n2",
        "Rebalance",
        "-",
    ]


@pytest.mark.parametrize(
    ("is_dry", "above"),
    [
        (False, ["EVICTED AGE NODE TO REASON FOR"]),
        (True, ["No eviction is known.", "", "A dry run planned these:", "WOULD BE EVICTED AGE NODE TO REASON FOR"]),
    ],
)
def test_a_move_is_listed_with_its_target_even_if_it_is_only_planned(capsys, tmp_path, is_dry, above):
    args = {"highThresholds": {"cpu": 65}, "lowThresholds": {"cpu": 60}, "dryRun": is_dry}
    profile = {
        "plugins": {"multiPoint": {"enabled": [{"name": "LowNodeLoad"}]}},
        "pluginConfig": [{"name": "LowNodeLoad", "args": args}],
    }
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    (tmp_path / "config").write_text(json.dumps(config | {"profiles": [profile]}))
    running = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    pods = [pod(f"web-{n}", "4", nodeName="n1", metadata=controlled_by("web")) | {"status": running} for n in range(2)]
    timed = [(0, each) for each in (node("n1"), node("n2"), *pods)]
    timed += [(at, report(name, at, cpu=cpu)) for at in range(0, 2400, 60) for name, cpu in (("n1", "13"), ("n2", "1"))]
    events = [{"type": "MODIFIED", "object": each, "time": timestamp(at)} for at, each in timed]
    (tmp_path / "hot").write_text("\n".join(map(json.dumps, events)))
    lines = lines_of(capsys, "get", "evictions", str(tmp_path / "hot"), "--config", str(tmp_path / "config"))
    assert lines[: len(above)] == above
    assert lines[len(above)].endswith("n1 n2 Rebalance -")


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
        (["status", "--worker", "https://127.0.0.1:1/status"], "is not HOST:PORT or http://HOST:PORT"),
        (["remove", "--broker", "CLOSED"], "Missing option '--cluster'"),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2(capsys, history, arguments, cause):
    stand_ins = {"FILE": history, "CLOSED": f"127.0.0.1:{free_ports(1)[0]}"}
    status, out, err = run(capsys, *(stand_ins.get(each, each) for each in arguments))
    (line,) = err.splitlines()
    assert (status, out, cause in line) == (2, "", True), line
