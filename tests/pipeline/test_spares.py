"""A spare follows the partitions that it would take over, and trusts its copy only as far as the changelogs agree."""

import pytest
from faust.assignor.client_assignment import CopartitionedAssignment
from faust.assignor.copartitioned_assignor import CopartitionedAssignor

from streams.demo.manifests import bound_to, deleted, node, pod
from streams.kafka.topics import partition_of_cluster
from streams.pipeline.hooks.assignor import inherited_by
from streams.pipeline.journal.formats import FORMAT_HEADERS
from tests.pipeline.installation import PARTITIONS, eventually, follows

PARTITION = partition_of_cluster("east", PARTITIONS)
# The worker reads nothing as a spare while the file exists, and logs each restore and each turn of an idle engine.
WATCHED = """
import os
from streams.engine.engine import Engine
from streams.pipeline.owner.replica import Replica
keep_up, restore = Replica._keep_up, Replica._restore
async def keep_up_unless_held(replica):
    return False if os.path.exists({hold!r}) else await keep_up(replica)
async def logged_restore(replica, rows):
    print("restoring", replica._partition, flush=True)
    await restore(replica, rows)
Replica._keep_up, Replica._restore = keep_up_unless_held, logged_restore
Engine.keep_up = lambda engine: print("keeping up", engine.cluster.name, flush=True)
from streams.cli.main import main
main()
"""


@pytest.mark.parametrize(("workers", "partitions"), [(2, 4), (3, 4), (4, 4), (5, 2), (3, 16)])
def test_each_partition_has_one_spare_which_is_not_its_owner(workers, partitions):
    fresh = {f"http://w{number}": CopartitionedAssignment() for number in range(workers)}
    assigned = CopartitionedAssignor((), fresh, partitions, replicas=0).get_assignment()
    owned = {url: sorted(each.actives) for url, each in assigned.items()}
    followed = {url: inherited_by(url, owned, partitions) for url in owned}
    assert sorted(partition for each in followed.values() for partition in each) == list(range(partitions))
    assert all(followed[url].isdisjoint(owned[url]) for url in owned)


def test_workers_that_share_a_url_follow_everything():
    assert inherited_by("http://same", {"http://same": [0, 1]}, 4) == {0, 1, 2, 3}


def owner_and_spare(installation, hold):
    """One pod holds most of a node."""
    installation.create_topics()
    workers = [installation.worker(program=WATCHED.format(hold=str(hold))) for _ in range(2)]
    installation.send("pods", node("n1", "8"), pod("first", "6"), cluster="east")
    installation.wait_for("east", "first", "Scheduled")
    eventually(lambda: follows(workers[0], PARTITION) != follows(workers[1], PARTITION))
    return sorted(workers, key=lambda worker: follows(worker, PARTITION))


def restores(worker):
    return worker.log().count(f"restoring {PARTITION}")


def test_a_spare_that_lags_reads_the_rest_and_restores_nothing(installation, tmp_path):
    owner, spare = owner_and_spare(installation, tmp_path / "hold")
    (tmp_path / "hold").touch()
    before = restores(spare)
    installation.send("pods", deleted(bound_to("n1", pod("first", "6"))), pod("second", "5"), cluster="east")
    installation.wait_for("east", "second", "Scheduled")
    owner.stop()
    installation.send("pods", pod("third", "4"), pod("fourth", "3"), cluster="east")
    installation.wait_for("east", "third", "Unschedulable")
    installation.wait_for("east", "fourth", "Scheduled")
    assert restores(spare) == before > 0
    assert [each["pod"]["name"] for each in installation.decisions("east")].count("second") == 1
    installation.assert_history_replays()


def test_the_idle_engines_of_an_owner_and_of_its_spare_are_kept_up(installation, tmp_path):
    owner, spare = owner_and_spare(installation, tmp_path / "hold")
    seen = {worker: len(worker.log()) for worker in (owner, spare)}
    eventually(lambda: all("keeping up east" in worker.log()[length:] for worker, length in seen.items()))


def test_a_copy_that_differs_from_the_changelogs_is_not_used(installation, tmp_path):
    """The changelog gains a node that the journal never had."""
    owner, spare = owner_and_spare(installation, tmp_path / "hold")
    (tmp_path / "hold").touch()
    before = restores(spare)
    (row,) = {each.value for each in installation.read("scheduler-objects-changelog") if each.key == b"east/Node/n1"}
    stored = {"key": b"east/Node/n2", "headers": FORMAT_HEADERS, "partition": PARTITION}
    installation.send("scheduler-objects-changelog", row.replace(b"n1", b"n2"), **stored)
    owner.stop()
    installation.send("pods", pod("second", "6"), cluster="east")
    assert installation.wait_for("east", "second", "Scheduled")["node"] == "n2"
    assert restores(spare) > before


def test_a_worker_can_be_told_to_follow_nothing(installation):
    workers = [installation.worker("--no-spare"), installation.worker()]
    eventually(lambda: any(follows(workers[1], partition) for partition in range(PARTITIONS)))
    installation.send("pods", node("n1"), pod("web"), cluster="east")
    installation.wait_for("east", "web", "Scheduled")
    assert "is followed" not in workers[0].log()
