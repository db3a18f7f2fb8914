"""Writes one cluster's feed: its events, and the markers that say whether it is whole and alive."""

import uuid
from collections.abc import Iterable, Sequence

from streams.kafka.producer import EventProducer, Input, event_input
from streams.model.base.times import SECOND_US
from streams.model.events import Event, Heartbeat, Sync
from streams.model.kinds.registry import FIRST_RELEASE_KINDS, KINDS

STORED_KINDS = tuple(dict.fromkeys(kind.stored_as for kind in KINDS.values()))


class ClusterFeed:
    """A kind's markers and events share one partition, the same that any other `EventProducer` picks for them.

    Each call returns once the broker has its records. Tasks may share a feed, if each kind is left to one task.
    """

    def __init__(self, producer: EventProducer, cluster: str, kinds: Sequence[str] = STORED_KINDS) -> None:
        self.kinds = tuple(kinds)  # all that this feed carries; a change takes effect with the next `begin`
        self._producer = producer
        self._cluster = cluster
        self._list_ids: dict[str, str] = {}

    async def begin(self, *kinds: str) -> None:
        """Call it before listing. The cluster is paused until `end`; after a failure, begin again."""
        self._list_ids |= dict.fromkeys(kinds, uuid.uuid4().hex)
        await self.send(Sync("begin", kind, self._named_with(kind), self._list_ids[kind]) for kind in kinds)

    async def end(self, *kinds: str) -> None:
        """Deletes every object of these kinds that was not sent since `begin`. Never call it after a failed list."""
        await self.send([Sync("end", kind, list_id=self._list_ids[kind]) for kind in kinds])

    async def heartbeat(self, valid_seconds: float) -> None:
        """From the first one on, the cluster is paused whenever they stop."""
        await self.send([Heartbeat(round(valid_seconds * SECOND_US))])

    async def send(self, events: Iterable[Event]) -> None:
        """Sends only the fields that Moorline reads."""
        await self.send_inputs(event_input(event, self._cluster) for event in events)

    async def send_inputs(self, inputs: Iterable[Input]) -> None:
        await self._producer.send_inputs(each._replace(cluster=self._cluster) for each in inputs)

    def _named_with(self, kind: str) -> tuple[str, ...]:
        """The `kinds` of this kind's begin, such that a worker of format 1 takes every list that it can read.

        No worker goes on early for that. Each later kind shares its partition with one that is named, and a feed begins
        all its lists before it ends any.
        """
        if kind not in FIRST_RELEASE_KINDS:
            return self.kinds
        return tuple(each for each in self.kinds if each in FIRST_RELEASE_KINDS)
