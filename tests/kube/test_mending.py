import json

import pytest

from streams.kube.bridge.resources import resources_stored_as
from streams.kube.bridge.slimming import slim
from streams.kube.mending import mend
from streams.kube.watching import Page, decode
from tests.kube import devices


@pytest.mark.parametrize(
    ("raw", "value"),
    [
        (rb'["\ud800", "\uDC00x", "\ud83d\ud83d\ude00"]', ["\ufffd", "\ufffdx", "\ufffd\U0001f600"]),
        (b'["\xff", "\xc3\xbc"]', ["\ufffd", "ü"]),
        (rb'["\\ud800", "\"%b"]' % (b"[" * 200), ["\\ud800", '"' + "[" * 200]),
    ],
)
def test_only_what_is_no_character_is_replaced(raw, value):
    assert json.loads(mend(raw)) == value


def test_what_follows_a_cut_is_kept():
    deep = b"[" * 5000 + b'"]"' + b"]" * 5000
    cut = b"[" * 99 + b"null" + b"]" * 99
    assert mend(b'{"a":%b,"b":%b,"c":1}' % (deep, deep)) == b'{"a":%b,"b":%b,"c":1}' % (cut, cut)


def test_an_allocated_claim_reaches_the_worker_however_deep_its_parameters_are():
    """Each step of the bridge meets Python's limit at a slightly different depth."""
    claim = devices.claim("deep", "gpu", {"opaque": {"driver": devices.DRIVER, "parameters": "DEEP"}})
    page = json.dumps({"items": [claim | {"status": {"allocation": devices.allocation("n1")}}]})
    (resource,) = resources_stored_as("ResourceClaim")
    for depth in (65, *range(850, 1050), 5000):
        (item,) = decode(page.replace('"DEEP"', "[" * depth + "]" * depth).encode(), Page).items
        read = slim(resource, item).object
        assert read.allocation.in_use == {(devices.DRIVER, "n1", "gpu-0")} and "nested too deeply" in read.unread_field
