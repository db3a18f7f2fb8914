"""The lists, the token, the log and a cluster's removal, on real workers."""

import json
import urllib.request

from click.testing import CliRunner

from streams.cli import main
from streams.cli.commands import pause
from streams.demo.manifests import node, pod
from streams.kafka.topics import partition_of_cluster
from tests.pipeline.installation import PARTITIONS, eventually, moorline

WAITING = 230  # more than a page holds
CLUSTERS = {partition_of_cluster(name, PARTITIONS): name for name in ("east", "west", "north", "south")}


def ask(worker, *arguments):
    result = moorline(*arguments, "--worker", worker.http, "--output", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def get(worker, route):
    status, body = worker.get(route)
    return status, json.loads(body)


def tell(installation, command, cluster):
    """The exit status, and what follows the line that says that the event was sent."""
    result = CliRunner().invoke(main.moorline, [command, *installation.flags, "--cluster", cluster])
    return result.exit_code, result.stderr.partition("\n")[2]


def test_any_worker_answers_for_every_cluster_but_only_to_the_token(installation, tmp_path):
    token = tmp_path / "token"
    token.write_text("first-token\n")
    with_token = ("--http-token-file", token)
    workers = [installation.worker(*with_token) for _ in range(2)]
    for worker in workers:
        worker.wait_ready()
    for cluster in CLUSTERS.values():
        events = [node("n1"), pod("low", "16", nodeName="n1"), *(pod(f"big-{n:03}", "99") for n in range(WAITING))]
        installation.send_many("pods", [*events, pod("high", "16", priority=9, namespace="vip")], cluster)
    for cluster in CLUSTERS.values():
        installation.wait_for(cluster, "low", None)

    def status():
        headers = {"Authorization": f"Bearer {token.read_text().strip()}"}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(urllib.request.Request(f"http://{workers[0].http}/status", headers=headers)) as response:
            return json.load(response)

    eventually(lambda: [len(each["partitions"]) for each in status()["workers"]] == [1, 1])
    eventually(lambda: len(status()["items"]) == len(CLUSTERS))  # a cluster is left out until its first reading ends
    token.write_text("second-token\n")
    shown = ask(workers[1], "status", *with_token)
    assert {each["name"]: each["waiting"]["pods"] for each in shown["items"]} == dict.fromkeys(
        CLUSTERS.values(), WAITING + 1
    )
    for cluster in CLUSTERS.values():  # one of which the other worker has
        items = ask(workers[0], "get", "pending", "--cluster", cluster, *with_token)["items"]
        assert sorted(each["name"] for each in items) == [*(f"big-{n:03}" for n in range(WAITING)), "high"]

    flags = ["--worker", workers[0].http, "--http-token-file", str(token), "--cluster", cluster]
    assert moorline("get", "pending", *flags).stdout.decode().split()[-len(flags) :] == flags  # the hint

    for route in ("/status", "/lists/nodes", "/why?pod=low"):
        assert workers[0].get(route)[0] == 401
    assert [workers[0].get(route)[0] for route in ("/", "/metrics", "/healthz", "/readyz")] == [200] * 4
    token.with_name("old").write_text("first-token")
    refused = moorline("status", "--worker", workers[0].http, "--http-token-file", token.with_name("old"))
    assert (refused.returncode, b"refuses this token" in refused.stderr) == (2, True)
    assert "-token" not in workers[0].log() + workers[1].log()


def test_a_mistyped_pause_warns_and_can_be_undone_and_the_log_tells_the_story(installation):
    worker = installation.worker().wait_ready()
    installation.send(
        "pods", node("n1"), pod("low", "16", nodeName="n1"), pod("high", "16", priority=9), cluster="east"
    )
    installation.wait_for("east", "high", "Preempting")
    (eviction,) = eventually(lambda: get(worker, "/lists/evictions")[1]["items"])
    assert (eviction["pod"]["name"], eviction["for"]["name"]) == ("low", "high")
    assert [get(worker, f"/lists/{route}")[0] for route in ("pods", "nodes?limit=0", "nodes?at=noon")] == [
        404,
        400,
        410,
    ]
    assert get(worker, "/lists/nodes?cluster=eats") == (
        404,
        {"error": "cluster 'eats' is unknown; there is 'east'", "clusters": ["east"]},
    )

    slip = installation.run("pause", "--cluster", "eats")
    assert (slip.returncode, b"cluster 'eats' is unknown; the workers know 'east'" in slip.stderr) == (0, True)
    assert tell(installation, "pause", "east") == (0, "")
    eventually(
        lambda: 'cluster="eats"' in worker.scrape() and "cluster 'east' is paused: `moorline pause`" in worker.log()
    )
    assert installation.run("remove", "--cluster", "eats").stderr.splitlines()[1:] == [b"Cluster 'eats' is removed"]
    eventually(lambda: "cluster 'eats' is removed" in worker.log())
    assert 'cluster="eats"' not in worker.scrape()

    installation.send("pods", {"type": "RESUME"}, *[b"not JSON"] * 12, cluster="east")
    eventually(lambda: len(installation.records("dead-letters", "east")) == 12)
    eventually(lambda: worker.log().count("cluster 'east': a dead letter at offset") == 10)
    assert "cluster 'east' now follows the policy default" in worker.log()
    assert "cluster 'east' is no longer paused" in worker.log()

    worker.stop()
    worker.start().wait_ready()
    eventually(lambda: not get(worker, "/status")[1]["busy"])
    assert [each["name"] for each in ask(worker, "status")["items"]] == ["east"]
    installation.assert_history_replays()


def test_a_removed_cluster_comes_back_under_the_workers_present_policy(installation):
    first = installation.worker().wait_ready()
    installation.send("resources", {"type": "PAUSE"}, cluster="east")
    eventually(lambda: "cluster 'east' now follows" in first.log())
    installation.send("resources", {"type": "REMOVE"}, cluster="east")
    eventually(lambda: "cluster 'east' is removed" in first.log())
    first.stop()

    second = installation.worker("--shadow").wait_ready()
    eventually(lambda: "cluster 'east' now follows the policy default, in shadow" in second.log())
    assert get(second, "/status")[1]["items"] == []
    installation.send("pods", {"kind": "List", "items": [node("n1"), pod("web")]}, cluster="east")
    eventually(lambda: [each["waiting"]["pods"] for each in get(second, "/status")[1]["items"]] == [1])
    assert installation.decisions("east", "web") == []


def test_the_warning_follows_removals_and_remove_says_its_outcome(installation, monkeypatch):
    worker = installation.worker().wait_ready()
    installation.send("pods", {"type": "HEARTBEAT", "validSeconds": 600}, cluster="east")
    eventually(lambda: "cluster 'east' now follows" in worker.log())
    status, said = tell(installation, "remove", "east")
    assert (status, "refused: the cluster is not removed while its heartbeats are valid" in said) == (1, True)

    assert "'eats' is unknown; the workers know 'east'." in tell(installation, "resume", "eats")[1]
    eventually(lambda: "cluster 'eats' now follows" in worker.log())
    assert tell(installation, "resume", "eats") == (0, "")
    assert tell(installation, "remove", "eats") == (0, "Cluster 'eats' is removed\n")
    assert "'west' is unknown; the workers know 'east'." in tell(installation, "remove", "west")[1]
    assert "'eats' is unknown; the workers know 'east'." in tell(installation, "pause", "eats")[1]

    worker.stop()
    monkeypatch.setattr(pause, "_OUTCOME_SECONDS", 0.1)
    status, said = tell(installation, "remove", "east")
    assert (status, "could not tell whether it is removed: no worker has answered" in said) == (0, True)
