"""Runs one engine for each cluster over a history."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson

from streams.engine.base.step import Step
from streams.engine.engine import Engine
from streams.engine.state.policy import Policy
from streams.model.base import limits
from streams.model.base.times import parse_time
from streams.model.codec.generated_names import GeneratedNames
from streams.model.events import AwaitPolicy, Batch, Checkpoint, Event, PolicyChange
from streams.model.files.documents import UnreadableFile
from streams.model.records import Record, encode_record
from streams.plugins.registry import PLUGINS
from streams.policy import Config, ConfigError, load_config, read_policy
from streams.replay.batching import cut_batches
from streams.replay.checkpoints import begins_with_checkpoint, restore_engine
from streams.replay.completeness import Completeness
from streams.replay.inputs import Input, check_policy_change, read_inputs


@dataclass(slots=True)
class Replay:
    """One run. The counts grow as it goes, so that another thread can show its progress."""

    warn: Callable[[str], None]
    config: Config | None = None  # takes the place of every configuration in the history
    now_us: int | None = None
    explain: bool | str = False  # for all pods, or for the one with this key
    shadow: bool = False  # makes every policy a shadow run

    events: int = field(default=0, init=False)
    batches: int = field(default=0, init=False)
    skipped: Counter[str] = field(default_factory=Counter, init=False)  # by kind
    engines: dict[str, Engine] = field(default_factory=dict, init=False)  # by cluster
    checkpoints_us: dict[str, int] = field(default_factory=dict, init=False)  # of the clusters that began with one
    exported: set[str] = field(default_factory=set, init=False)  # the clusters whose history a worker wrote

    def run(self, files: Iterable[str]) -> Iterator[list[Record]]:
        """Yields each batch's records. Raises UnreadableFile, or ConfigError for a wrong POLICY event."""
        for cluster, batch in self.read_batches(files):
            if step := self.step(cluster, batch):
                yield step.records
        if self.now_us is not None and all(engine.now_us != self.now_us for engine in self.engines.values()):
            self.warn("--now had no effect: it applies only where no event carries a time")

    def read_batches(self, files: Iterable[str]) -> Iterator[tuple[str, Batch]]:
        """Each with its cluster, and with `config` and `shadow` applied to its POLICY events."""
        return cut_batches(self._read(files), self.now_us)

    def step(self, cluster: str, batch: Batch) -> Step | None:
        """A cluster's first batch makes its engine. None for a checkpoint, unless it is given another policy."""
        if cluster not in self.engines:
            if begins_with_checkpoint(batch):
                batch = Batch(batch.time_us, self._restore(cluster, batch))
                if not batch.events:
                    return None
            else:
                batch = Batch(batch.time_us, self._start(cluster, batch))
        step = self.engines[cluster].step(batch)
        self.batches += 1
        for warning in step.warnings:
            self.warn(warning)
        return step

    def _start(self, cluster: str, batch: Batch) -> list[Event]:
        """Returns the events of the first cycle. Only a policy can begin a shadow run."""
        self.engines[cluster] = Engine(cluster, PLUGINS, self._read_policy, explain=self.explain)
        if self.shadow and not any(isinstance(event, AwaitPolicy) for event in batch.events):
            return [self._override(PolicyChange(None)), *batch.events]
        return list(batch.events)

    def _restore(self, cluster: str, batch: Batch) -> list[Event]:
        """Returns the events that remain to be applied."""
        engine = self.engines[cluster] = restore_engine(cluster, batch, explain=self.explain)
        self.checkpoints_us[cluster] = batch.time_us
        events: list[Event] = [event for event in batch.events if not isinstance(event, Checkpoint)]
        if engine.policy_change and (wanted := self._override(engine.policy_change)) != engine.policy_change:
            return [wanted, *events]
        return events

    def _read(self, files: Iterable[str]) -> Iterator[Input]:
        clusters: set[str] = set()
        completeness, names, file = Completeness(), GeneratedNames(), ""
        for file in files:
            for item in read_inputs(file, names, self.warn):
                clusters.add(item.cluster)
                if len(clusters) > limits.MOST_CLUSTERS:
                    raise UnreadableFile(f"{item.place}: a replay takes at most {limits.MOST_CLUSTERS:,} clusters")
                completeness.see(item)
                self.events += len(item.parsed.events)
                if item.parsed.skipped:
                    self.skipped.update(item.parsed.skipped)
                for index, event in enumerate(item.parsed.events):
                    if isinstance(event, PolicyChange):
                        item.parsed.events[index] = self._settle(event, item.place, item.cluster in self.exported)
                    elif isinstance(event, AwaitPolicy | Checkpoint):
                        self.exported.add(item.cluster)
                yield item
        for warning in completeness.warnings(file):
            self.warn(warning)

    def _settle(self, change: PolicyChange, place: str, is_exported: bool) -> PolicyChange:
        # An overridden change stays in the history, because a cluster's first one ends a pause.
        if self.config is None:
            try:
                findings = check_policy_change(change, place)
            except ConfigError as error:
                if not is_exported:
                    raise
                findings = [f"{fault}; passed over, as a worker of this release does" for fault in error.faults]
            for warning in findings:
                self.warn(warning)
        return self._override(change)

    def _override(self, change: PolicyChange) -> PolicyChange:
        return PolicyChange(change.config if self.config is None else self.config.json, change.shadow or self.shadow)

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
