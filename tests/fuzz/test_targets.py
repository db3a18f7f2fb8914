"""Keeps the fuzz targets in working order, with no atheris."""

import pytest

from tests.fuzz.extremes import run, uniform_variations
from tests.fuzz.targets import TARGETS
from tests.fuzz.world import HISTORY, POLICY

EXTREME_HISTORIES = dict(uniform_variations([POLICY, *HISTORY]))


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.__name__)
def test_each_target_passes_on_its_seeds(target):
    for seed in TARGETS[target]:
        target(seed)


@pytest.mark.parametrize("history", EXTREME_HISTORIES.values(), ids=EXTREME_HISTORIES)
def test_extreme_times_and_amounts_are_decided(history):
    records = run(history)
    assert "DeadLetter" not in [record["kind"] for record in records]
    assert {"picky", "w-0", "w-1", "urgent"} <= {record["pod"]["name"] for record in records if "status" in record}
