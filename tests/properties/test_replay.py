"""The same batches give the same bytes."""

import os
import subprocess
import sys
from pathlib import Path

from tests.properties.history import play
from tests.properties.seeds import for_many_seeds
from tests.scenario import Scenario, batch_of

PRINT_HISTORIES = """
from tests.properties.history import play
for seed in range(10):
    for cycle in play(seed):
        print(cycle.records, list(cycle.rows.values()))
from tests.properties.rebalance import services
for seed in range(3):
    print([(step.records, list(step.rows.values())) for step in services.play(seed)[:60]])
"""


@for_many_seeds
def test_a_second_engine_gives_the_same_records_and_rows(seed):
    second = Scenario()
    for cycle in play(seed):
        assert second.run(batch_of(cycle.time_us, cycle.events)) == cycle.records
        assert second.rows == cycle.rows


def test_the_hash_seed_changes_no_record_and_no_row():
    first, *others = (print_histories(hash_seed) for hash_seed in ("0", "1", "4242"))
    assert any("Scheduled" in line for line in first)
    for other in others:
        for line, other_line in zip(first, other, strict=True):
            assert other_line == line


def print_histories(hash_seed):
    command, root = [sys.executable, "-c", PRINT_HISTORIES], Path(__file__).parents[2]
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    return subprocess.check_output(command, cwd=root, env=environment, text=True).splitlines()
