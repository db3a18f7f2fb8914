"""Watches a cycle turn by turn. Its records alone do not show a Decision that a later one replaced."""

import itertools
import json
from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import patch

from streams.engine.cycle import Cycle
from streams.model.records import encode_record
from tests.twins.world import Hold

MOST_TURNS = 10_000


class Turn(NamedTuple):
    key: str  # of the pod that began it
    is_spare: bool
    holds: dict  # by pod key, before it
    records: list[dict]  # its Decisions and Evictions, whether or not they were sent
    undone: set[str]  # the keys of the pods whose placement it took back
    earmark: dict | None  # its note, before it

    def of_kind(self, kind):
        return [record for record in self.records if record["kind"] == kind]


@contextmanager
def traced():
    """Gives a list that is filled with the turns that made a record or took a placement back."""
    turns, take_turns, numbers = [], Cycle._take_turns, itertools.count()

    def watch(cycle, pods, take):
        cluster, is_spare = cycle._cluster, take != cycle._take_turn

        def watched(pod):
            assert next(numbers) < MOST_TURNS, "the cycle does not end"
            holds, count, placed = holds_of(cluster), len(cluster.records), set(cluster.unbound)
            earmark = cluster.store.note("earmark")
            take(pod)
            records = [json.loads(encode_record(record)) for record in cluster.records[count:]]
            if records or (placed - cluster.unbound.keys()):
                turns.append(Turn(pod.key, is_spare, holds, records, placed - cluster.unbound.keys(), earmark))

        return take_turns(cycle, pods, watched)

    with patch.object(Cycle, "_take_turns", watch):
        yield turns


def holds_of(cluster):
    nominations = ((pod.key, pod.nomination) for pod in cluster.nominees.node_of if pod.nomination)
    return {
        key: Hold(each.node, each.exclusive, set(each.victims), each.group, each.excused) for key, each in nominations
    }
