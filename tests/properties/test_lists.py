"""Listing changes no decision, and a reading outlives any step."""

from functools import partial

import msgspec

from streams.cli.output.lists.tables import TABLES, table_of
from streams.engine.base.stages import run_to_end
from streams.replay.lists.causes import pause_causes
from streams.replay.lists.evictions import LatestEvictions
from streams.replay.lists.pages import LISTS, read_list
from streams.replay.lists.pending import add_messages
from streams.replay.lists.status import read_status
from tests.properties.history import play
from tests.properties.seeds import for_seeds
from tests.scenario import Scenario


def readings_of(engine):
    return {name: read_list(name, engine, LatestEvictions()) for name in LISTS} | {"status": read_status(engine, None)}


@partial(for_seeds, lambda seed: seed % 4 == 1)
def test_lists_agree_with_the_engine_and_change_no_record_or_row(seed):
    asked, begun = Scenario(), []
    for cycle in play(seed):
        assert asked.run(cycle.batch) == cycle.records
        assert asked.rows == cycle.rows
        engine = asked.engine
        # Each of these takes one stage between two steps.
        begun = [reading for reading in (*begun, *readings_of(engine).values()) if next(reading, "ended") is None]
        found = {name: run_to_end(reading) for name, reading in readings_of(engine).items()}
        run_to_end(add_messages(engine, found["pending"]))
        waiting = sum(pod.pending for pod in engine.cluster.pods.values())
        assert sum(each.pods for each in found["pending"]) == found["status"]["waiting"]["pods"] == waiting
        assert len(found["nodes"]) == engine.cluster.nodes.count
        assert pause_causes(engine) == [
            cause for (cause,), applies in asked.gauge("moorline_paused").items() if applies
        ]
        assert found["status"]["gated"] == asked.gauge("scheduler_pending_pods")["gated",]
        for amounts in (each for quota in found["quotas"] for each in quota.resources.values()):
            assert sum(loan.amount for loan in amounts.lenders) == amounts.borrowed or len(amounts.lenders) == 5
            assert amounts.lent <= max(0, amounts.guarantee - amounts.used)
        for name in TABLES:
            assert table_of(name, msgspec.to_builtins(found[name]), found["status"]["time"])
        assert engine.wake_us == cycle.wake_us
