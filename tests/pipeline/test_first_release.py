"""A worker of the first release, installed, meets this release's commands and workers."""

import json

import pytest

from streams.demo.manifests import node, pod
from streams.demo.worker import WorkerProcess
from streams.kafka.feed import STORED_KINDS
from streams.kafka.producer import input_of_kind
from streams.kafka.topics import partition_of_cluster
from streams.model.kinds.registry import FIRST_RELEASE_KINDS
from tests.fixtures.releases import install_first_release
from tests.pipeline.installation import PARTITIONS, eventually

CLUSTERS = ("east", "north/4")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return install_first_release(tmp_path_factory)


@pytest.fixture
def old_worker(installation, release):
    worker = WorkerProcess(installation.address, installation.prefix, "--partitions", str(PARTITIONS))
    return installation.enter_context(release.running(worker)).wait_ready()


def test_every_later_kind_shares_its_topic_with_one_that_markers_name():
    """Otherwise a new cluster could go on before that kind's first list has begun."""
    assert set(map(input_of_kind, STORED_KINDS)) == set(map(input_of_kind, FIRST_RELEASE_KINDS))


def test_it_takes_a_sync_of_every_kind_that_it_knows(installation, old_worker):
    installation.send("nodes", node("gone", "64"))
    state = json.dumps({"kind": "List", "items": [node("stays"), pod("web")]}).encode()

    assert installation.run("produce", "--sync", "-", stdin=state).returncode == 0

    assert installation.wait_for("default", "web", "Scheduled")["node"] == "stays"
    cleanups = eventually(lambda: installation.records("metric-cleanup", "default"))
    assert [each["object"]["name"] for each in cleanups] == ["gone"]
    refused = {json.loads(each["payload"])["kind"] for each in installation.records("dead-letters", "default")}
    assert refused == set(STORED_KINDS) - FIRST_RELEASE_KINDS


def test_it_stops_at_a_new_workers_records_and_the_new_one_goes_on(installation, old_worker):
    assert {partition_of_cluster(cluster, PARTITIONS) for cluster in CLUSTERS} == set(range(PARTITIONS))
    for cluster in CLUSTERS:
        installation.send("pods", node("n1", "3"), pod("before", "1"), cluster=cluster)
        installation.wait_for(cluster, "before", "Scheduled")

    installation.worker().wait_ready()
    # Through every input partition to every journal partition, so that the old owner gets what the new intake wrote.
    for cluster in CLUSTERS:
        for partition in range(PARTITIONS):
            installation.send("pods", pod(f"during-{partition}", "1"), cluster=cluster, partition=partition)

    assert eventually(old_worker.exit_status) == 2
    assert "but this release reads format 1; run a newer release" in old_worker.log()
    for cluster in CLUSTERS:
        for partition in range(PARTITIONS):
            installation.wait_for(cluster, f"during-{partition}", "Scheduled")
        installation.send("pods", pod("after", "1"), cluster=cluster)
        installation.wait_for(cluster, "after", "Unschedulable")
        said = sorted(each["pod"]["name"] for each in installation.decisions(cluster))
        assert said == ["after", "before", "during-0", "during-1"]
