"""Workers share the clusters, and clusters share a worker's time."""

import asyncio
from unittest.mock import create_autospec

import pytest
from aiokafka import TopicPartition

from streams.demo.manifests import node, pod
from streams.kafka.fetching import Fetcher
from streams.pipeline.rounds import main_loop
from streams.pipeline.rounds.backlogs import Backlogs
from streams.pipeline.rounds.main_loop import Consumer, MainLoop
from streams.pipeline.rounds.run import Progress, RunHandler
from tests.pipeline.installation import eventually
from tests.pipeline.test_journal import fetched

CLUSTERS = ("east", "north/4")  # one in each partition
PODS, OTHER_PODS, JOURNAL = TopicPartition("pods", 0), TopicPartition("pods", 1), TopicPartition("journal", 0)
PODS_PER_RUN = 1000


def records(offsets, cluster="east"):
    return [fetched(offset, b"", headers=[("cluster", cluster.encode())]) for offset in offsets]


def rounds(*fetches, journal_records=None, handled=True):
    """For each round and run: the partition, the last record's offset, and the offset that may then be committed."""
    backlogs = Backlogs(lambda topic: 0 if topic == "pods" else 1)

    def finish(run):
        if run.partition == JOURNAL and journal_records:
            run.cut(journal_records)
        return run.partition, run.records[-1].offset, backlogs.finish(run, handled)

    return [[finish(run) for run in backlogs.begin_round(fetch) + backlogs.journal_runs()] for fetch in fetches]


def test_a_backlog_is_taken_over_several_rounds_beside_other_partitions():
    first, second, *rest = rounds({PODS: records(range(2500))}, {OTHER_PODS: records([7])}, {}, {})
    assert (first, sorted(second)) == ([(PODS, 999, 1000)], [(PODS, 1999, 2000), (OTHER_PODS, 7, 8)])
    assert rest == [[(PODS, 2499, 2500)], []]


def test_a_neighbour_passes_a_flood_but_the_committed_offset_does_not():
    assert rounds({PODS: records(range(2000))}, {PODS: records([2000], "west")}, {}) == [
        [(PODS, 999, 1000)],
        [(PODS, 2000, 1500)],
        [(PODS, 1999, 2001)],
    ]


def test_a_backlog_stays_out_of_a_journal_that_is_behind():
    assert rounds({PODS: records(range(2000)), JOURNAL: records(range(4))}, {}, {}, journal_records=2) == [
        [(PODS, 999, 1000), (JOURNAL, 1, 2)],
        [(JOURNAL, 3, 4)],
        [(PODS, 1999, 2000)],
    ]


def test_after_a_failure_all_that_was_not_handled_is_fetched_again():
    assert rounds({PODS: records(range(5, 2000))}, {}, handled=False) == [[(PODS, 1004, 5)], []]


def test_a_busy_clusters_inputs_wait_and_its_neighbours_go_on():
    backlogs = Backlogs(lambda topic: 0 if topic == "pods" else 1)
    backlogs.hold_back({"east"}, set())
    (run,) = backlogs.begin_round({PODS: records([0]) + records([1], "west")})
    assert ([record.offset for record in run.records], backlogs.finish(run, True)) == ([1], 0)
    assert not backlogs.has_runs
    backlogs.hold_back(set(), set())
    assert backlogs.has_runs


def delivered(fetches, appended_offsets, note_hurry=None):
    """The last offset of each run. The journal is open at offset 40, and each delivery to intake appends once."""
    consumer, handler = create_autospec(Consumer, instance=True), create_autospec(RunHandler, instance=True)
    fetcher, runs, appended = create_autospec(Fetcher, instance=True), [], []
    fetcher.offsets, fetcher.ends = {PODS: 0, JOURNAL: 0}, {PODS: 8000, JOURNAL: 40}
    fetcher.fetch.side_effect = fetches

    def deliver(delivery):
        runs.extend((run.partition, run.records[-1].offset) for run in delivery.runs)
        if runs[-1][0] == PODS:
            appended.append(appended_offsets.pop(0))
        return True

    def tend(*_):
        next_offset = max([40, *(offset + 1 for partition, offset in runs if partition == JOURNAL)])
        return {0: Progress(next_offset, next_offset, False, set())}

    consumer.deliver.side_effect, handler.tend_partitions.side_effect = deliver, tend
    handler.rank.side_effect = lambda topic: 0 if topic == "pods" else 1
    handler.take_appended.side_effect = lambda: {JOURNAL: records([appended.pop()])} if appended else {}
    handler.note_hurry.side_effect = note_hurry
    loop = MainLoop(fetcher, consumer, handler)
    for _ in fetches:
        asyncio.run(loop.run_round())
    return runs


