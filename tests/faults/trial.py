"""One run: brokers, workers and the feed, and the faults that can be done to them."""

import asyncio
import json
import os
import random
import signal
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress

from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import KafkaError

from streams.demo.processes import scratch_folder
from streams.demo.worker import WorkerProcess
from streams.kafka.admin import Layout, ensure_topics
from streams.kafka.connection import Connection, KafkaProblem
from streams.kafka.topics import TABLES, Topics
from streams.pipeline.journal.formats import FORMAT_HEADERS
from tests.faults.brokers import SESSION_TIMEOUT_SECONDS, running_brokers
from tests.faults.evidence import REVIVED, Damage, collect, read_topics
from tests.faults.feed import CLUSTERS, PARTITIONS, Feed
from tests.faults.launcher import OPENING_POINTS
from tests.faults.world import World
from tests.pipeline.installation import follows, is_paused

PATIENCE_SECONDS = 150
EAGER_COMPACTION = {"cleanup.policy": "compact", "segment.ms": "4000", "min.cleanable.dirty.ratio": "0.01"}


@contextmanager
def running_trial(seed, *, brokers, workers, fenced=True, tombstone_seconds=15):
    """Tombstones and transaction markers must outlast any reader that is under way, and any replica that is down."""
    with ExitStack() as stack:
        trial = Trial(
            seed, stack.enter_context(running_brokers(brokers)), stack.enter_context(scratch_folder("orders"))
        )
        asyncio.run(trial.create_topics(tombstone_seconds))
        for _ in range(workers):
            trial.workers.append(stack.enter_context(trial.new_worker(fenced)))
        trial.feed = stack.enter_context(Feed(trial.connection, trial.topics, seed))
        try:
            trial.await_progress()
            yield trial
        except BaseException:
            for worker in trial.workers:
                print(f"--- worker {worker.pid}\n{worker.log()[-6000:]}")
            raise


