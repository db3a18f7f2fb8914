"""Records that a broker takes and a plain client cannot read, or that name too many clusters."""

import gzip
import json
import struct
import time

import pytest
from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.util import calc_crc32c

from streams.demo.manifests import node, pod
from streams.kafka.patches.record_batches import MAX_BATCH_BYTES, GuardedRecords
from streams.kafka.topics import partition_of_cluster
from streams.model.base.limits import MOST_CLUSTERS
from tests.pipeline.installation import PARTITIONS, eventually
from tests.pipeline.test_journal import drafts_of

GZIP, SNAPPY, LZ4, ZSTD = 1, 2, 3, 4
CHECKED_FROM, BODY_FROM = 21, 61


def build(*values, codec=0, headers=(), timestamp=None):
    """Stamped now by default: the broker's next look at retention would delete a batch from long ago."""
    timestamp = timestamp or time.time_ns() // 1_000_000
    builder = DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, 1 << 30)
    for offset, value in enumerate(values):
        builder.append(
            offset, timestamp, None, value if isinstance(value, bytes) else json.dumps(value).encode(), list(headers)
        )
    return bytes(builder.build())


def sealed(batch):
    """With the length and checksum that its altered bytes need."""
    checksum = struct.pack(">I", calc_crc32c(batch[CHECKED_FROM:]))
    return batch[:8] + struct.pack(">i", len(batch) - 12) + batch[12:17] + checksum + batch[CHECKED_FROM:]


def with_bad_header_name(*values, cluster="east"):
    return sealed(
        build(*values, headers=[("name", b"x"), ("cluster", cluster.encode())]).replace(b"\x08name", b"\x08\xffame")
    )


def fetch(*batches):
    """The records of one fetch that brings these batches, each of one offset, and the offset of the next fetch."""
    data = b"".join(struct.pack(">q", offset) + batch[8:] for offset, batch in enumerate(batches))
    records = PartitionRecords(TopicPartition("pods", 0), GuardedRecords(data), [], 0, None, None, True, 1)
    return list(records), records.next_fetch_offset


def events_of(*batches):
    return [event for draft in drafts_of(fetch(*batches)[0], "Pod") for event in draft.events]


def test_a_header_name_that_is_not_text_costs_nothing():
    (draft,) = drafts_of(fetch(with_bad_header_name(pod("a"), pod("b")))[0], "Pod")
    assert (draft.record.cluster, [event.object.name for event in draft.events]) == ("east", ["a", "b"])


@pytest.mark.parametrize("codec", [GZIP, LZ4, ZSTD])
def test_a_batch_that_unpacks_beyond_the_limit_is_rejected(codec):
    (event,) = events_of(build(bytes(MAX_BATCH_BYTES), codec=codec))
    assert "offsets 0 to 0" in event.message and f"{MAX_BATCH_BYTES:,} bytes" in event.message


@pytest.mark.parametrize("codec", [0, GZIP, SNAPPY, LZ4, ZSTD])
def test_a_damaged_batch_is_rejected(codec):
    batch = build(json.dumps(pod("a")).encode() + b" " * 2000, codec=codec)
    assert "is damaged" in events_of(sealed(batch[: BODY_FROM + 40]))[0].message
    flipped, good = events_of(batch[:-1] + bytes([batch[-1] ^ 1]), batch)
    assert "checksum" in flipped.message and good.object.name == "a"


def test_a_fetch_of_many_dense_batches_is_read_in_parts():
    records, next_offset = fetch(*[build(bytes(10 << 20), codec=ZSTD)] * 50)
    assert len(records) == next_offset == 2


def test_a_batch_that_the_fetch_cut_off_is_left_for_the_next():
    batch = build(pod("a"))
    assert [fetch(batch, batch[:size])[1] for size in (9, 30, len(batch) - 1)] == [1, 1, 1]


def test_a_timestamp_that_is_no_time_is_ignored():
    (heartbeat,) = events_of(build({"type": "HEARTBEAT", "validSeconds": 60}, timestamp=2**62))
    assert heartbeat.sent_us is None


def test_a_worker_goes_past_them_and_does_not_meet_them_again(installation):
    bomb = build(bytes(MAX_BATCH_BYTES))
    bomb = sealed(bomb[:22] + bytes([GZIP]) + bomb[23:BODY_FROM] + gzip.compress(bomb[BODY_FROM:], 1))
    installation.create_topics()
    installation.send_batches("pods", bomb, with_bad_header_name(node("n1"), pod("odd")))
    installation.send("pods", pod("lost"), headers=[("cluster", b"\xff" * 300)])

    worker = installation.worker()
    installation.wait_for("east", "odd", "Scheduled")
    eventually(lambda: len(installation.records("dead-letters", "default")) == 2)
    worker.stop()
    worker.start()
    installation.send("pods", pod("later"), cluster="east")
    installation.wait_for("east", "later", "Scheduled")

    too_large, unnamed = installation.records("dead-letters", "default")
    assert "unpacks to more than" in too_large["message"] and unnamed["field"] == "headers.cluster"
    installation.assert_history_replays()


def test_a_cluster_too_many_gets_dead_letters_and_the_others_go_on(installation):
    partition = 1 - partition_of_cluster("default", PARTITIONS)
    names = [
        name
        for number in range(3 * MOST_CLUSTERS)
        if partition_of_cluster(name := f"c{number}", PARTITIONS) == partition
    ]
    *admitted, refused = names[: MOST_CLUSTERS + 1]
    installation.create_topics()
    installation.send_batches(
        "pods", *(build(node("n1"), headers=[("cluster", name.encode())]) for name in [*admitted, refused])
    )
    installation.send("pods", pod("web"), cluster=admitted[-1])

    installation.worker()
    installation.wait_for(admitted[-1], "web", "Scheduled")
    (letter,) = eventually(lambda: installation.records("dead-letters", "default"))
    assert (letter["payload"], letter["source"]["offset"]) == (refused, MOST_CLUSTERS)
    assert f"{MOST_CLUSTERS:,}" in letter["message"]
    assert not any(refused.encode() in row.key.split(b"/") for row in installation.read("scheduler-progress-changelog"))
