from types import SimpleNamespace

import msgspec

from streams.kube.binder.orders import Orders
from tests.scenario import Scenario, node, pod


def test_a_scheduler_name_that_is_skipped_is_logged_once(caplog):
    decisions = Scenario().at(0, node("n1"), pod("a"), pod("b"))
    records = [SimpleNamespace(value=msgspec.json.encode(each), headers=()) for each in decisions]
    orders = Orders(None, None, SimpleNamespace(cluster="default"), ["another"])

    assert orders._select(records) == []
    (warning,) = caplog.messages
    assert f"scheduler name {decisions[0]['schedulerName']!r}, which no --scheduler-name gives" in warning
