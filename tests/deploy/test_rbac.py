"""The chart lets the bridge read the kinds of the registry, and nothing else."""

from streams.kube.bridge.resources import Resource
from streams.model.kinds.registry import KINDS
from tests.deploy import chart


def test_the_bridge_may_read_exactly_the_kinds_of_the_registry():
    resources = [Resource(name, api_version) for name, kind in KINDS.items() for api_version in kind.api_versions]
    needed = {
        (resource.group, resource.plural, verb)
        for resource in resources
        for verb in (["list"] if resource.is_polled else ["list", "watch"])
    }

    (role,) = [each for (kind, name), each in chart.render().items() if kind == "ClusterRole" and "bridge" in name]
    granted = {
        (group, plural, verb)
        for rule in role["rules"]
        for group in rule["apiGroups"]
        for plural in rule["resources"]
        for verb in rule["verbs"]
    }

    assert granted == needed, "edit the rules in deploy/helm/moorline/templates/bridge.yaml"
