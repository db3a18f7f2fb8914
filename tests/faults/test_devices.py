"""The audit of devices finds what is given twice in forged Decisions, and passes what may be shared."""

import json

import pytest

from tests.faults.devices import DEVICE_ALLOCATED, DRIVER, given_twice


def with_devices(claim, *devices, pool="n1"):
    results = [{"request": "gpu", "driver": DRIVER, "pool": pool, "device": device} for device in devices]
    return {"node": "n1", "resourceClaims": [{"claim": claim, "allocation": {"devices": {"results": results}}}]}


def with_share(core, ratio, minor=0, node="n1"):
    amounts = {"koordinator.sh/gpu-core": str(core), "koordinator.sh/gpu-memory-ratio": str(ratio)}
    annotation = json.dumps({"gpu": [{"minor": minor, "resources": amounts}]})
    return {"node": node, "annotations": {DEVICE_ALLOCATED: annotation}}


@pytest.mark.parametrize(
    ("placements", "fault"),
    [
        ([with_devices("a", "x", "y"), with_devices("b", "y")], "device n1/y is given to ['a', 'b']"),
        ([with_devices("a", "x"), with_devices("a", "y")], "claim a is given [('n1/x',), ('n1/y',)]"),
        ([with_share(60, 10), with_share(41, 10)], "GPU 0 of n1 is booked for 101% of its gpu-core"),
        ([with_share(10, 60), with_share(10, 60)], "GPU 0 of n1 is booked for 120% of its gpu-memory-ratio"),
    ],
)
def test_what_is_given_twice_is_found(placements, fault):
    assert list(given_twice(placements, set())) == [fault]


def test_a_shared_claim_a_deleted_one_and_shares_that_fit_are_no_faults():
    claims = [with_devices("a", "x"), with_devices("a", "x"), with_devices("b", "x", pool="n2")]
    shares = [with_share(60, 60), with_share(40, 40), with_share(60, 60, minor=1), with_share(60, 60, node="n2")]

    assert list(given_twice([*claims, with_devices("deleted", "x"), *shares, {"node": "n1"}], {"deleted"})) == []
