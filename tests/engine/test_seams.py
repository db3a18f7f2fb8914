"""What a new plugin or a new field relies on, without knowing the engine."""

import msgspec
import pytest

from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Filter, FixedFilter, Remedy
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.state.roles import Listener
from streams.model.events import Batch
from streams.model.kinds.pod.objects import Pod
from streams.plugins.node_resources_fit.plugin import NodeResourcesFit
from streams.plugins.registry import PLUGINS
from streams.plugins.taint_toleration import TaintToleration
from tests.scenario import (
    QUOTA_PREFIX,
    Scenario,
    batch_of,
    decisions,
    elastic_quota,
    members,
    node,
    placements,
    pod,
    pod_group,
    time_us,
)

RULES = pytest.mark.parametrize("rule", [TaintToleration, NodeResourcesFit], ids=["for all sizes", "for each size"])


def test_lone_pods_and_members_are_placed_by_one_method(monkeypatch):
    placed, place = [], Cluster.place

    def record(cluster, state, node_state):
        placed.append(state.object.name)
        place(cluster, state, node_state)

    monkeypatch.setattr(Cluster, "place", record)
    records = Scenario().at(
        0, node("n1"), pod("lone"), pod_group("job", 2), *members("job", 2), pod("w", nodeName="n1")
    )
    assert sorted(placed) == sorted(placements(records)) == ["job-0", "job-1", "lone"]


def keep_to_the_node_named_as_the_quota(monkeypatch, rule):
    def local_filters(self, state):
        wanted = state.object.shape.quota_name
        return (
            FixedFilter(self.name, "node(s) had another name", self.nodes.column(lambda n: n.name != wanted, bool)),
        )

    monkeypatch.setattr(rule, "local_filters", local_filters)


def two_pods_that_differ_only_in_their_quota():
    quotas = [elastic_quota(name, max={"cpu": "10"}) for name in ("n1", "n2")]
    pods = [pod(name, labels={QUOTA_PREFIX + "name": quota}) for name, quota in (("a", "n1"), ("b", "n2"), ("c", "n1"))]
    return Scenario().at(0, node("n1"), node("n2"), *quotas, *pods)


@RULES
def test_pods_that_differ_in_a_field_that_a_rule_reads_get_their_own_answers(monkeypatch, rule):
    keep_to_the_node_named_as_the_quota(monkeypatch, rule)
    monkeypatch.setattr(rule, "reads", (*rule.reads, "quota_name"))
    assert placements(two_pods_that_differ_only_in_their_quota()) == {"a": "n1", "b": "n2", "c": "n1"}


@RULES
def test_a_rule_that_reads_a_field_without_saying_so_gives_an_error_that_names_it(monkeypatch, rule):
    keep_to_the_node_named_as_the_quota(monkeypatch, rule)
    found = decisions(two_pods_that_differ_only_in_their_quota())
    assert [each["status"] for each in found.values()] == ["Error"] * 3
    assert f"{rule.name} read pod.object.shape.quota_name" in found["b"]["message"]


def test_a_filter_must_state_its_remedy():
    with pytest.raises(TypeError, match="Vague must state its remedy"):

        class Vague(Filter):
            pass


def test_a_filter_that_evictions_can_lift_must_say_what_each_pod_takes():
    with pytest.raises(TypeError, match="must define room and weighed_nodes"):

        class Weightless(Filter):
            remedy = Remedy.EVICTION

            def weight(self, other):
                return 1


def test_a_plugin_must_inherit_the_role_of_each_method():
    with pytest.raises(TypeError, match="defines admit, so it must inherit Rule"):

        class Roleless(Plugin):
            def admit(self, state):
                return None


@pytest.mark.parametrize(
    ("members_of_class", "cause"),
    [
        ({"on_object": print}, "must define watches"),
        ({"on_assign": print}, "must define on_release"),
        ({"on_object": print, "watches": (Pod,)}, "watches must be a tuple of Node, "),
        ({"reads": "namespace"}, "reads must be a tuple of namespace, "),
    ],
)
def test_a_plugin_that_would_be_passed_over_is_refused(members_of_class, cause):
    with pytest.raises(TypeError, match=cause):
        type("Deaf", (Plugin, Listener, Rule), members_of_class)


class PodWithNewField(Pod, frozen=True, kw_only=True):
    colour: str


def test_a_change_in_a_new_field_of_a_pod_is_heard_and_status_churn_is_not():
    heard = []

    class Colours(Plugin, Listener):
        name = "Colours"

        def on_add(self, state):
            heard.append(state.object.colour)

    scenario = Scenario(plugins=(*PLUGINS, Colours))
    (event,) = batch_of(0, [pod("web", nodeName="n1")]).events
    for version, (colour, phase) in enumerate([("red", "Pending"), ("red", "Running"), ("blue", "Running")]):
        fields = msgspec.structs.asdict(event.object) | {"resource_version": version, "phase": phase}
        update = msgspec.structs.replace(event, object=PodWithNewField(**fields, colour=colour))
        scenario.run(Batch(time_us(version), [update]))
    assert heard == ["red", "blue"]
