from types import SimpleNamespace

import msgspec

from streams.kube.binder.orders import Orders
from tests.pipeline.test_bad_records import build, fetch
from tests.scenario import Scenario, node, pod


def test_a_scheduler_name_that_is_skipped_is_logged_once(caplog):
    decisions = Scenario().at(0, node("n1"), pod("a"), pod("b"))
    records = [SimpleNamespace(value=msgspec.json.encode(each), headers=()) for each in decisions]
    orders = Orders(None, None, SimpleNamespace(cluster="default"), ["another"])

    assert orders._select(records) == []
    (warning,) = caplog.messages
    assert f"scheduler name {decisions[0]['schedulerName']!r}, which no --scheduler-name gives" in warning


def test_a_damaged_batch_is_logged_whichever_cluster_is_bound(caplog):
    batch = build(b"a Decision", headers=[("cluster", b"east")])
    records, _ = fetch(batch.replace(b"a Decision", b"a Derision"))

    assert Orders(None, None, SimpleNamespace(cluster="east"), [])._select(records) == []
    assert caplog.messages == ["skipping records of pods: the batch of offsets 0 to 0 fails its checksum"]
