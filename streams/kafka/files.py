"""Sends the events in files to the input topics."""

import asyncio
import queue
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import orjson

from streams.kafka.admin import MAX_RECORD_BYTES
from streams.kafka.connection import Connection
from streams.kafka.producer import Input, event_input, event_producer, route
from streams.kafka.topics import Topics
from streams.model.codec.control import FILES_ONLY
from streams.model.codec.reading import read_event
from streams.model.events import Event, Rejected, Sync
from streams.model.files.documents import read_documents
from streams.model.records import Source

_QUEUED_INPUTS = 5000


class FileInputs:
    """Checks each event. A good one is sent slim; a bad one as it is, so that it becomes a DeadLetter."""

    def __init__(self, cluster: str, report: Callable[[Rejected], None]) -> None:
        self.topics: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self.clusters: set[str] = set()
        self.documents = 0
        self.markers = 0
        self.unreadable = 0
        self._cluster = cluster
        self._report = report

    def read(self, names: Iterable[str]) -> Iterator[Input]:
        for name in names:
            for document in read_documents(name):
                self.documents += 1
                for each in self._read_document(document.json, Source(file=name, line=document.line), self._cluster):
                    self.topics[each.topic] += 1
                    self.clusters.add(each.cluster)
                    yield each

    def _read_document(self, text: bytes, source: Source, cluster: str) -> Iterator[Input]:
        plain = _loads(text)
        if isinstance(plain, dict) and plain.get("type") in FILES_ONLY:
            self.skipped[plain["type"]] += 1
            return
        parsed = read_event(text, source)
        cluster = parsed.cluster or cluster
        faults = [event for event in parsed.events if isinstance(event, Rejected)]
        if not faults:
            self.skipped.update(parsed.skipped)
            yield from (self._slim(event, source, cluster) for event in parsed.events)
        elif items := _items(plain):
            for item in items:
                yield from self._read_document(orjson.dumps(item), source, cluster)
        else:
            yield self._unreadable(faults[0], text, cluster)

    def _slim(self, event: Event, source: Source, cluster: str) -> Input:
        self.markers += isinstance(event, Sync)
        slim = event_input(event, cluster)
        value = slim.value or b""
        if len(value) > MAX_RECORD_BYTES:
            fault = Rejected(source, "", f"the event takes {len(value):,} bytes, which is more than Kafka takes", "")
            return self._unreadable(fault, value, cluster)
        return slim

    def _unreadable(self, fault: Rejected, text: bytes, cluster: str) -> Input:
        self.unreadable += 1
        self._report(fault)
        topic, key = route(_loads(text))
        return Input(topic, key and key[:1024], text[:MAX_RECORD_BYTES], cluster)


def _loads(text: bytes) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return None


def _items(plain: Any) -> list[Any]:
    """The items of a list, each able to stand alone. Nothing if this is no list."""
    kind = plain.get("kind") if isinstance(plain, dict) else None
    if not (isinstance(kind, str) and kind.endswith("List") and isinstance(plain.get("items"), list)):
        return []
    inherited = {"apiVersion": plain.get("apiVersion"), "kind": kind.removesuffix("List")} if kind != "List" else {}
    return [inherited | item if isinstance(item, dict) else item for item in plain["items"]]


def send_as_they_come(connection: Connection, topics: Topics, inputs: Iterable[Input]) -> None:
    """`inputs` may block, as a pipe from a watch does, so Kafka is served from another thread."""
    waiting: queue.Queue[Input | None] = queue.Queue(_QUEUED_INPUTS)
    settled = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(asyncio.run, _send_queued(connection, topics, waiting, settled))
        sending.add_done_callback(lambda _: settled.set())
        try:
            settled.wait()
            if not sending.done():
                for each in inputs:
                    _put(waiting, each, sending)
        finally:
            _put(waiting, None, sending)  # what was read before a fault in a file is still sent
        sending.result()


def _put(waiting: queue.Queue[Input | None], item: Input | None, sending: Future[None]) -> None:
    while not sending.done():
        with suppress(queue.Full):
            return waiting.put(item, timeout=0.1)
    return sending.result()


async def _send_queued(
    connection: Connection, topics: Topics, waiting: queue.Queue[Input | None], connected: threading.Event
) -> None:
    async with event_producer(connection, topics) as producer:
        connected.set()
        while True:
            taken = [await asyncio.to_thread(waiting.get)]
            taken += [waiting.get_nowait() for _ in range(waiting.qsize())]
            await producer.send_inputs(each for each in taken if each is not None)
            if taken[-1] is None:
                return
