"""A table whose changelog was deleted is never taken for an empty one."""

import asyncio

import pytest

from streams.demo.manifests import node, pod
from streams.kafka.connection import KafkaProblem
from streams.kafka.topics import TABLES
from streams.pipeline.journal.appender import KAFKA_FAULTS
from streams.pipeline.journal.formats import FORMAT_HEADERS
from streams.pipeline.owner.changelog import Changelog
from streams.pipeline.owner.losses import RowCounts
from streams.pipeline.owner.state import Outcome, cursor_key
from streams.pipeline.owner.table_reader import TableReader
from tests.pipeline.installation import eventually, open_tables
from tests.pipeline.test_refusals import only_line, run_worker

CHANGELOGS = [f"scheduler-{table}-changelog" for table in TABLES]
CURSOR = {cursor_key(0): b'{"offset":1}'}


def rows_of(name):
    key = b"east/" + name
    return {"objects": {key: b"{}"}, "load-cache": {key: b"{}"}, "progress": {key: b"{}"} | CURSOR}


def own(installation, *commits, group_offset=0):
    """Opens partition 0 as its owner would, and commits each set of rows. Returns the rows that it found."""

    async def run():
        changelog = Changelog(installation.connection, installation.topics, 0)
        try:
            stored = await open_tables(installation, changelog, group_offset)
            for rows in commits:
                await changelog.commit(Outcome(rows=rows))
            return stored
        finally:
            await changelog.close()

    return asyncio.run(run())


def make_again(installation, *topics):
    installation.delete_topics(*topics)
    installation.create_topics()


def place_a_pod(installation):
    installation.create_topics()
    worker = installation.worker()
    installation.send("pods", node("n1", "8"), pod("first", "6"), cluster="east")
    installation.wait_for("east", "first", "Scheduled")
    return worker


@pytest.mark.parametrize("lost", [[name] for name in CHANGELOGS] + [CHANGELOGS], ids=[*TABLES, "all"])
def test_an_owner_refuses_a_changelog_that_was_made_again(installation, lost):
    installation.create_topics()
    own(installation, rows_of(b"a"))
    make_again(installation, *lost)
    with pytest.raises(KafkaProblem, match=f"a table has lost its rows: topic .*{lost[-1]}, partition 0 "):
        own(installation, group_offset=1)


def test_what_an_owner_writes_to_the_new_topics_does_not_hide_the_loss(installation):
    """All three have rows again, and the cursor is the right one."""
    installation.create_topics()
    own(installation, rows_of(b"a"), rows_of(b"b"))
    eventually(lambda: sum(row.key == b"east/b" for row in installation.read(*CHANGELOGS)) == len(CHANGELOGS))
    later = [row for row in installation.read(*CHANGELOGS) if row.key != b"east/a"]
    make_again(installation, *CHANGELOGS)
    for row in later:
        installation.send(row.topic.removeprefix(installation.prefix), row.value, key=row.key, headers=row.headers)
    with pytest.raises(KafkaProblem, match=r"objects-changelog, partition 0 has 1 row\(s\) of at least 2"):
        own(installation)


def test_a_table_that_was_emptied_by_its_owner_is_whole(installation):
    installation.create_topics()
    own(installation, rows_of(b"a"), {"load-cache": {b"east/a": None, b"east/never": None}, "progress": CURSOR})
    assert own(installation)["load-cache"] == {}


def test_rows_that_came_back_may_go_again():
    """As when a replica that missed a deletion leads for a while."""
    whole = {"objects": [b"a", b"b"], "load-cache": [], "progress": []}
    header = RowCounts(dict.fromkeys(TABLES, ()), None).header_after({"objects": {b"a": b"{}", b"b": b"{}"}})
    header = RowCounts(whole | {"objects": [b"a", b"b", b"deleted"]}, header).header_after({})
    assert RowCounts(whole, header).shortfall() is None
    assert RowCounts(whole | {"objects": [b"a"]}, header).shortfall()


def test_an_earlier_releases_pods_show_that_the_objects_are_lost(installation):
    installation.create_topics()
    installation.send(CHANGELOGS[1], b"{}", key=b"east/default/web", headers=[("format", b"1")])
    with pytest.raises(KafkaProblem, match="objects-changelog, partition 0 has 0 row"):
        own(installation)


def test_an_owner_that_was_fenced_while_it_read_reports_no_loss(installation, monkeypatch):
    """It may have seen the new owner's cursor, and not yet the rows of the same transaction."""
    read_tables = TableReader.read_to_end

    async def be_fenced_then_read(reader):
        async with installation.connection.new_producer(installation.topics.transactional_id(0)):
            return await read_tables(reader)

    installation.create_topics()
    headers = [*FORMAT_HEADERS, ("rows", b'{"objects":1,"load-cache":0,"progress":1}')]
    installation.send(CHANGELOGS[2], CURSOR[cursor_key(0)], key=cursor_key(0), headers=headers)
    monkeypatch.setattr(TableReader, "read_to_end", be_fenced_then_read)
    with pytest.raises(KAFKA_FAULTS):
        own(installation)


def test_a_worker_neither_makes_lost_changelogs_nor_starts_on_new_ones(installation):
    place_a_pod(installation).stop()
    installation.send("pods", pod("second", "6"), cluster="east")
    installation.delete_topics(*CHANGELOGS)
    assert "changelog does not exist, so it has been deleted or emptied; start anew" in only_line(
        run_worker(installation)
    )

    installation.create_topics()
    assert "progress-changelog, partition 0 has no cursor" in only_line(run_worker(installation))
    with pytest.raises(KafkaProblem, match="has no cursor"):  # also once the group's offsets have expired
        own(installation, group_offset=0)
    assert len(installation.decisions("east")) == 1


def test_a_running_worker_stops_though_it_has_nothing_to_write_there(installation):
    worker = place_a_pod(installation)
    make_again(installation, CHANGELOGS[1])
    assert eventually(worker.exit_status) == 2
    assert f"moorline: a table has lost its rows: topic {installation.prefix}{CHANGELOGS[1]}" in worker.log()


def test_two_workers_can_make_a_first_start_together(installation):
    workers = [installation.worker(), installation.worker()]
    for worker in workers:
        worker.wait_ready()
    for cluster in ("east", "north/4"):
        installation.send("pods", node("n1"), pod("web"), cluster=cluster)
        installation.wait_for(cluster, "web", "Scheduled")
    assert [worker.exit_status() for worker in workers] == [None, None]
