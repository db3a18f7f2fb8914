"""The chart on a real API server, and the compose file's simulated cluster, with one Prometheus that watches both."""

import itertools
import json
import re
import time
import uuid
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import pytest

from streams import __version__
from streams.demo import manifests
from streams.demo.control_plane import control_plane
from tests.deploy import chart, compose
from tests.deploy.components import start_component
from tests.deploy.programs import ROOT, fetch, run
from tests.deploy.prometheus import Prometheus, alert_rules, panels
from tests.deploy.sickness import SYMPTOMS, WITHHELD, sick_targets, with_value
from tests.kube import devices
from tests.kube.fixtures import find_binary
from tests.kube.installation import collection, until
from tests.pipeline.installation import eventually

COMPONENTS = ("worker", "bridge", "binder")
ON_A_REAL_CLUSTER = ("Bridge", "Binder", "Devices", "Shared GPUs", "Rebalancing")  # how those panels' titles start
REBALANCING = (
    "policy.profiles[0].schedulerName=moorline",
    "policy.profiles[0].plugins.multiPoint.enabled[0].name=LowNodeLoad",
)
PODS = "/api/v1/namespaces/default/pods"

_numbers = itertools.count()


def define_operators_kinds(plane):
    """Stand-ins for the Prometheus Operator's definitions, which take any fields."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind in ("ServiceMonitor", "PrometheusRule"):
        group, plural = "monitoring.coreos.com", f"{kind.lower()}s"
        spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}}
        spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
        definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        plane.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    run("kubectl", "--kubeconfig", plane.kubeconfig, "wait", "--for=condition=Established", "crd", "--all")


def install(plane, *values):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    plane.call("POST", "/api/v1/namespaces", {"metadata": {"name": chart.NAMESPACE, "labels": labels}})
    define_operators_kinds(plane)
    run("helm", "install", *chart.helm_arguments(*chart.REQUIRED, *values), "--kubeconfig", plane.kubeconfig)
    return chart.render(*values)


@pytest.fixture(scope="module")
def stack(broker, tmp_path_factory):
    folder, prefix = tmp_path_factory.mktemp("stack"), f"test-{uuid.uuid4().hex[:8]}"
    with ExitStack() as running:
        start = running.enter_context
        demo_worker = start(compose.start_service("worker", broker, f"{prefix}.demo.", folder))
        plane = start(control_plane(find_binary("kube-apiserver").parent, {"authorization-mode": "RBAC"}))
        kafka = (f"kafka.brokers={broker.address}", f"kafka.prefix={prefix}.")
        objects = install(plane, *chart.OPTIONAL, *REBALANCING, "cluster=east", *kafka)
        plane.call("POST", "/api/v1/nodes", manifests.node("n1", cpu="64"))
        for manifest in (devices.resource_slice("n1", "gpu", 3), devices.shared_gpus("n1", 2)):
            until(partial(plane.call, "POST", collection(manifest), manifest))  # a definition is served only soon
        parts = {component: start(start_component(plane, objects, component, folder)) for component in COMPONENTS}
        demo_worker.wait_for_route("/readyz")
        simulation = start(compose.start_service("cluster", broker, f"{prefix}.demo.", folder))
        targets = [(part.http, {"job": f"moorline-{component}"}) for component, part in parts.items()]
        prometheus = start(Prometheus([*targets, (demo_worker.http, {})], folder))
        for component, part in parts.items():
            probe = chart.pod_of(objects, component)["spec"]["containers"][0]["readinessProbe"]
            part.wait_for_route(probe["httpGet"]["path"])
        simulation.wait_until(lambda: "moorline_gang_members{" in fetch(demo_worker.http, "/metrics"))
        yield SimpleNamespace(plane=plane, objects=objects, parts=parts, demo_worker=demo_worker, prometheus=prometheus)


def create_pod(plane, scheduler_name="moorline"):
    name = f"web-{next(_numbers)}"
    plane.call("POST", PODS, manifests.pod(name, "10m", "10Mi", schedulerName=scheduler_name))
    return name


def node_of(plane, name):
    return json.loads(plane.call("GET", f"{PODS}/{name}"))["spec"].get("nodeName")


def assert_soon(find, expected):
    """Unlike `eventually`, it shows the difference."""
    deadline = time.monotonic() + 45
    while (found := find()) != expected and time.monotonic() < deadline:
        time.sleep(0.5)
    assert found == expected


def test_the_charts_commands_bind_moorlines_pods_and_no_others(stack):
    others, own = create_pod(stack.plane, "default-scheduler"), create_pod(stack.plane)

    assert eventually(lambda: node_of(stack.plane, own)) == "n1"
    assert node_of(stack.plane, others) is None


@pytest.mark.parametrize("component", COMPONENTS)
def test_the_charts_pods_meet_the_restricted_standard_and_answer_their_probes(stack, component):
    pod = chart.pod_of(stack.objects, component)
    path = f"/api/v1/namespaces/{chart.NAMESPACE}/pods?dryRun=All&fieldValidation=Strict"

    admitted = json.loads(stack.plane.call("POST", path, {**pod, "metadata": {"name": component}}))

    assert admitted["spec"]["schedulerName"] == "default-scheduler"
    for probe in ("startupProbe", "livenessProbe"):
        assert fetch(stack.parts[component].http, admitted["spec"]["containers"][0][probe]["httpGet"]["path"])


def test_the_charts_definitions_keep_what_moorline_reads(stack):
    group = manifests.pod_group("job", 2, networkTopology={"mode": "hard", "highestTierAllowed": 1})
    sent = [group, manifests.quota("team", {"cpu": "1"}, {"cpu": "2"}), manifests.hyper_node("rack", 1, ["n1"])]
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": sent})

    stored = run("kubectl", "--kubeconfig", stack.plane.kubeconfig, "create", "-f-", "-oyaml", stdin=text)

    assert [each["spec"] for each in chart.by_kind_and_name(stored).values()] == [each["spec"] for each in sent]


def test_every_query_of_every_panel_returns_data(stack):
    def empty_panels():
        create_pod(stack.plane)  # the binder's rates need work between two scrapes
        demo, east = stack.prometheus.variables("demo"), stack.prometheus.variables("east")
        return [
            panel["title"]
            for panel in panels()
            for target in panel["targets"]
            if not stack.prometheus.draw(target, east if panel["title"].startswith(ON_A_REAL_CLUSTER) else demo)
        ]

    assert_soon(empty_panels, [])


def test_the_dashboard_shows_what_the_clusters_were_given(stack):
    def draw(title, cluster="demo", **variables):
        (panel,) = [panel for panel in panels() if panel["title"] == title]
        return stack.prometheus.draw(panel["targets"][0], stack.prometheus.variables(cluster) | variables)

    assert_soon(lambda: list(draw("Hottest nodes: CPU", top="1")), ["node-01"])
    assert_soon(lambda: list(draw("Oldest reports", top="1")), ["node-12"])
    assert_soon(lambda: draw("Nodes with an expired report"), {"expired": 1})
    assert_soon(lambda: draw("Gangs with most pending members").get("default/stalled"), 2)
    assert_soon(lambda: draw("Largest running gangs").get("default/resident"), 2)
    assert_soon(lambda: draw("Borrowed: $resource").get("ads", 0) > 0, True)
    assert_soon(lambda: draw("Devices, by driver", "east").get(f"{devices.DRIVER}: free"), 3)
    assert_soon(lambda: draw("Shared GPUs", "east").get("free"), 2)
    assert_soon(lambda: draw("Longest wait, by reason").get("WaitingForGang", 0) > 0, True)
    assert_soon(lambda: draw("Release, all workers"), {__version__: 2})
    assert_soon(lambda: draw("Workers in trouble with Kafka"), {"Workers in trouble with Kafka": 0})
    assert_soon(lambda: len(draw("Policy").keys() ^ draw("Policy", "east").keys()), 2)  # each has its own


def test_no_alert_fires_while_all_is_well(stack):
    def health():
        return [rule["health"] for group in stack.prometheus.api("rules")["groups"] for rule in group["rules"]]

    def firing():
        # The simulated quotas keep reclaiming from each other, and these rules do not wait for that to end.
        alerts = {(alert["labels"]["alertname"], alert["labels"].get("cluster")) for alert in stack.prometheus.firing()}
        return alerts - {("MoorlineQuotaUnderGuarantee", "demo")}

    assert_soon(health, ["ok"] * len(alert_rules()))
    assert_soon(firing, set())


def test_each_alert_fires_for_its_symptom_alone(stack, tmp_path):
    healthy = {
        name: fetch(part.http, "/metrics") for name, part in (stack.parts | {"worker": stack.demo_worker}).items()
    }
    healthy["worker"] = with_value(healthy["worker"], WITHHELD, 0)  # it may have been read during a reclaim

    def firing():
        alerts = prometheus.firing()
        texts = [alert["annotations"]["summary"] for alert in alerts]
        assert not [text for text in texts if "<error" in text or "  " in text]  # a fault, or a label that is missing
        return {(alert["labels"]["alertname"], alert["labels"].get("cluster")) for alert in alerts}

    with ExitStack() as serving, Prometheus(serving.enter_context(sick_targets(healthy)), tmp_path) as prometheus:
        assert_soon(firing, {(alert, str(index)) for index, (alert, *_) in enumerate(SYMPTOMS)})
        serving.close()
        assert_soon(lambda: ("MoorlineNoWorker", None) in firing(), True)
    assert {rule["alert"] for rule in alert_rules()} == {"MoorlineNoWorker", *(alert for alert, *_ in SYMPTOMS)}


@pytest.mark.parametrize("component", ["bridge", "binder"])
def test_the_manual_lists_exactly_the_families_that_are_served(stack, component):
    served = re.findall(r"^# TYPE (moorline_\w+) (\w+)$", fetch(stack.parts[component].http, "/metrics"), re.MULTILINE)
    manual = (ROOT / "docs" / "metrics.md").read_text()
    listed = re.findall(rf"^\| `(moorline_{component}_\w+)` \((\w+)\)", manual, re.MULTILINE)

    assert sorted(each for each in served if not each[0].endswith("_created")) == sorted(listed)
