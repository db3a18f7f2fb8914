"""Koordinator's node reservation."""

import json

import pytest

from streams.model.codec.writing import read_object
from tests.model.samples import manifest, only

WHOLE = {"cpu": 8000, "memory": 100, "kubernetes.io/batch-cpu": 4000}


def allocatable(reservation):
    text = reservation if isinstance(reservation, str) else json.dumps(reservation)
    metadata = {"annotations": {"node.koordinator.sh/reservation": text}}
    upsert = only(manifest("Node", metadata=metadata, status={"allocatable": WHOLE | {"cpu": "8"}}))
    assert read_object("Node", upsert.source) == upsert.object
    return upsert.object.allocatable


@pytest.mark.parametrize(
    ("reservation", "left"),
    [
        ({"resources": {"cpu": 0.5, "memory": "30"}}, {"cpu": 7500, "memory": 70}),
        ({"resources": {"memory": "1Gi", "example.com/gpu": 1}, "applyPolicy": "Default"}, {"memory": 0}),
        ({"resources": {"kubernetes.io/batch-cpu": 1000}}, {}),
        ({"resources": {"cpu": 1}, "reservedCPUs": "0-3,8"}, {"cpu": 3000}),
        ({"resources": {"cpu": 1}, "reservedCPUs": "", "applyPolicy": None}, {"cpu": 7000}),
        ({"reservedCPUs": "2-4,0-3,1,1"}, {"cpu": 3000}),
        ({"reservedCPUs": "0-999999999"}, {"cpu": 0}),
    ],
)
def test_what_is_reserved_comes_off(reservation, left):
    assert allocatable(reservation) == WHOLE | left


@pytest.mark.parametrize(
    "flaw",
    [
        {"applyPolicy": "ReservedCPUsOnly"},
        {"resources": {"memory": 1, "cpu": "-1"}},
        {"resources": {"memory": 1, "cpu": {}}},
        *[{"reservedCPUs": cpus} for cpus in ("3-1", "0,", "0-", "all", 3, "9" * 5000)],
    ],
)
def test_one_flaw_turns_the_whole_reservation_off(flaw):
    assert allocatable({"resources": {"memory": 1}} | flaw) == WHOLE


@pytest.mark.parametrize("text", ["", "{", "[]", "null"])
def test_text_that_is_no_json_object_is_ignored(text):
    assert allocatable(text) == WHOLE
