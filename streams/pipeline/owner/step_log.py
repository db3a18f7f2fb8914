"""What an operator should find in a worker's log: pauses, changes of policy, dead letters and the engines' warnings."""

import logging
import time
from collections import Counter

from streams.model.events import PolicyChange
from streams.model.records import DeadLetter
from streams.pipeline.owner.state import TimedStep
from streams.replay.lists.causes import describe_pause
from streams.telemetry.reading import policy_checksum

log = logging.getLogger(__name__)

# A broken producer can send thousands of dead letters a second. Those beyond this many in a period are only counted.
_MOST_DEAD_LETTERS = 10
_PERIOD_SECONDS = 60


class StepLog:
    def __init__(self) -> None:
        self._pause_causes: dict[str, list[str]] = {}  # as last logged, by cluster
        self._removed: set[str] = set()
        self._dead_letters: Counter[str] = Counter()  # in this period, by cluster
        self._period_ends_at = 0.0

    def write(self, timed: TimedStep) -> None:
        """Call it once the step is committed."""
        cluster, batch, newest_input_us = timed.taken
        for warning in timed.step.warnings:
            log.warning("cluster %r: %s", cluster, warning)
        for event in batch.events if newest_input_us is None else ():  # a policy is never an input
            if isinstance(event, PolicyChange):
                shadow = ", in shadow" if event.shadow else ""
                log.info("cluster %r now follows the policy %s%s", cluster, policy_checksum(event), shadow)
        for record in timed.step.records:
            if type(record) is DeadLetter:
                self._write_dead_letter(record)
        if not timed.is_removed:
            self._removed.discard(cluster)
            self._write_pause(cluster, [cause for cause in timed.pause_causes if cause != "policy"])
        elif cluster not in self._removed:
            self.forget(cluster)
            self._removed.add(cluster)
            log.info("cluster %r is removed", cluster)

    def write_counts(self) -> None:
        """Call it every few seconds."""
        if self._dead_letters and time.monotonic() >= self._period_ends_at:
            for cluster, count in sorted(self._dead_letters.items()):
                if count > _MOST_DEAD_LETTERS:
                    more = count - _MOST_DEAD_LETTERS
                    log.warning("cluster %r: further dead letters: %d; `moorline tail` shows them", cluster, more)
            self._dead_letters.clear()

    def forget(self, cluster: str) -> None:
        self._pause_causes.pop(cluster, None)
        self._removed.discard(cluster)

    def _write_pause(self, cluster: str, causes: list[str]) -> None:
        if causes == self._pause_causes.get(cluster, []):
            return
        self._pause_causes[cluster] = causes
        if causes:
            level = logging.INFO if causes == ["list"] else logging.WARNING  # every feed begins with lists
            log.log(level, "cluster %r is paused: %s", cluster, "; and ".join(map(describe_pause, causes)))
        else:
            log.info("cluster %r is no longer paused", cluster)

    def _write_dead_letter(self, letter: DeadLetter) -> None:
        """Without its payload, which a log's readers may not be meant to see."""
        if not self._dead_letters:
            self._period_ends_at = time.monotonic() + _PERIOD_SECONDS
        self._dead_letters[letter.cluster] += 1
        if self._dead_letters[letter.cluster] <= _MOST_DEAD_LETTERS:
            source = letter.source
            place = f" at offset {source.offset} of {source.topic}/{source.partition}" if source.topic else ""
            fault = f"{letter.field}: {letter.message}" if letter.field else letter.message
            log.warning("cluster %r: a dead letter%s: %s", letter.cluster, place, fault)