def test_what_a_worker_appended_is_applied_without_a_fetch_unless_a_record_lies_between():
    fetches = [{PODS: records([0])}, {PODS: records([1])}, {JOURNAL: records([41, 42])}]
    assert delivered(fetches, [40, 42]) == [(PODS, 0), (JOURNAL, 40), (PODS, 1), (JOURNAL, 42)]


@pytest.mark.parametrize(("least_gap_seconds", "in_the_gap"), [(0, False), (3600, True)])
def test_rounds_stay_in_a_hurry_through_a_short_gap_but_not_through_a_lull(monkeypatch, least_gap_seconds, in_the_gap):
    monkeypatch.setattr(main_loop, "_LEAST_GAP_SECONDS", least_gap_seconds)
    notes = []
    delivered([{PODS: records([0])}, {}, {}], [40], notes.append)
    assert notes == [False, True, in_the_gap, False, False, False]


def test_a_flood_enters_the_journal_no_faster_than_it_is_applied():
    assert delivered([{PODS: records(range(8000))}, {}, {}], [40, 41, 42]) == [
        (PODS, 999),
        (JOURNAL, 40),
        (PODS, 1999),
        (JOURNAL, 41),
        (PODS, 2999),
    ]


def test_a_new_worker_takes_a_cluster_and_the_other_is_not_reopened(installation):
    def place(name):
        for cluster in CLUSTERS:
            installation.send("pods", node("n1"), pod(name), cluster=cluster)
            installation.wait_for(cluster, name, "Scheduled")

    def owned(worker):
        return [cluster for cluster in CLUSTERS if f'cluster="{cluster}"' in worker.scrape()]

    first = installation.worker().wait_ready()
    place("before")
    second = installation.worker().wait_ready()
    eventually(lambda: len(owned(first)) == len(owned(second)) == 1)
    place("after")

    assert sorted(owned(first) + owned(second)) == sorted(CLUSTERS)
    assert first.log().count("is open at") == len(CLUSTERS)


def test_neighbours_are_served_long_before_a_backlog_ends(installation):
    """All of it is there before the worker starts, with the neighbours' pods sent last, and fits into one fetch.

    The clusters have their policies by then. So a pod is decided in the step that brings it, and the times of the
    Decisions show the order in which the inputs were taken, however long each round lasts.
    """
    neighbours = {"west": 0, "north/4": 1}  # in the busy cluster's partitions of input and journal, and in the others
    worker = installation.worker().wait_ready()
    for cluster, partition in {"east": 0, **neighbours}.items():
        installation.send("pods", node("n1"), pod("first"), cluster=cluster, partition=partition)
        installation.wait_for(cluster, "first", "Scheduled")
    worker.stop()
    burst = [f"burst-{number}" for number in range(8 * PODS_PER_RUN)]
    installation.send_many("pods", map(pod, burst), cluster="east")
    for cluster, partition in neighbours.items():
        installation.send("pods", pod("web"), cluster=cluster, partition=partition)

    worker.start()
    placed_at = {cluster: installation.wait_for(cluster, "web", "Scheduled")["time"] for cluster in neighbours}
    worker.kill()  # what was passed must not count as done
    worker.start()
    installation.wait_for("east", burst[-1], "Unschedulable")

    _, *decisions = installation.decisions("east")
    assert sorted(each["pod"]["name"] for each in decisions) == sorted(burst)
    for cluster in neighbours:
        assert sum(each["time"] < placed_at[cluster] for each in decisions) <= PODS_PER_RUN, cluster
        assert [each["pod"]["name"] for each in installation.decisions(cluster)] == ["first", "web"]
