"""Sends the events in files to the input topics."""

import asyncio
import queue
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import msgspec
import orjson

from streams.kafka.admin import MAX_RECORD_BYTES
from streams.kafka.connection import Connection
from streams.kafka.producer import Input, event_input, event_producer, route
from streams.kafka.topics import Topics
from streams.model.base.decode import DECODE_ERRORS
from streams.model.base.faults import WITHHELD
from streams.model.codec.control import FILES_ONLY
from streams.model.codec.generated_names import GeneratedNames
from streams.model.codec.payload import make_payload
from streams.model.codec.reading import WATCH_TYPES, read_event
from streams.model.events import Event, Rejected, Sync
from streams.model.files.documents import read_documents
from streams.model.records import Source

_QUEUED_INPUTS = 5000

_decode_exactly = msgspec.json.Decoder(float_hook=msgspec.Raw).decode  # so that a label such as 1.10 keeps its text


class FileInputs:
    """Checks each event. A bad one is sent too, so that it becomes a DeadLetter."""

    def __init__(self, cluster: str, report: Callable[[Rejected], None]) -> None:
        self.topics: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self.clusters: set[str] = set()
        self.empty_files: list[str] = []
        self.documents = 0
        self.markers = 0
        self.unreadable = 0
        self._cluster = cluster
        self._report = report
        self._names = GeneratedNames()

    def read(self, names: Iterable[str]) -> Iterator[Input]:
        for name in names:
            documents_before = self.documents
            for document in read_documents(name):
                self.documents += 1
                for each in self._read_document(document.json, Source(file=name, line=document.line), self._cluster):
                    self.topics[each.topic] += 1
                    self.clusters.add(each.cluster)
                    yield each
            if self.documents == documents_before:
                self.empty_files.append(name)

    def _read_document(self, text: bytes, source: Source, cluster: str) -> Iterator[Input]:
        plain = _loads(text)
        if isinstance(plain, dict) and plain.get("type") in FILES_ONLY:
            self.skipped[plain["type"]] += 1
            return
        text, parsed = self._names.read(text, source, cluster)
        cluster = parsed.cluster or cluster
        faults = [event for event in parsed.events if isinstance(event, Rejected)]
        if not faults:
            self.skipped.update(parsed.skipped)
            yield from (self._slim(event, source, cluster) for event in parsed.events)
        elif items := _items(text):
            yield from self._read_items(items, faults, source, cluster)
        else:
            yield self._unreadable(faults[0], _pruned(text, faults[0]), cluster)

    def _read_items(
        self, items: dict[str, Any], faults: list[Rejected], source: Source, cluster: str
    ) -> Iterator[Input]:
        """One by one, so that each goes to its own topic. `faults` are those of the whole list."""
        by_path = {fault.field: fault for fault in faults}
        for path, item in items.items():
            text = msgspec.json.encode(item)
            if path in by_path and not isinstance(item, dict | list):  # only its place in the list says which it is
                yield self._unreadable(by_path[path], text, cluster)
            else:
                yield from self._read_document(text, source, cluster)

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


def _pruned(text: bytes, fault: Rejected) -> bytes:
    """Only the fields that Moorline reads, since any other may hold a secret. The result is a DeadLetter too."""
    pruned = make_payload(text).encode()
    is_unreadable = any(isinstance(event, Rejected) for event in read_event(pruned, fault.source).events)
    return pruned if is_unreadable else WITHHELD.encode()


def _loads(text: bytes) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return None


def _items(text: bytes) -> dict[str, Any]:
    """The items of a list or an array by their paths, each able to stand alone. Nothing for any other document."""
    try:
        plain = _decode_exactly(text)
    except DECODE_ERRORS:
        return {}
    if isinstance(plain, dict) and plain.get("type") in WATCH_TYPES:
        inner = _items(msgspec.json.encode(plain.get("object")))
        return {path: plain | {"object": item} if isinstance(item, dict) else item for path, item in inner.items()}
    if isinstance(plain, list) and any(isinstance(item, dict) for item in plain):
        return {f"[{index}]": item for index, item in enumerate(plain)}
    kind = plain.get("kind") if isinstance(plain, dict) else None
    if not (isinstance(kind, str) and kind.endswith("List") and isinstance(plain.get("items"), list)):
        return {}
    inherited = {"apiVersion": plain.get("apiVersion"), "kind": kind.removesuffix("List")} if kind != "List" else {}
    items = [inherited | item if isinstance(item, dict) else item for item in plain["items"]]
    return {f"items[{index}]": item for index, item in enumerate(items)}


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
