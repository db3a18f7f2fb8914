"""Tells tables that have lost rows from tables that are new.

Each cursor row says in a header how many rows the three tables held when it was committed. A changelog that was deleted
and made again has fewer, whoever made it and whatever has been written to it since.
"""

from collections.abc import Collection, Mapping

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition

from streams.kafka.connection import KafkaProblem
from streams.kafka.reader import read_to_end
from streams.model.codec.writing import read_if_known
from streams.model.events import PolicyChange
from streams.pipeline.journal.records import decode_journal_record

ROW_COUNTS_HEADER = "rows"


def changelog_lost(topic: str, sign: str) -> KafkaProblem:
    return KafkaProblem(
        f"a table has lost its rows: topic {topic} {sign}, so it has been deleted or emptied; "
        "start anew with another --prefix, and send each cluster's whole state"
    )


def changelog_missing(topic: str, partitions: int) -> KafkaProblem:
    """A broker that creates topics by itself gives them its own number of partitions."""
    return changelog_lost(topic, f"has only {partitions} partition(s)" if partitions else "does not exist")


class RowCounts:
    """How many rows each of one partition's tables must have."""

    def __init__(self, rows: Mapping[str, Collection[bytes]], header: bytes | None) -> None:
        """`header` is that of the stored cursor. An earlier release's has none."""
        self._keys = {table: set(keys) for table, keys in rows.items()}
        self._stated = msgspec.json.decode(header, type=dict[str, int]) if header else _implied_counts(rows)
        # A replica that has missed deletions has rows to spare, which the next leader would rightly lack.
        self._spare = {table: len(rows[table]) - self._stated[table] if header else 0 for table in rows}

    def shortfall(self) -> tuple[str, str] | None:
        """A table that was read with too few rows, and the numbers in words."""
        for table, keys in self._keys.items():
            if len(keys) < self._stated.get(table, 0):
                return table, f"has {len(keys)} row(s) of at least {self._stated[table]}"
        return None

    def header_after(self, changes: Mapping[str, Mapping[bytes, bytes | None]]) -> bytes:
        """Takes in the changes of one transaction."""
        for table, rows in changes.items():
            self._keys[table].update(rows)
            self._keys[table].difference_update([key for key, value in rows.items() if value is None])
        counts = {table: max(len(keys) - self._spare[table], 1) if keys else 0 for table, keys in self._keys.items()}
        return msgspec.json.encode(counts)


def _implied_counts(rows: Mapping[str, Collection[bytes]]) -> dict[str, int]:
    """A pod with a load or with progress is among the objects."""
    has_pods = rows["load-cache"] or any(key.split(b"/")[1:2] == [b"pod"] for key in rows["progress"])
    return {"objects": 1} if has_pods else {}


async def holds_a_policy(consumer: AIOKafkaConsumer, journal: TopicPartition) -> bool:
    """An owner appends a cluster's policy only after it has committed that cluster's first rows."""
    consumer.assign([journal])
    async for records in read_to_end(consumer):
        for content in map(decode_journal_record, records):
            own_events = [] if content.source else [read_if_known(entry.event) for entry in content.entries]
            if any(isinstance(event, PolicyChange) for event in own_events):
                return True
    return False
