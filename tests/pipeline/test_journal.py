"""Intake and the sequencer, which need no broker."""

import json

import pytest
from aiokafka import ConsumerRecord

from streams.demo.manifests import deleted, node, pod
from streams.engine.base.stages import run_to_end
from streams.kafka.admin import MAX_RECORD_BYTES
from streams.kafka.connection import KafkaProblem
from streams.model.events import AwaitPolicy, Clock, Delete, Loss, Rejected, Upsert
from streams.pipeline.intake import draft_in_stages
from streams.pipeline.journal import formats
from streams.pipeline.journal.formats import FORMAT_HEADERS
from streams.pipeline.journal.records import encode_journal_record, loss_drafts, own_draft
from streams.pipeline.journal.sequencer import Sequencer


def fetched(offset, value, timestamp_ms=1000, headers=()):
    data = value if isinstance(value, bytes) else json.dumps(value).encode()
    return ConsumerRecord("pods", 0, offset, timestamp_ms, 0, None, data, None, 0, 0, tuple(headers))


def drafts_of(records, tombstone_kind):
    return run_to_end(draft_in_stages(records, tombstone_kind))


def take(sequencer, drafts, timestamp_ms=5000):
    """The batches that come of appending the drafts."""
    batches = []
    for draft in drafts:
        value = encode_journal_record(draft.record)
        assert len(value) < MAX_RECORD_BYTES
        if taken := sequencer.take(fetched(sequencer.cursor, value, timestamp_ms, FORMAT_HEADERS)):
            batches.append(taken.batch)
    return batches


def kinds(batches):
    return [type(event) for batch in batches for event in batch.events]


