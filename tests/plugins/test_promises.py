"""Promises outlive restarts, end with their claims, and go only to a binder that can write them."""

import pytest

from streams.engine.cluster.allocator import Allocator
from streams.engine.plugin import Plugin
from streams.plugins.registry import PLUGINS
from streams.replay.why.text.lines import describe
from tests.scenario import Scenario, decisions, deleted, node, placements, pod, policy, statuses
from tests.storage import HOSTNAME, binder_status, claim, mounts, storage_class, volume

NO_BINDER = "the binder does not write volumes"
CLUSTER = (node("n1", labels={HOSTNAME: "n1"}), storage_class(), volume("pv", "n1"), claim("a"), claim("b"))
LIMITS = {"drivers": [{"name": "csi", "allocatable": {"count": 1}}]}
CSI_NODE = {"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": "n1"}, "spec": LIMITS}
ONE_SLOT = (CLUSTER[0], CSI_NODE, storage_class("local", "csi"), claim("a"), claim("b"))


def user(name, **spec):
    return pod(name, volumes=mounts(name), **spec)


def promised(records):
    return {
        name: [each.get("volume") for each in d["volumes"]] for name, d in decisions(records).items() if "volumes" in d
    }


def test_a_promise_is_in_the_pods_row_and_survives_a_restart():
    scenario = Scenario()
    assert promised(scenario.at(0, *CLUSTER, user("a"))) == {"a": ["pv"]}
    scenario.at(1, user("a", nodeName="n1"))
    scenario.restart()
    assert statuses(scenario.at(2, user("b"))) == {"b": "UnschedulableAndUnresolvable"}
    scenario.restart()
    assert promised(scenario.at(3, deleted(user("a")))) == {"b": ["pv"]}


@pytest.mark.parametrize("then", [deleted(claim("a")), claim("a", of_class="other")])
def test_a_slot_is_free_when_its_pod_leaves_and_its_claim_changes_in_one_batch(then):
    scenario = Scenario()
    assert statuses(scenario.at(0, *ONE_SLOT, user("a"), user("b")))["b"] == "Unschedulable"
    assert placements(scenario.at(1, deleted(user("a")), then)) == {"b": "n1"}


def test_a_nominee_that_loses_its_claim_gives_its_node_up():
    scenario = Scenario()
    pods = pod("victim", cpu="6", nodeName="n1"), user("a", cpu="8", priority=9), pod("small", cpu="2")
    assert statuses(scenario.at(0, *CLUSTER, *pods)) == {"a": "Preempting", "small": "Unschedulable"}
    assert placements(scenario.at(1, deleted(claim("a")))) == {"small": "n1"}


def test_a_volume_follows_the_label_that_it_selects():
    scenario = Scenario()
    scenario.at(0, node("n1"), *CLUSTER[1:], user("a"))
    assert scenario.at(1, node("n1", labels={"unrelated": "label"})) == []
    assert promised(scenario.at(2, CLUSTER[0])) == {"a": ["pv"]}


def test_a_claim_that_comes_back_does_not_get_its_promise_back():
    scenario = Scenario()
    scenario.at(0, *CLUSTER, user("a"), user("b"))
    assert promised(scenario.at(1, deleted(claim("a")))) == {"b": ["pv"]}
    scenario.at(2, claim("a"))
    scenario.restart()
    assert [key for key, row in scenario.table("load-cache").items() if "allocations" in row] == ["default/b"]


def test_a_promise_ends_with_a_claim_that_went_while_the_cluster_was_set_aside():
    scenario = Scenario()
    scenario.at(0, *CLUSTER, user("a"), user("b"))
    assert scenario.at(1, {"type": "SET_ASIDE", "message": "a fault"}, deleted(claim("a"))) == []
    assert promised(scenario.at(2, {"type": "BRING_BACK"})) == {"b": ["pv"]}


def test_a_promised_volume_that_went_to_another_claim_is_not_promised_again():
    scenario = Scenario()
    scenario.at(0, *CLUSTER, volume("pv-2", "n1"), user("a"))
    records = scenario.at(1, volume("pv", "n1", claimed_by="b"), pod("second", volumes=mounts("a")))
    assert promised(records) == {"second": ["pv-2"]}


def test_a_victim_keeps_its_promise_while_it_is_supposed_gone():
    scenario = Scenario()
    scenario.at(0, *CLUSTER, user("a", cpu="10"))
    assert [record["status"] for record in scenario.at(1, user("b", priority=9))] == ["Unschedulable"]


def test_a_claim_with_no_size_gets_nothing_and_says_so():
    waiting = decisions(Scenario().at(0, *CLUSTER, claim("a", size=None), user("a")))["a"]
    assert waiting["status"] == "UnschedulableAndUnresolvable"
    assert waiting["message"].endswith('The feed gives no size for persistentvolumeclaim "a".')


