"""Finds scores that the engine has not kept, by running the pod's cycle again from the checkpoint before.

The worker only passes Kafka's records on. A process of its own parses and replays them, so no decision waits for it.
"""

import asyncio
import gc
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import aclosing, suppress
from typing import BinaryIO

import orjson
from aiokafka.errors import KafkaError

from streams.kafka.connection import Connection, KafkaProblem
from streams.kafka.topics import Topics
from streams.model.base.times import parse_time
from streams.model.events import Batch, Event
from streams.pipeline.journal.export import Batcher, HistoryGone, Part, Stored, Window, read_stored
from streams.pipeline.routes.time_limit import within
from streams.replay.run import Replay
from streams.replay.why.history import PodHistory, no_placement
from streams.replay.why.question import Json

RECALL_SECONDS = 120

_ASK_EXPORT = "run `moorline export --since TIME` into `moorline why POD -`"
_NICENESS = 10
_OBJECTS_PER_COLLECTION = 100_000  # nearly all that a replay makes stays alive


class Recall:
    def __init__(self, connection: Connection, topics: Topics) -> None:
        self._connection = connection
        self._topics = topics
        self._running = asyncio.Lock()

    async def placement(self, answer: Json) -> Json:
        """`answer` is what the engine says of a pod with a node."""
        if "since" not in answer:
            return no_placement("notRunning", f"the worker does not know when a finished pod was placed; {_ASK_EXPORT}")
        if self._running.locked():
            return no_placement("busy", "the worker is replaying another pod's history; ask again shortly")
        try:
            async with self._running:
                return await within(RECALL_SECONDS, self._replay(answer))
        except HistoryGone as problem:
            return no_placement("historyGone", str(problem))
        except TimeoutError:
            return no_placement("timeLimit", f"replaying its history takes more than {RECALL_SECONDS} s; {_ASK_EXPORT}")
        except (KafkaProblem, KafkaError, OSError) as fault:
            return no_placement("failed", f"its history could not be replayed: {str(fault) or type(fault).__name__}")

    async def _replay(self, answer: Json) -> Json:
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe)
        assert child.stdin
        try:
            child.stdin.write(pickle.dumps(answer))
            async with aclosing(read_stored(self._connection, self._topics, _window(answer))) as history:
                async for stored in history:
                    child.stdin.write(pickle.dumps(stored))
                    await child.stdin.drain()
            output, _ = await child.communicate(pickle.dumps(None))
        finally:
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()
        if not output:
            raise OSError("the replay ended with no answer; see the worker's log")
        placement: Json = orjson.loads(output)
        return placement


def _window(answer: Json) -> Window:
    placed_us = parse_time(answer["since"])
    return Window(answer["cluster"], placed_us, placed_us)


def _replay_from(pipe: BinaryIO) -> Json:
    answer = pickle.load(pipe)
    cluster, key = answer["cluster"], "{namespace}/{name}".format(**answer["pod"])
    replay, history = Replay(warn=lambda _: None, explain=key), PodHistory(key)
    for batch in _batches(iter(lambda: pickle.load(pipe), None), _window(answer)):
        if step := replay.step(cluster, batch):
            history.hear(step.records, step.tally.choices)
    return history.describe_placement(answer, replay.checkpoints_us.get(cluster))


def _batches(history: Iterator[Stored], window: Window) -> Iterator[Batch]:
    """The parts of a checkpoint make one batch."""
    batcher, parts_us = Batcher(window), 0
    parts: list[Event] = []
    for stored in history:
        if taken := batcher.take(stored):
            if isinstance(stored, Part):
                parts, parts_us = [*parts, *taken.batch.events], taken.batch.time_us
                continue
            if parts:
                yield Batch(parts_us, parts)
                parts = []
            yield taken.batch


if __name__ == "__main__":
    os.nice(_NICENESS)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    with suppress(EOFError, KeyboardInterrupt):  # the worker has ended
        sys.stdout.buffer.write(orjson.dumps(_replay_from(sys.stdin.buffer)))
    gc.freeze()  # or the answer would wait while Python takes the engine apart
