"""Malformed selectors, constraints and budgets, and storage that is not there yet."""

import pytest

from tests.scenario import Scenario, decisions, evictions, node, of_kind, placements, pod

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
BAD_SELECTOR = {"matchExpressions": [{"key": "app", "operator": "Near"}]}
OPERATOR = "matchExpressions[0].operator"
SPREAD, REPELS = "spec.topologySpreadConstraints[0]", f"spec.affinity.podAntiAffinity.{REQUIRED}[0]"


def spreading(**fields):
    constraint = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [constraint | fields]}


def repelling(**fields):
    return {"affinity": {"podAntiAffinity": {REQUIRED: [{"topologyKey": "zone"} | fields]}}}


def budget(selector, allowed):
    fields = {"spec": {"selector": selector}, "status": {"disruptionsAllowed": allowed}}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, **fields}


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        (spreading(maxSkew=0), f"{SPREAD}.maxSkew"),
        (spreading(minDomains=-1), f"{SPREAD}.minDomains"),
        (spreading(topologyKey=""), f"{SPREAD}.topologyKey"),
        (spreading(whenUnsatisfiable="Panic"), f"{SPREAD}.whenUnsatisfiable"),
        (spreading(nodeTaintsPolicy="Maybe"), f"{SPREAD}.nodeTaintsPolicy"),
        (spreading(labelSelector=BAD_SELECTOR), f"{SPREAD}.labelSelector.{OPERATOR}"),
        (repelling(topologyKey=""), f"{REPELS}.topologyKey"),
        (repelling(labelSelector=BAD_SELECTOR), f"{REPELS}.labelSelector.{OPERATOR}"),
        (repelling(namespaceSelector=BAD_SELECTOR), f"{REPELS}.namespaceSelector.{OPERATOR}"),
        (
            repelling(labelSelector={"matchExpressions": [{"key": "app", "operator": "In"}]}),
            f"{REPELS}.labelSelector.matchExpressions[0].values",
        ),
        (
            {"affinity": {"podAffinity": {PREFERRED: [{"weight": 101, "podAffinityTerm": {"topologyKey": "zone"}}]}}},
            f"spec.affinity.podAffinity.{PREFERRED}[0].weight",
        ),
    ],
)
def test_a_malformed_rule_is_a_dead_letter_that_names_the_field(spec, field):
    records = Scenario().at(0, node("n1", labels={"zone": "a"}), pod("bad", **spec), pod("good"))
    assert [letter["field"] for letter in of_kind("DeadLetter", records)] == [field]
    assert list(decisions(records)) == ["good"]


@pytest.mark.parametrize(
    ("faulty", "field"),
    [(budget(BAD_SELECTOR, 5), f"spec.selector.{OPERATOR}"), (budget({}, "many"), "status.disruptionsAllowed")],
)
def test_a_malformed_budget_is_a_dead_letter_and_its_last_good_version_still_protects(faulty, field):
    scenario = Scenario()
    web, other = pod("web", cpu="10", labels={"app": "web"}, nodeName="n1"), pod("other", cpu="10", nodeName="n2")
    scenario.at(0, node("n1"), node("n2"), web, other, budget({"matchLabels": {"app": "web"}}, 0))

    records = scenario.at(1, faulty, pod("high", priority=100))

    assert [letter["field"] for letter in of_kind("DeadLetter", records)] == [field]
    assert list(evictions(records)) == ["other"]


def claim(**spec):
    metadata = {"name": "data", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}


VOLUME = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": {}}
BOUND_CLAIM = claim(volumeName="disk")


@pytest.mark.parametrize(
    ("known", "late", "cause"),
    [
        ([VOLUME], [BOUND_CLAIM], 'persistentvolumeclaim "data" not found'),
        ([BOUND_CLAIM], [VOLUME], 'persistentvolume "disk" not found'),
        ([VOLUME, claim(storageClassName="unknown")], [BOUND_CLAIM], "unbound immediate PersistentVolumeClaims"),
    ],
)
def test_a_pod_waits_until_its_storage_arrives_even_across_a_restart(known, late, cause):
    scenario, user = Scenario(), pod("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    waiting = decisions(scenario.at(0, node("n1"), *known, user))["db"]
    assert waiting["status"] == "UnschedulableAndUnresolvable"
    assert cause in waiting["message"]

    scenario.restart()

    assert placements(scenario.at(1, *late)) == {"db": "n1"}