def test_a_worker_waits_for_its_binder_also_after_a_restart():
    scenario = Scenario()
    scenario.at(0, {"type": "AWAIT_POLICY"}, policy({}), *CLUSTER)
    scenario.restart()
    waiting = decisions(scenario.at(1, user("a")))["a"]
    assert (waiting["reasons"][0]["message"], waiting["waitReason"]) == (NO_BINDER, "Unsupported")
    assert scenario.at(2, binder_status("volumes", scheduler_name="another")) == []
    assert placements(scenario.at(3, binder_status("volumes", "teleports"))) == {"a": "n1"}


@pytest.mark.parametrize(("own", "others", "is_placed"), [((), ("volumes",), False), (("volumes",), (), True)])
def test_the_status_for_the_pods_scheduler_name_comes_first(own, others, is_placed):
    scenario = Scenario()
    scenario.at(0, *CLUSTER, binder_status(*own, scheduler_name="default-scheduler"), binder_status(*others))
    scenario.restart()
    assert bool(placements(scenario.at(1, user("a")))) == is_placed


def test_a_shadow_run_assumes_a_binder_that_writes_volumes():
    scenario = Scenario()
    scenario.at(0, {"type": "AWAIT_POLICY"}, policy({}) | {"shadow": True}, *CLUSTER, user("a"))
    assert [verdict["feasible"] for verdict in scenario.at(1, user("a", nodeName="n1"))] == [True]


def test_why_names_the_promise_and_the_claim_that_stands_in_the_way():
    scenario = Scenario()
    scenario.at(0, *CLUSTER, user("a"), user("b"))
    placed, waiting = ("\n".join(describe(scenario.engine.why(f"default/{name}"))) for name in "ab")
    assert "a is promised volume pv" in placed
    assert "n1  claim b finds no free volume, and class local provisions none" in waiting


def why(scenario, name):
    return "\n".join(describe(scenario.engine.why(f"default/{name}")))


def test_why_counts_the_volumes_that_a_claim_passes_over():
    scenario = Scenario()
    others = volume("small", "n1", size="1Mi"), volume("taken", "n1", claimed_by="c"), volume("far", "n9")
    scenario.at(0, *CLUSTER, *others, volume("fast", "n1", of_class="fast"), user("a"), user("b"))
    assert "of its class: 1 claimed by another, 1 promised to another, 1 suitable, 1 too small" in why(scenario, "b")


def with_metadata(manifest, **metadata):
    return manifest | {"metadata": manifest["metadata"] | metadata}


@pytest.mark.parametrize(
    ("events", "problem"),
    [
        ([claim("a", of_class="")], "it names no storage class"),
        ([claim("a", of_class="typo")], "storage class typo is unknown"),
        ([storage_class() | {"volumeBindingMode": "Immediate"}], "class local binds immediately"),
        ([with_metadata(claim("a", bound_to="pv"), annotations={})], "has not marked it bind-completed"),
        ([binder_status()], "the BinderStatus for every scheduler name does not list volumes"),
        ([with_metadata(claim("a"), annotations={"volume.kubernetes.io/selected-node": "n9"})], "that node is gone"),
    ],
)
def test_why_says_what_a_claim_waits_for(events, problem):
    scenario = Scenario()
    scenario.at(0, *CLUSTER, *events, user("a"))
    assert problem in why(scenario, "a")


def test_why_shows_that_the_binder_keeps_refusing():
    scenario = Scenario()
    scenario.at(0, *CLUSTER, user("a"))
    refusal = {"apiVersion": "moorline.dev/v1", "kind": "BindResult", "pod": {"namespace": "default", "name": "a"}}
    for second in (1, 2):
        scenario.at(second, refusal | {"bound": False, "message": "no space left"})
    assert "refused it 2 times in a row, last with: no space left" in why(scenario, "a")


def test_why_gives_a_nodes_limit_of_volumes():
    scenario = Scenario()
    scenario.at(0, *ONE_SLOT, user("a"), user("b"))
    assert "n1  would have 2 volumes of csi, and its limit is 1" in why(scenario, "b")


@pytest.mark.parametrize("hook", ["allocate", "on_promise"])
def test_a_faulty_allocator_costs_one_pod_and_no_volume(hook):
    class Faulty(Plugin, Allocator):
        name = "Faulty"

        def allocate(self, pod, node):
            assert hook != "allocate" or pod.object.name != "a"

        def on_promise(self, pod, node, sign):
            assert hook != "on_promise" or pod.object.name != "a"

    scenario = Scenario(plugins=(*PLUGINS, Faulty))
    records = scenario.at(0, *CLUSTER, user("a"), user("b"))
    assert (statuses(records), promised(records)) == ({"a": "Error", "b": "Scheduled"}, {"b": ["pv"]})
    assert list(scenario.table("load-cache")) == ["default/b"]
