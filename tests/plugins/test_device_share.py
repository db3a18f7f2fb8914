"""What the shared cases leave out: `why`, the gauge and retries."""

import pytest

from streams.demo import manifests
from streams.demo.device_manifests import gpu_device
from streams.demo.manifests import pod
from streams.model.base.gpu_names import GPU_PARTITION_POLICY
from streams.replay.why.text.lines import describe
from tests.devices import misses, node_with_gpus, sharing
from tests.scenario import Restarting, Scenario, decisions, deleted, node, placements


@pytest.fixture(params=[Scenario, Restarting])
def scenario(request):
    return request.param()


def test_why_names_the_gpu_or_the_pod_in_the_way(scenario):
    scenario.at(0, *node_with_gpus("split", 2), sharing("a", 70), sharing("b", 60))
    (bare, _), blind = node_with_gpus("bare", 2), node_with_gpus("blind", 2)
    scenario.at(1, bare, *blind, sharing("stranger", 10, nodeName="blind"), sharing("p", 50))
    assert misses(scenario, "p") == {
        "split": "has room on 0 of the 1 GPUs asked for; "
        "the nearest is GPU 1, with 40% core and 40% memory (6.40Gi) free",
        "blind": "has pods whose GPUs no annotation names: default/stranger",
        "bare": "has no Device that lists a GPU",
    }
    assert "minor 1, with 60% of its core" in "\n".join(describe(scenario.engine.why("default/b")))


def test_why_says_when_no_gpu_is_large_enough_and_what_a_request_lacks(scenario):
    large = pod("large", resources={"koordinator.sh/gpu-memory": "20Gi"})
    scenario.at(0, *node_with_gpus("n", 2), large, pod("core", resources={"koordinator.sh/gpu-core": "20"}))
    assert misses(scenario, "large") == {"n": "has too few GPUs that are large enough, even when empty"}
    assert "needs a share of memory too" in scenario.engine.why("default/core")["refusals"][0]["message"]


def test_the_gauge_counts_each_gpu_in_one_state(scenario):
    """Pods take four cores for each GPU, so the two cores left on `starved` can feed only half of one."""
    sick, its_gpus = node_with_gpus("sick", 1)
    its_gpus["spec"]["devices"][0]["health"] = False
    scenario.at(0, *node_with_gpus("starved", 4, cpu="8"), sharing("a", 100, cpu="4"), sharing("b", 50, cpu="2"))
    scenario.at(1, sick, its_gpus, *node_with_gpus("blind", 2), sharing("stranger", 10, nodeName="blind"))
    states = {state: gpus for (state,), gpus in scenario.gauge("moorline_gpus").items()}
    assert states == {"in_use": 1.5, "free": 0.5, "stranded": 2, "unhealthy": 1, "unmanaged": 2}


def test_room_that_is_smaller_than_the_usual_share_is_stranded(scenario):
    scenario.at(0, *node_with_gpus("n1", 2), sharing("a", 70))
    assert [scenario.gauge("moorline_gpus")[state,] for state in ("stranded", "free")] == [0.3, 1]
    scenario.at(1, deleted(gpu_device("n1", 2)))
    assert scenario.gauge("moorline_gpus") == {}


def test_a_pod_is_retried_when_its_node_comes_after_the_device_or_loses_a_label(scenario):
    partitioned = node_with_gpus("n1", 2, labels={GPU_PARTITION_POLICY: "Honor"})
    late, its_gpus = node_with_gpus("late", 2)
    assert placements(scenario.at(0, *partitioned, its_gpus, sharing("a", 200), sharing("b", 200))) == {}
    assert placements(scenario.at(1, late)) == {"a": "late"}
    assert placements(scenario.at(2, node_with_gpus("n1", 2)[0])) == {"b": "n1"}


def test_a_share_waits_for_a_binder_that_writes_annotations_and_a_whole_gpu_does_not(scenario):
    plain = manifests.node("plain", resources={manifests.GPU: "1"}), gpu_device("plain", 1)
    whole = manifests.pod("whole", resources={manifests.GPU: "1"})
    found = decisions(
        scenario.at(0, manifests.binder_status(), *plain, *node_with_gpus("n1", 1), whole, sharing("p", 5))
    )
    assert (found["whole"]["node"], "devices" in found["whole"]) == ("plain", False)
    assert found["p"]["waitReason"] == "Unsupported"
    assert placements(scenario.at(1, manifests.binder_status("annotations"))) == {"p": "n1"}


def test_a_share_hears_of_a_new_binder_in_a_cluster_with_no_device(scenario):
    bare, _ = node_with_gpus("bare", 1)
    scenario.at(0, manifests.binder_status(), bare, sharing("p", 5))
    assert "no GPU Device" in decisions(scenario.at(1, manifests.binder_status("annotations")))["p"]["message"]


def test_once_the_last_device_has_gone_a_running_engine_wakes_no_more_pods_than_a_restored_one(scenario):
    whole, gone = {manifests.GPU: "1"}, gpu_device("gone", 1)
    holder = manifests.pod("holder", resources=whole, nodeName="n1", priority=10)
    others = manifests.pod("low", nodeName="n1"), manifests.pod("p", resources=whole, priority=5)
    scenario.at(0, gone, manifests.node("n1", resources=whole), holder, *others)
    scenario.at(1, deleted(gone))
    scenario.at(2, node("tainted", taints=[{"key": "a", "effect": "NoSchedule"}]))  # a retry would now name the taint
    assert decisions(scenario.at(3, manifests.binder_status("annotations"))) == {}
