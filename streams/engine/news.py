"""What the changes at hand mean to each plugin."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from streams.engine.changes import Changes
from streams.engine.columns import At
from streams.engine.plugin import WakeTest
from streams.engine.pods import NO_SLOT, NodeState, PodState


@dataclass(slots=True)
class News:
    changes: Changes
    eased: dict[str, Collection[NodeState]]  # by plugin
    tests: dict[str, WakeTest]  # likewise
    woken: list[PodState]

    def eased_slots(self, plugins: Iterable[str]) -> At | None:
        slots = list({node.slot for name in plugins for node in self.eased.get(name, ())} - {NO_SLOT})
        if not slots:
            return None
        return slots[0] if len(slots) == 1 else np.array(slots)