class Trial:
    """Each fault returns once every cluster has had a new Decision."""

    def __init__(self, seed, brokers, orders):
        self.draw = random.Random(seed)
        self.brokers = brokers
        self.connection = Connection(",".join(broker.address for broker in brokers))
        self.topics = Topics()
        self.workers = []
        self.done = Counter()
        self.damage = Damage()
        self._orders = orders

    async def create_topics(self, tombstone_seconds):
        await ensure_topics(self.connection, self.topics, Layout(PARTITIONS))
        settings = EAGER_COMPACTION | {
            "delete.retention.ms": str(tombstone_seconds * 1000),
            "min.insync.replicas": str(min(2, len(self.brokers))),
        }
        async with self.connection.admin() as admin:
            names = map(self.topics.changelog, TABLES)
            await admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, name, settings) for name in names])

    def new_worker(self, fenced):
        worker = WorkerProcess(
            self.connection.broker, self.topics.prefix, "--session-timeout", str(SESSION_TIMEOUT_SECONDS)
        )
        worker.program = ("-m", "tests.faults.launcher", str(self._orders), "fenced" if fenced else "unfenced")
        return worker

    def kill(self, point=None):
        """With no point, at a random moment."""
        victim = self._signal_at(point, signal.SIGKILL)
        victim.kill()
        victim.start()
        self._recover("kills")

    def zombie(self, point=None):
        """Freezes a worker until the others have taken over and gone on, then lets it finish what it was doing."""
        self._await_workers()
        victim = self._signal_at(point, signal.SIGSTOP)
        self.await_progress()
        os.kill(victim.pid, signal.SIGCONT)
        self._recover("zombies")

    def lagging_spare(self, seconds=0):
        """Kills an owner whose spare has read nothing while decisions went on, and then for so long."""
        self._await_workers()
        self._await("a spare for each partition", self._all_followed)
        (self._orders / "lag").touch()
        for _ in range(3):
            self.await_progress()
        time.sleep(seconds)
        self.kill()
        (self._orders / "lag").unlink()
        self.done["lagging spares"] += 1

    def _all_followed(self):
        return all(any(follows(worker, number) for worker in self.workers) for number in range(PARTITIONS))

    def handover(self):
        self._replace(self.draw.choice(self.workers))
        self._recover("handovers")

    def restart_broker(self):
        """A crash or an orderly stop. With one broker, that is an outage."""
        self._await_workers()
        self.draw.choice(self.brokers).restart(self.draw.choice([0, 30]))
        self._await("every replica", self._all_in_sync)
        self._recover("broker restarts")

    def lose_leader(self):
        """Kills the leader of a journal partition, which comes back only after every cluster has gone on without it."""
        self._await_workers()
        partitions = self._await("the leaders", self._describe)[self.topics.journal]
        leader = self.brokers[self.draw.choice(partitions)["leader"]]
        leader.stop()
        self.await_progress()
        leader.start()
        self._await("every replica", self._all_in_sync)
        self._recover("lost leaders")

    def set_off_bug(self):
        """The other clusters must go on while one is set aside, through a kill too."""
        cluster = self.draw.choice(CLUSTERS)
        self.feed.inject(cluster, World.set_off_bug)
        self._await("a cluster that is set aside", lambda: self._is_paused(cluster, "fault"))
        victim = self._signal_at(None, signal.SIGKILL)
        victim.kill()
        victim.start()
        self.await_progress(but=cluster)
        self.feed.inject(cluster, World.remove_bugs_cause)
        self._recover("bugs")

    def expire_inputs(self):
        """The feed sends a list when it hears of the loss, as the bridge does."""
        place = TopicPartition(self.topics.named("pods"), self.draw.randrange(PARTITIONS))
        with self._outage():
            time.sleep(3)
            records = [
                each for each in read_topics(self.connection, [place.topic]) if each.partition == place.partition
            ]
            self.damage.expired += records
            self._delete_records(place, records[-1].offset + 1)
        self._recover("expiries")

    def revive_rows(self):
        """Always in one cluster, since no replay can follow it from then on. It is paused meanwhile."""
        self.feed.inject(REVIVED, lambda _: [{"type": "PAUSE"}])
        self._await("the pause", lambda: self._is_paused(REVIVED, "switch"))
        with self._outage():
            self.damage.revived_at_us = self.damage.revived_at_us or time.time_ns() // 1000
            rows = [row for row in self._deleted_rows(REVIVED) if self.draw.random() < 0.5]
            self.damage.revived += [row.key for row in rows]
            self._write(rows)
        self.feed.inject(REVIVED, lambda world: [*world.full_list(), {"type": "RESUME"}])
        self._recover("revivals")

    def build_backlog(self):
        with self._outage():
            self.feed.inject(self.draw.choice(CLUSTERS), World.doomed_pod_in_a_backlog)
        self._recover("backlogs")

    @contextmanager
    def _outage(self):
        self._await_workers()
        _stop(self.workers)
        yield
        for worker in self.workers:
            worker.start()

    def _is_paused(self, cluster, cause):
        with suppress(OSError):
            return any(is_paused(worker, cluster, cause) for worker in self.workers)
        return False

    def _deleted_rows(self, cluster):
        """The last value of each of its pods' rows that is no more."""
        for table in TABLES:
            name = self.topics.changelog(table)
            heard = [row for row in list(self.feed.rows[name]) if row.key.startswith(f"{cluster}/".encode())]
            living = {row.key: row.value for row in read_topics(self.connection, [name])}
            last = {row.key: row for row in heard if row.value and (table != "objects" or b"/Pod/" in row.key)}
            yield from (row for key, row in last.items() if not living.get(key))

    def _write(self, rows):
        async def write():
            async with self.connection.producer() as producer:
                for row in rows:
                    await producer.send(row.topic, row.value, row.key, row.partition, headers=FORMAT_HEADERS)
                await producer.flush()

        asyncio.run(write())

    def _delete_records(self, place, end_offset):
        async def delete():
            async with self.connection.admin() as admin:
                return await admin.delete_records({place: RecordsToDelete(end_offset)})

        return asyncio.run(delete())

    def await_progress(self, but=None):
        since = time.time()
        self._await(
            "a Decision in every cluster",
            lambda: all(at > since for name, at in self.feed.heard_at.items() if name != but),
        )

    def await_compaction(self):
        """Each changelog partition in use has lost rows. Only the cleaner can take a journal's first cursors."""

        def compacted():
            records = read_topics(self.connection, [self.topics.changelog("progress")])
            first = {each.partition: each for each in reversed(records) if each.key.endswith(b"/cursor")}
            time.sleep(0.5)
            return first and all(record.offset > 100 for record in first.values())

        self._await("compaction", compacted)

    def wind_down(self):
        """Demands a Decision for every pod and a place for a new one, stops the workers, and collects."""
        self.feed.winding_down = True
        with suppress(AssertionError):  # the auditor reports it, beside what may explain it
            self._await("the last pods' decisions", lambda: not self.feed.undecided())
        self.feed.fall_silent()
        undecided = self.feed.undecided()
        self._await("the last inputs", self._all_taken)
        self._stop_with_nothing_unapplied()
        self.feed.__exit__()
        return collect(self.connection, self.topics, self.feed, undecided, self.damage)

    def stop_at_once(self):
        """For a run whose workers cannot be trusted to go on."""
        self.feed.__exit__()
        for worker in self.workers:
            worker.stop()
        return collect(self.connection, self.topics, self.feed, self.feed.undecided(), self.damage)

    def _stop_with_nothing_unapplied(self):
        """A stopping owner may leave its last tick in the journal, which a replay would take and the tables lack."""
        running = self.workers
        while True:
            _stop(running)
            ends = {each.partition: each.offset + 1 for each in read_topics(self.connection, [self.topics.journal])}
            rows = read_topics(self.connection, [self.topics.changelog("progress")])
            if ends == {
                each.partition: json.loads(each.value)["offset"] for each in rows if each.key.endswith(b"/cursor")
            }:
                return
            running = [self.workers[0].start().wait_ready()]
            time.sleep(2)

    def _all_taken(self):
        async def lag():
            async with self.connection.admin() as admin, self.connection.reader() as consumer:
                committed = await admin.list_consumer_group_offsets(self.topics.group)
                ends = await consumer.end_offsets(list(committed))
                return sum(end - committed[each].offset for each, end in ends.items())

        return asyncio.run(lag()) == 0

    def _signal_at(self, point, number):
        if point is None:
            time.sleep(self.draw.random())
            victim = self.draw.choice([each for each in self.workers if _is_ready(each)] or self.workers)
            os.kill(victim.pid, number)
            return victim
        (self._orders / f"{point}.{number.name}").touch()
        if point in OPENING_POINTS:
            self._replace(self.draw.choice(self.workers))  # so that someone has a partition to open
            self.done["handovers"] += 1
        (taken,) = self._await(f"a worker at {point}", lambda: list(self._orders.glob("taken.*")))
        taken.unlink()
        victim = next((each for each in self.workers if each.pid == int(taken.suffix[1:])), None)
        if victim is None:  # it was the one that has just been replaced
            return self._signal_at(point, number)
        self._await("the signal that a worker sends itself", lambda: _is_stopped_or_dead(victim))
        return victim

    def _await_workers(self):
        """One that is still starting cannot take over, and by design gives up if no broker answers."""
        self._await("every worker to be ready", lambda: all(map(_is_ready, self.workers)))

    def _replace(self, worker):
        worker.stop()
        worker.start()

    def _recover(self, kind):
        self.await_progress()
        self.done[kind] += 1

    def _describe(self):
        async def describe():
            async with self.connection.admin() as admin:
                return {topic["topic"]: topic["partitions"] for topic in await admin.describe_topics()}

        return asyncio.run(describe())

    def _all_in_sync(self):
        time.sleep(0.5)
        return all(len(each["isr"]) == len(self.brokers) for topic in self._describe().values() for each in topic)

    def _await(self, what, find):
        """A worker that ends by itself fails the run."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with suppress(KafkaError, KafkaProblem):
                if found := find():
                    return found
            self.feed.check_running()
            for worker in self.workers:
                if worker.exit_status() not in (None, -signal.SIGKILL):
                    worker.check_running()
            assert time.monotonic() < deadline, f"waited {PATIENCE_SECONDS} s for {what}"
            time.sleep(0.1)


def _stop(workers):
    for worker in workers:
        os.kill(worker.pid, signal.SIGTERM)
    for worker in workers:
        worker.stop()


def _is_stopped_or_dead(worker):
    without_reaping = os.WSTOPPED | os.WEXITED | os.WNOHANG | os.WNOWAIT
    return worker.exit_status() is not None or os.waitid(os.P_PID, worker.pid, without_reaping) is not None


def _is_ready(worker):
    with suppress(OSError):
        return worker.get("/readyz")[0] == 200
    return False
