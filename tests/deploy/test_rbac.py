"""The chart lets the bridge and the binder do what they need to, and nothing else."""

import pytest

from streams.kube.bridge.resources import Resource
from streams.model.kinds.registry import KINDS
from tests.deploy import chart


def granted_to(component, *values):
    objects = chart.render(*values)
    (role,) = [each for (kind, name), each in objects.items() if kind == "ClusterRole" and component in name]
    return {
        (group, plural, verb)
        for rule in role["rules"]
        for group in rule["apiGroups"]
        for plural in rule["resources"]
        for verb in rule["verbs"]
    }


def test_the_bridge_may_read_exactly_the_kinds_of_the_registry():
    resources = [Resource(name, api_version) for name, kind in KINDS.items() for api_version in kind.api_versions]
    needed = {
        (resource.group, resource.plural, verb)
        for resource in resources
        for verb in (["list"] if resource.is_polled else ["list", "watch"])
    }

    assert granted_to("bridge") == needed, "edit the rules in deploy/helm/moorline/templates/bridge.yaml"


def test_the_binder_may_read_nodes_but_not_change_them():
    assert {verb for _, plural, verb in granted_to("binder") if plural.startswith("nodes")} == {"get", "list", "watch"}


@pytest.mark.parametrize(
    ("switches", "ignores"),
    [
        ((), False),
        (("score.disabled[0].name=TaintToleration",), False),
        (("filter.disabled[0].name=TaintToleration",), True),
        (("multiPoint.disabled[0].name=*",), True),
        (("multiPoint.disabled[0].name=NodeUnschedulable", "filter.enabled[0].name=NodeUnschedulable"), False),
    ],
)
def test_the_binder_ignores_taints_only_if_the_policy_does(switches, ignores):
    profile = ["schedulerName=moorline", *(f"plugins.{switch}" for switch in switches)]
    objects = chart.render(*(f"policy.profiles[0].{value}" for value in profile))

    assert ("--ignore-taints" in chart.pod_of(objects, "binder")["spec"]["containers"][0]["args"]) == ignores
