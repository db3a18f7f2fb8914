"""The chart with `defaultScheduler`: whose pods Moorline then places, and how its own get a node."""

import json
from contextlib import ExitStack

import pytest

from streams.demo import manifests
from streams.policy import load_config, read_policy
from tests.deploy import chart
from tests.deploy.components import start_component
from tests.deploy.programs import run
from tests.kube.fixtures import rbac_control_plane
from tests.kube.installation import until

COMPONENTS = ("worker", "bridge", "binder")
BESIDE_ANOTHER = ("defaultScheduler=true", "schedulerName=system-scheduler")
NODES = ("control-1", f"{'long.' * 30}example.com")
PINNED = ("defaultScheduler=true", f"nodeNames={{{','.join(NODES)}}}", "dnsPolicy=Default")
PODS = "/api/v1/namespaces/default/pods"


def deployments(objects):
    return [each for (kind, _), each in objects.items() if kind == "Deployment"]


def places_of(templates):
    return sorted((each["spec"]["containers"][0]["name"], each["spec"].get("nodeName")) for each in templates)


def workers_config(objects, folder):
    arguments, _ = chart.command_of(objects, "worker", folder)
    (config,) = [each.removeprefix("--config=") for each in arguments if each.startswith("--config=")]
    return load_config(config).json


def workers_profiles(objects, folder):
    return {each.pop("schedulerName"): each for each in json.loads(workers_config(objects, folder))["profiles"]}


def binders_names(objects):
    arguments = chart.pod_of(objects, "binder")["spec"]["containers"][0]["args"]
    return [each.removeprefix("--scheduler-name=") for each in arguments if each.startswith("--scheduler-name=")]


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ((), ["moorline"]),
        (("shippedPolicy=gpu",), ["moorline"]),
        (
            (
                "policy.profiles[0].schedulerName=web,policy.profiles[0].plugins.score.disabled[0].name=ImageLocality",
                "policy.profiles[1].schedulerName=batch",
            ),
            ["web", "batch"],
        ),
    ],
)
def test_the_first_profile_serves_default_scheduler_too(values, names, tmp_path):
    objects = chart.render(*BESIDE_ANOTHER, *values)

    profiles = workers_profiles(objects, tmp_path)

    assert list(profiles) == binders_names(objects) == [*names, "default-scheduler"]
    assert profiles["default-scheduler"] == profiles[names[0]]


@pytest.mark.parametrize(
    ("value", "names"),
    [
        (
            "policy.profiles[0].schedulerName=batch,policy.profiles[1].schedulerName=default-scheduler",
            ["batch", "default-scheduler"],
        ),
        ("policy.profiles=null", ["default-scheduler"]),
    ],
)
def test_a_policy_that_has_the_name_is_taken_as_it_is(value, names, tmp_path):
    objects = chart.render(*BESIDE_ANOTHER, value)

    policy = read_policy(workers_config(objects, tmp_path))

    assert [name for name in ("batch", "default-scheduler", "system-scheduler") if policy.profile_for(name)] == names
    assert binders_names(objects) == names


def test_the_value_restarts_the_workers_and_the_binder_but_not_the_bridge():
    before, after = chart.render("schedulerName=system-scheduler"), chart.render(*BESIDE_ANOTHER)

    restarted = [each for each in COMPONENTS if chart.pod_of(before, each) != chart.pod_of(after, each)]

    assert restarted == ["worker", "binder"]
    assert {chart.pod_of(after, each)["spec"]["schedulerName"] for each in COMPONENTS} == {"system-scheduler"}


def test_a_shadow_may_judge_default_schedulers_pods_without_the_value(tmp_path):
    objects = chart.render("shadow=true", "policy.profiles[0].schedulerName=default-scheduler")

    assert list(workers_profiles(objects, tmp_path)) == ["default-scheduler"]


def test_each_pinned_deployment_selects_its_own_pod_alone():
    specs = [each["spec"] for each in deployments(chart.render(*PINNED))]

    for spec in specs:
        wanted = spec["selector"]["matchLabels"].items()
        assert [each for each in specs if wanted <= each["template"]["metadata"]["labels"].items()] == [spec]
    assert [spec["replicas"] for spec in specs] == [1] * len(COMPONENTS) * len(NODES)


def test_dropping_a_node_leaves_the_other_nodes_deployments_as_they_are():
    both, one = (chart.render("defaultScheduler=true", f"nodeNames={{{names}}}") for names in ("a,b", "b"))

    assert [each in deployments(both) for each in deployments(one)] == [True] * len(COMPONENTS)


def test_no_worker_is_pinned_if_the_workers_run_elsewhere():
    specs = [each["spec"] for each in deployments(chart.render(*PINNED, "worker.replicas=0"))]

    running = {spec["template"]["spec"]["containers"][0]["name"] for spec in specs if spec["replicas"]}

    assert running == {"bridge", "binder"}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with rbac_control_plane(tmp_path_factory) as running:
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        running.call("POST", "/api/v1/namespaces", {"metadata": {"name": chart.NAMESPACE, "labels": labels}})
        yield running


def install(plane, *values):
    """Upgrades whatever is installed, and returns the notes."""
    arguments = chart.helm_arguments(*chart.REQUIRED, *values)
    return run("helm", "upgrade", "--install", *arguments, "--kubeconfig", plane.kubeconfig)


def admitted_pods(plane):
    """What the API server makes of each installed Deployment's pod."""
    installed = json.loads(plane.call("GET", f"/apis/apps/v1/namespaces/{chart.NAMESPACE}/deployments"))["items"]
    path = f"/api/v1/namespaces/{chart.NAMESPACE}/pods?dryRun=All&fieldValidation=Strict"
    pods = [each["spec"]["template"] | {"metadata": {"name": each["metadata"]["name"]}} for each in installed]
    return [json.loads(plane.call("POST", path, each)) for each in pods]


def test_an_installation_can_be_pinned_and_go_back(plane):
    install(plane)

    assert "schedulerName is moorline or default-scheduler." in install(plane, *PINNED)
    pinned = admitted_pods(plane)
    assert places_of(pinned) == sorted((component, node) for component in COMPONENTS for node in NODES)
    assert {each["spec"]["dnsPolicy"] for each in pinned} == {"Default"}

    assert "schedulerName is moorline." in install(plane)
    assert places_of(admitted_pods(plane)) == sorted((component, None) for component in COMPONENTS)


def test_the_charts_commands_bind_a_pod_that_names_no_scheduler(plane, broker, prefix, tmp_path):
    def node_of(name):
        return json.loads(plane.call("GET", f"{PODS}/{name}"))["spec"].get("nodeName")

    values = (*BESIDE_ANOTHER, f"kafka.brokers={broker.address}", f"kafka.prefix={prefix}")
    install(plane, *values)
    plane.call("POST", "/api/v1/nodes", manifests.node("n1", cpu="8"))
    for name, scheduler_name in (("dns", "system-scheduler"), ("named", "moorline"), ("plain", None)):
        plane.call("POST", PODS, manifests.pod(name, schedulerName=scheduler_name))

    objects = chart.render(*values)
    with ExitStack() as running:
        for component in COMPONENTS:
            running.enter_context(start_component(plane, objects, component, tmp_path))

        assert [until(lambda name=name: node_of(name)) for name in ("named", "plain")] == ["n1", "n1"]
        assert node_of("dns") is None
