"""Notices what an exported history has lost.

A cluster's export begins with a CHECKPOINT, or with AWAIT_POLICY if the cluster is new, and ends with a last TICK.
"""

from collections.abc import Iterator
from contextlib import suppress

import orjson

from streams.model.base.times import format_time
from streams.model.events import AwaitPolicy, Checkpoint
from streams.model.files.documents import UnreadableFile
from streams.replay.inputs import Input


class Completeness:
    def __init__(self) -> None:
        self._times_us: dict[str, int | None] = {}  # the last of each cluster seen
        self._begun: set[str] = set()
        self._ended: set[str] = set()
        self._unfinished: dict[str, Checkpoint] = {}  # the last part so far

    def see(self, item: Input) -> None:
        """Raises UnreadableFile if a checkpoint is not whole, or not at the start."""
        cluster, events, time_us = item.cluster, item.parsed.events, item.parsed.time_us
        first = events[0] if events else None
        if isinstance(first, Checkpoint):
            self._see_part(item, first)
        elif cluster in self._unfinished:
            raise self._lacks_parts(item.place, cluster)
        elif isinstance(first, AwaitPolicy):
            self._begun.add(cluster)
        elif first is None and _is_last_tick(item):
            self._ended.add(cluster)
        if time_us is not None or (events and cluster not in self._times_us):
            self._times_us[cluster] = time_us

    def warnings(self, file: str) -> Iterator[str]:
        """Call it after the last input, which was in `file`. Raises UnreadableFile as `see` does."""
        for cluster in self._unfinished:
            raise self._lacks_parts(file, cluster)
        for cluster in sorted(self._ended - self._begun):
            yield (
                f"the history of cluster {cluster!r} starts without a checkpoint: its first lines are missing, and "
                "with them the earlier nodes, pods and policy, so these are not the records that were sent"
            )
        for cluster in sorted(self._begun - self._ended):
            time_us = self._times_us[cluster]
            where = "" if time_us is None else f" at {format_time(time_us)}"
            yield (
                f"the history of cluster {cluster!r} is cut off{where}: the TICK that ends an export is missing, "
                "and so may be later batches and the rest of the last one"
            )

    def _see_part(self, item: Input, part: Checkpoint) -> None:
        cluster = item.cluster
        previous = self._unfinished.pop(cluster, None)
        if previous is None and cluster in self._times_us:
            raise UnreadableFile(
                f"{item.place}: a checkpoint must begin the history of cluster {cluster!r}; replay one export at a time"
            )
        due = previous.part + 1 if previous else 1
        if part.part != due or (previous and self._times_us[cluster] != item.parsed.time_us):
            raise UnreadableFile(
                f"{item.place}: the checkpoint of cluster {cluster!r} lacks part {due} of {part.parts}"
            )
        self._begun.add(cluster)
        if part.part < part.parts:
            self._unfinished[cluster] = part

    def _lacks_parts(self, place: str, cluster: str) -> UnreadableFile:
        last = self._unfinished[cluster]
        return UnreadableFile(
            f"{place}: the checkpoint of cluster {cluster!r} is cut off after part {last.part} of {last.parts}"
        )


def _is_last_tick(item: Input) -> bool:
    if item.parsed.time_us is not None and b'"last"' in item.document.json:
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(item.document.json).get("last") is True
    return False
