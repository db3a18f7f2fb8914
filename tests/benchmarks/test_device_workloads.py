import pytest

from benchmarks.devices import WORKLOADS, confirmations
from benchmarks.engine_alone import EngineAlone


@pytest.mark.parametrize("name", WORKLOADS)
def test_every_pod_gets_devices_and_keeps_them_once_it_is_confirmed(name):
    workload = WORKLOADS[name](3, 12)
    engine = EngineAlone([*workload.nodes, *workload.supply, *workload.claims.values()])
    decisions = engine.place(workload.pods).records
    assert all(each.get("resourceClaims") or each.get("devices") for each in decisions)
    assert engine.step(confirmations(workload, decisions)).records == []
    late = WORKLOADS[name](3, 13)
    engine.place(late.pods[12:], *list(late.claims.values())[12:])