def wide_node(name, size_bytes):
    return node(name, labels={f"label-{number:06}": "x" * 1000 for number in range(size_bytes // 1000)})


def test_a_repeated_append_does_not_revive_a_deleted_pod():
    sequencer = Sequencer()
    added, gone, other = fetched(0, pod("a")), fetched(1, deleted(pod("a"))), fetched(2, node("n1"))
    assert kinds(take(sequencer, drafts_of([added, gone], "Pod"))) == [AwaitPolicy, Upsert, Delete]
    assert take(sequencer, drafts_of([added], "Pod")) == []
    (batch,) = take(sequencer, drafts_of([added, gone, other], "Pod"))
    assert [event.object.name for event in batch.events] == ["n1"]


def with_origin(origin, records):
    drafts = drafts_of(records, "Pod")
    for draft in drafts:
        draft.record.origin = origin
    return drafts


@pytest.mark.parametrize("old_origin", [0, 1])
def test_a_timestamp_in_the_future_hides_no_new_topic_and_makes_no_repeat_new(old_origin):
    sequencer, old = Sequencer(), [fetched(0, pod("a")), fetched(1, pod("b"), 10**9)]
    take(sequencer, with_origin(old_origin, old))
    assert take(sequencer, with_origin(old_origin, old)) == []
    anew = with_origin(2, [fetched(0, pod("c"), 6000)])
    assert kinds(take(sequencer, anew, 7000)) == [Upsert]
    assert take(sequencer, anew, 7000) == []


def test_a_new_topic_that_one_cluster_has_seen_is_new_to_its_neighbours_too():
    sequencer, east = Sequencer(), [("cluster", b"east")]
    take(sequencer, with_origin(1, [fetched(0, pod("a")), fetched(1, pod("b"), 10**9, east)]))
    take(sequencer, with_origin(2, [fetched(0, pod("c"), 6000)]), 7000)
    assert kinds(take(sequencer, with_origin(0, [fetched(1, pod("d"), 6000, east)]), 7000)) == [Upsert]


@pytest.mark.parametrize(
    ("hours", "told"),
    [([10, 34, 10], [Clock]), ([10, 34, 34, 10, 11], [Clock, Clock]), ([10, 9, 10], []), ([10, 11, 5], [])],
    ids=["ahead once", "ahead twice", "slow", "slower than an outage was long"],
)
def test_the_true_time_is_told_after_a_clock_that_was_ahead_and_a_slow_one_is_not_believed(hours, told):
    sequencer = Sequencer()
    batches = [batch for hour in hours for batch in take(sequencer, [own_draft("east")], hour * 3_600_000)]
    assert kinds(batches) == [AwaitPolicy, *told]
    assert [batch.time_us for batch in batches] == sorted({batch.time_us for batch in batches})


def test_a_loss_is_told_once_to_each_cluster_of_its_partition_and_to_one_that_is_new_soon_after():
    sequencer = Sequencer()
    take(sequencer, [*drafts_of([fetched(0, pod("a"))], "Pod"), own_draft("elsewhere")])
    assert take(sequencer, loss_drafts("nodes/0", (3, 9), 1) * 2) == []

    assert kinds(take(sequencer, [own_draft("default"), own_draft("default"), own_draft("elsewhere")])) == [Loss]
    assert kinds(take(sequencer, [own_draft("new")])) == [AwaitPolicy, Loss]
    assert kinds(take(sequencer, [own_draft("much later")], 10**7)) == [AwaitPolicy]


def test_a_topic_that_was_made_again_is_no_repeat():
    sequencer = Sequencer()
    take(sequencer, drafts_of([fetched(70, pod("a"))], "Pod"))
    anew = [fetched(0, pod("b"), 2000), fetched(1, pod("c"), 2000)]
    assert kinds(take(sequencer, drafts_of(anew, "Pod"))) == [Upsert, Upsert]


def test_each_batch_is_later_than_the_last_whatever_the_broker_says():
    sequencer = Sequencer()
    times = [take(sequencer, [own_draft("c")], timestamp_ms)[0].time_us for timestamp_ms in (5, 5, 4, 6)]
    assert times == [5000, 5001, 5002, 6000]


def test_a_list_that_is_cut_in_two_loses_and_repeats_nothing():
    nodes = [wide_node(f"n{number}", 300_000) for number in range(4)]
    drafts = drafts_of([fetched(0, {"kind": "List", "items": nodes})], None)
    assert len(drafts) == 2

    batches = take(Sequencer(), [drafts[0], *drafts])
    assert [event.object.name for batch in batches for event in batch.events[-2:]] == ["n0", "n1", "n2", "n3"]


def test_an_event_too_large_for_the_journal_is_rejected():
    (batch,) = take(Sequencer(), drafts_of([fetched(0, wide_node("n1", 950_000))], None))
    rejected = batch.events[-1]
    assert isinstance(rejected, Rejected) and "limit" in rejected.message
    assert (rejected.subject.kind, rejected.subject.name) == ("Node", "n1")


def test_the_last_cluster_header_wins_and_a_bad_one_is_rejected():
    records = [
        fetched(0, pod("a"), headers=[("cluster", b"east"), ("cluster", b"west")]),
        fetched(1, pod("b"), headers=[("cluster", b"\xff")]),
    ]
    west, default = drafts_of(records, "Pod")
    assert (west.record.cluster, default.record.cluster) == ("west", "default")
    assert default.events[0].field == "headers.cluster"


def test_events_kept_from_intake_equal_those_read_back():
    (draft,) = drafts_of([fetched(0, pod("a")), fetched(1, b"?"), fetched(2, {"type": "PAUSE"})], "Pod")
    assert take(Sequencer(), [draft])[0].events[1:] == draft.events


def test_the_cursor_skips_what_is_done_and_refuses_a_gap():
    tick = encode_journal_record(own_draft("c").record)
    sequencer = Sequencer(cursor=5)
    assert sequencer.take(fetched(4, tick, headers=FORMAT_HEADERS)) is None
    with pytest.raises(KafkaProblem, match="gap: offset 5"):
        sequencer.take(fetched(6, tick, headers=FORMAT_HEADERS))


def test_a_release_reads_earlier_formats_and_refuses_later_ones(monkeypatch):
    def check(version):
        formats.check_format(fetched(0, b"", headers=[("format", b"%d" % version)]))

    monkeypatch.setattr(formats, "FORMAT", 3)
    for version in (1, 2, 3):
        check(version)
    with pytest.raises(KafkaProblem, match="has format 4, but this release reads format 3; run a newer release"):
        check(4)
