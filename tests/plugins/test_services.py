"""Services give pods the default spread constraints."""

import pytest

from streams.demo.manifests import bound_to
from streams.model.base.selectors.read import require_labels
from streams.model.kinds.pod.objects import Identity
from streams.plugins.topology_spread.services import ServiceIndex
from tests.model.samples import rejected, stored
from tests.scenario import Scenario, decisions, deleted, node, placements, pod, policy, profile, statuses

WEB, DB = {"app": "web"}, {"app": "db"}
BY_ZONE = {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
HARD = policy(profile(PodTopologySpread={"defaultingType": "List", "defaultConstraints": [BY_ZONE]}))


def service(name, selector, namespace="default"):
    metadata = {"namespace": namespace, "name": name}
    return {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"selector": selector}}


def spread_scores(*events):
    """Of a web pod of release 1, with a web pod of release 2 on n1."""
    nodes = [node(name, labels={"kubernetes.io/hostname": name}) for name in ("n1", "n2")]
    running = bound_to("n1", pod("old", labels=WEB | {"release": "2"}))
    records = Scenario().at(0, *nodes, running, *events, pod("new", labels=WEB | {"release": "1"}))
    return [each["scores"].get("PodTopologySpread") for each in decisions(records)["new"]["nodes"].values()]


def test_a_service_spreads_its_pods():
    crowded, empty = spread_scores(service("web", WEB))
    assert crowded < empty == 100


def test_only_pods_that_all_its_services_select_count():
    assert spread_scores(service("web", WEB), service("canary", {"release": "1"})) == [100, 100]


@pytest.mark.parametrize(
    "other", [service("a", {}), service("a", None), service("a", WEB | {"tier": "x"}), service("a", WEB, "other")]
)
def test_a_service_that_does_not_select_the_pod_changes_nothing(other):
    assert spread_scores(other) == [None, None]


def test_a_selector_that_is_no_map_of_text_is_a_dead_letter():
    assert rejected(service("web", {"matchLabels": WEB})).field == "spec.selector.matchLabels"


def test_a_selector_lasts_as_long_as_any_service_has_it():
    per_pod = [stored(service(f"web-{index}", WEB | {"index": str(index)})) for index in range(3000)]
    first, second = stored(service("first", DB)), stored(service("second", DB))
    index, db = ServiceIndex([*per_pod, first, second]), Identity("default", DB)
    labels = WEB | {"index": "7"}
    assert index.selector_for(Identity("default", labels | {"x": "y"})).requirements == require_labels(labels)
    index.replace(first, None)
    assert index.selector_for(db).requirements == require_labels(DB)
    index.replace(second, None)
    assert index.selector_for(db) is None


@pytest.fixture(params=["running", "restarted"])
def two_waiting(request):
    """A db pod and a web pod of one shape wait: each has a sibling in the east, and the west is full."""
    scenario = Scenario()
    nodes = [node("east", labels={"zone": "east"}), node("west", cpu="0", labels={"zone": "west"})]
    running = [bound_to("east", pod("db-0", labels=DB)), bound_to("east", pod("web-0", labels=WEB))]
    waiting = [pod("db-1", labels=DB), pod("web-1", labels=WEB)]
    records = scenario.at(0, HARD, *nodes, service("db", DB), service("web", WEB), *running, *waiting)
    assert statuses(records) == {"db-1": "Unschedulable", "web-1": "Unschedulable"}
    if request.param == "restarted":
        scenario.restart()
    return scenario


@pytest.mark.parametrize("app", ["db", "web"])
@pytest.mark.parametrize(
    "change",
    [
        lambda app: deleted(service(app, {})),
        lambda app: service(app, {"app": "other"}),
        lambda app: bound_to("west", pod("late", cpu="0", labels={"app": app})),
    ],
    ids=["its Service goes", "its Service changes", "a sibling arrives"],
)
def test_each_waiting_pod_is_woken_by_what_helps_it(two_waiting, app, change):
    assert placements(two_waiting.at(1, change(app))) == {f"{app}-1": "east"}
