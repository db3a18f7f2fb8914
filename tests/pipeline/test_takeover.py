"""Workers are killed, paused, added and reconfigured on real Kafka."""

import json
import os
import signal
import time

from streams.demo.manifests import bound_to, node, pod
from streams.kafka.topics import partition_of_cluster
from tests.pipeline.installation import PARTITIONS, eventually, follows

CLUSTERS = ("east", "north/4")
EASTS_PARTITION = partition_of_cluster("east", PARTITIONS)
OTHER_POLICY = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "profiles": [{"schedulerName": "default-scheduler", "plugins": {"filter": {"disabled": [{"name": "NodePorts"}]}}}],
}


def load_times(installation, name):
    """Every time that the load cache has ever held for a pod of cluster `east`."""
    rows = installation.read("scheduler-load-cache-changelog")
    return {row.value and json.loads(row.value)["loadTimeUs"] for row in rows if row.key == b"east/default/" + name}


def assert_still_held(installation, probe):
    """The node has room for the probe only if a hold was lost."""
    installation.send("pods", pod(probe, cpu="5"), cluster="east")
    assert eventually(lambda: installation.decisions("east", probe))[0]["status"] == "Unschedulable"


def test_a_pods_load_cache_timestamp_never_moves(installation):
    first = installation.worker().wait_ready()
    installation.send("pods", node("n1", cpu="12"), pod("a", cpu="4"), pod("b", cpu="4"), cluster="east")
    for name in "ab":
        installation.wait_for("east", name, "Scheduled")
        eventually(lambda name=name: load_times(installation, name.encode()))
    placed_at = {name: load_times(installation, name) for name in (b"a", b"b")}
    assert [len(times) for times in placed_at.values()] == [1, 1]

    def update_both(stage):
        labels = {"stage": stage}
        updates = bound_to("n1", pod("a", cpu="4", labels=labels)), pod("b", cpu="4", labels=labels)
        installation.send("pods", *updates, cluster="east")
        assert_still_held(installation, f"probe-{stage}")
        assert {name: load_times(installation, name) for name in placed_at} == placed_at

    installation.send("pods", pod("a", cpu="4", labels={"stage": "updated"}), cluster="east")
    update_both("bound")

    first.kill()
    first.start()
    update_both("restarted")

    # The new worker may get the partition as it joins, so the one to stop is whichever has it then.
    workers = [first, installation.worker().wait_ready()]
    (survivor,) = eventually(lambda: [worker for worker in workers if follows(worker, EASTS_PARTITION)])
    workers.remove(survivor)
    workers[0].stop()
    # With no input at all, the survivor opens the partition.
    eventually(lambda: 'cluster="east"' in survivor.scrape())
    update_both("taken-over")

    decided = [each["pod"]["name"] for each in installation.decisions("east")]
    assert decided == ["a", "b", "probe-bound", "probe-restarted", "probe-taken-over"]
    installation.assert_history_replays()


def test_workers_with_different_policies_do_not_fight_and_a_zombie_repeats_nothing(installation, tmp_path):
    assert {partition_of_cluster(cluster, PARTITIONS) for cluster in CLUSTERS} == {0, 1}
    config = tmp_path / "config.json"
    config.write_text(json.dumps(OTHER_POLICY))
    zombie, other = installation.worker(), installation.worker("--config", config)
    zombie.wait_ready()

    def place(name):
        for cluster in CLUSTERS:
            installation.send("pods", node("n1"), pod(name), cluster=cluster)
        for cluster in CLUSTERS:
            installation.wait_for(cluster, name, "Scheduled")

    def wait_until_each_has_one_cluster():
        """And has given it its own policy, which may be a round after it has opened the partition."""

        def owned(worker):
            return [cluster for cluster in CLUSTERS if f'cluster="{cluster}"' in worker.scrape()]

        def with_other_policy():
            last = {each.key: each.value for each in installation.read("journal") if b'"POLICY"' in each.value}
            return [cluster for cluster in CLUSTERS if b"NodePorts" in last[cluster.encode()]]

        def is_settled():
            own, others = owned(zombie), owned(other)
            return len(own) == len(others) == 1 and own != others == with_other_policy()

        eventually(is_settled)

    def count_policies():
        return sum(b'"POLICY"' in record.value for record in installation.read("journal"))

    other.wait_ready()
    place("before")
    wait_until_each_has_one_cluster()
    os.kill(zombie.pid, signal.SIGSTOP)
    place("during")
    os.kill(zombie.pid, signal.SIGCONT)
    place("after")
    wait_until_each_has_one_cluster()
    place("settled")

    policies = count_policies()
    time.sleep(1.5)
    assert count_policies() == policies >= 4  # each cluster's first, and one cluster's there and back
    for cluster in CLUSTERS:
        assert [each["pod"]["name"] for each in installation.decisions(cluster)] == [
            "before",
            "during",
            "after",
            "settled",
        ]
    history = installation.assert_history_replays()
    assert sum(event["type"] == "POLICY" for event in history) == policies
