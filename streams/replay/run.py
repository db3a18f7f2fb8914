"""Runs one engine for each cluster over a history."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson

from streams.engine.engine import Engine
from streams.engine.policy import Policy
from streams.model import limits
from streams.model.documents import UnreadableFile
from streams.model.encode import encode_record
from streams.model.events import PolicyChange
from streams.model.records import Record
from streams.model.times import parse_time
from streams.policy import Config, load_config, read_policy
from streams.replay.batching import cut_batches
from streams.replay.inputs import Input, check_policy_change, read_inputs


@dataclass(slots=True)
class Replay:
    """One run. The counts grow as it goes, so that another thread can show its progress."""

    warn: Callable[[str], None]
    config: Config | None = None  # takes the place of every configuration in the history
    now_us: int | None = None
    explain: bool = False

    events: int = field(default=0, init=False)
    batches: int = field(default=0, init=False)
    skipped: Counter[str] = field(default_factory=Counter, init=False)  # by kind
    engines: dict[str, Engine] = field(default_factory=dict, init=False)  # by cluster

    def run(self, files: Iterable[str]) -> Iterator[list[Record]]:
        """Yields each batch's records. Raises UnreadableFile, or ConfigError for a wrong POLICY event."""
        for cluster, batch in cut_batches(self._read(files), self.now_us):
            if cluster not in self.engines:
                self.engines[cluster] = Engine(cluster, self._read_policy, explain=self.explain)
            step = self.engines[cluster].step(batch)
            self.batches += 1
            for warning in step.warnings:
                self.warn(warning)
            yield step.records
        if self.now_us is not None and all(engine.now_us != self.now_us for engine in self.engines.values()):
            self.warn("--now had no effect: it applies only where no event carries a time")

    def _read(self, files: Iterable[str]) -> Iterator[Input]:
        clusters: set[str] = set()
        for file in files:
            for item in read_inputs(file):
                clusters.add(item.cluster)
                if len(clusters) > limits.MOST_CLUSTERS:
                    raise UnreadableFile(f"{item.place}: a replay takes at most {limits.MOST_CLUSTERS:,} clusters")
                self.events += len(item.parsed.events)
                if item.parsed.skipped:
                    self.skipped.update(item.parsed.skipped)
                for index, event in enumerate(item.parsed.events):
                    if isinstance(event, PolicyChange):
                        item.parsed.events[index] = self._settle(event, item.place)
                yield item

    def _settle(self, change: PolicyChange, place: str) -> PolicyChange:
        # An overridden change stays in the history, because a cluster's first one ends a pause.
        if self.config is not None:
            return PolicyChange(self.config.json, change.shadow)
        for warning in check_policy_change(change, place):
            self.warn(warning)
        return change

    def _read_policy(self, config: bytes | None) -> Policy:
        return read_policy(config if self.config is None else self.config.json)


def replay_files(
    *files: str | os.PathLike[str],
    config: str | os.PathLike[str] | None = None,
    now: str | None = None,
    explain: bool = False,
) -> Iterator[dict[str, Any]]:
    """`moorline replay` for programs: yields the records in their JSON form. `now` is RFC 3339.

    Raises ConfigError or UnreadableFile. Warnings go to Python's `warnings`.
    """
    loaded = None if config is None else load_config(config)
    for warning in loaded.warnings if loaded else ():
        warnings.warn(warning, stacklevel=2)
    replay = Replay(warnings.warn, loaded, None if now is None else parse_time(now), explain)
    steps = replay.run([os.fspath(file) for file in files])
    return (orjson.loads(encode_record(record)) for records in steps for record in records)
