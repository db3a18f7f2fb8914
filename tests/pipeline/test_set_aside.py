"""A fault in one cluster stops neither its partition nor its worker."""

import json

from streams.demo.manifests import node, pod
from streams.demo.worker import WorkerProcess
from streams.pipeline.journal.formats import FORMAT_HEADERS
from tests.faults import bug
from tests.pipeline.installation import PARTITIONS, eventually, is_paused, moorline

NEIGHBOUR = "south"  # on the same journal partition as east


def buggy_worker(installation):
    worker = WorkerProcess(installation.address, installation.prefix, "--partitions", str(PARTITIONS))
    worker.program = bug.PROGRAM
    return installation.enter_context(worker)


def test_a_hook_that_raises_stops_one_cluster_until_a_mended_release(installation):
    worker = buggy_worker(installation).wait_ready()
    for hook in bug.HOOKS:
        installation.send("pods", node("n1"), bug.cursed_node(hook), cluster=hook)
    for hook in bug.HOOKS:
        eventually(lambda hook=hook: is_paused(worker, hook, "fault"))
        installation.send("pods", pod("web"), cluster=hook)
    for neighbour, partition in (("east", 0), ("north/4", 1)):
        installation.send("pods", node("n1"), pod("web"), cluster=neighbour, partition=partition)
        installation.wait_for(neighbour, "web", "Scheduled")

    answer = moorline("why", "default/web", "--worker", worker.http, "--cluster", "after_cycle").stdout.decode()
    assert "set aside, because of a fault in Moorline: RuntimeError: a bug in after_cycle" in answer
    assert "cluster 'on_time': it is set aside" in worker.log()
    assert [installation.decisions(hook) for hook in bug.HOOKS] == [[]] * len(bug.HOOKS)

    worker.stop()
    installation.worker()
    for hook in bug.HOOKS:
        installation.wait_for(hook, "web", "Scheduled")


def test_a_fault_on_a_restore_is_journalled_and_a_full_list_brings_the_cluster_back(installation):
    first = installation.worker().wait_ready()
    state = [node("n1", "8"), bug.cursed_node("after_restore"), pod("held", "6")]
    installation.send("pods", *state, cluster="east")
    installation.wait_for("east", "held", "Scheduled")
    first.stop()

    worker = buggy_worker(installation).wait_ready()
    installation.send("pods", pod("second", "6"), cluster="east")
    eventually(lambda: "it is set aside" in worker.log() and is_paused(worker, "east", "fault"))
    listed = "\n".join(map(json.dumps, [*state, pod("second", "6")])).encode()
    assert installation.run("produce", "--sync", "--cluster", "east", "-", stdin=listed).returncode == 0

    installation.wait_for("east", "second", "Unschedulable")
    worker.stop()
    assert "SET_ASIDE" in [line["type"] for line in installation.assert_history_replays()]


def test_a_row_that_cannot_be_read_stops_only_its_cluster(installation):
    first = installation.worker().wait_ready()
    for cluster in ("east", NEIGHBOUR):
        installation.send("pods", node("n1"), pod("first"), cluster=cluster)
        installation.wait_for(cluster, "first", "Scheduled")
    first.stop()
    (row,) = (each for each in installation.read("scheduler-objects-changelog") if each.key == b"east/Node/n1")
    installation.send("scheduler-objects-changelog", b"{", key=row.key, headers=FORMAT_HEADERS, partition=row.partition)

    worker = installation.worker().wait_ready()
    installation.send("pods", pod("second"), cluster=NEIGHBOUR)

    installation.wait_for(NEIGHBOUR, "second", "Scheduled")
    eventually(lambda: "cannot be read: objects Node/n1" in worker.log())
    eventually(lambda: is_paused(worker, "east", "fault"))
