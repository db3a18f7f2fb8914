"""Collects what a run left in Kafka, and what `export` and `replay` make of it."""

import asyncio
import json
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import quote

from aiokafka import TopicPartition

from streams.engine.engine import Engine
from streams.kafka.reader import read_to_end
from streams.kafka.topics import INPUTS, OUTPUTS, TABLES
from streams.pipeline.journal.export import read_history
from streams.plugins.registry import PLUGINS
from streams.policy import read_policy
from tests.faults import bug
from tests.faults.feed import PARTITIONS
from tests.pipeline.installation import moorline

REVIVED = "core"  # the cluster whose deleted rows are brought back


@dataclass
class Damage:
    """What the faults did to Kafka's records."""

    expired: list = field(default_factory=list)  # the inputs that were deleted, read or not
    revived: list = field(default_factory=list)  # the keys of rows
    revived_at_us: int | None = None  # the first time


@dataclass
class Evidence:
    inputs: list  # Kafka's records
    outputs: list
    changelogs: dict  # by table: the records that Kafka still has
    written: dict  # by table: every record that was committed, in each partition's order
    undecided: list  # the cluster and name of each pod that the feed waited for in vain
    history: list  # what `export` printed, as JSON values
    replayed: list  # the lines that `replay` printed for that
    replayed_tables: dict  # by table and key: the rows of engines that never stopped
    journal_entries: int
    damage: Damage
    pods_of_revived: set  # the names of those that exist in the end


def collect(connection, topics, feed, undecided, damage):
    """The replays have the workers' bug, as they would within one release."""
    changelogs = {table: read_topics(connection, [topics.changelog(table)]) for table in TABLES}
    exported = moorline("export", "--broker", connection.broker, "--prefix", topics.prefix, timeout_seconds=None)
    assert exported.returncode == 0, exported.stderr
    replayed = subprocess.run([sys.executable, *bug.PROGRAM, "replay", "-"], input=exported.stdout, capture_output=True)
    journal = read_topics(connection, [topics.journal])
    return Evidence(
        inputs=[*damage.expired, *read_topics(connection, map(topics.named, INPUTS))],
        outputs=read_topics(connection, map(topics.named, OUTPUTS)),
        changelogs=changelogs,
        written={table: _merged(feed.rows[topics.changelog(table)], changelogs[table]) for table in TABLES},
        undecided=undecided,
        history=[json.loads(line) for line in exported.stdout.splitlines()],
        replayed=replayed.stdout.splitlines(),
        replayed_tables=asyncio.run(_replay_tables(connection, topics)),
        journal_entries=sum(
            len(each.get("entries", ()))
            for each in (json.loads(record.value) for record in journal)
            if "source" in each
        ),
        damage=damage,
        pods_of_revived=feed.pods_of(REVIVED),
    )


def read_topics(connection, names):
    async def read():
        async with connection.reader() as consumer:
            consumer.assign([TopicPartition(name, number) for name in names for number in range(PARTITIONS)])
            return [record async for records in read_to_end(consumer) for record in records]

    return asyncio.run(read())


def _merged(heard, kept):
    """The feed may have stopped a moment before it had heard the last rows."""
    by_place = {(record.partition, record.offset): record for record in (*heard, *kept)}
    return [by_place[place] for place in sorted(by_place)]


async def _replay_tables(connection, topics):
    engines, tables, plugins = {}, defaultdict(dict), bug.planted(PLUGINS)
    async for cluster, batch, _ in read_history(connection, topics, None):
        if cluster not in engines:
            engines[cluster] = Engine(cluster, plugins, read_policy)
        for table, key, value in engines[cluster].step(batch).rows:
            tables[table][f"{quote(cluster, safe='')}/{key}".encode()] = value
    return tables
