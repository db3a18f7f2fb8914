"""A cluster that lacks CRDs, metrics-server and permissions, and a broker that goes away."""

import asyncio
import json
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from kubernetes_asyncio.config import incluster_config

from streams.demo import manifests
from streams.demo.jar_broker import jar_broker, jars_can_run
from streams.demo.processes import LOOPBACK, free_ports
from streams.kube.api import ApiError, ApiServer
from streams.model.base.times import format_time
from tests.conftest import skip_loudly
from tests.kube.fixtures import rbac_control_plane
from tests.kube.installation import Installation, metric, node, path, pod, until


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if not jars_can_run():
        skip_loudly("a broker that can be restarted needs Java 17 and Maven")
    with (
        rbac_control_plane(tmp_path_factory) as plane,
        jar_broker() as broker,
        Installation(plane, broker, "t.") as site,
    ):
        site.create(node("n", "all", "64"))
        site.start()
        yield site
        for process in (site.bridge, site.binder):
            assert "Traceback" not in process.log()


def install(site, name):
    site.create(*[crd for crd in site.shipped("CustomResourceDefinition") if crd["metadata"]["name"] == name])


def await_state(site, resource, state):
    until(lambda: metric(site.bridge, "moorline_bridge_resource_state", resource=resource, state=state))


def is_allowed(site, command, role, name):
    (rule,) = [
        rule for rule in role["rules"] if name in rule["resources"] and "metrics.k8s.io" not in rule["apiGroups"]
    ]
    resource, _, subresource = name.partition("/")
    asked = {"group": rule["apiGroups"][0], "verb": rule["verbs"][0], "resource": resource, "subresource": subresource}
    review = {"spec": {"user": f"system:serviceaccount:default:moorline-{command}", "resourceAttributes": asked}}
    answer = site.plane.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
    return json.loads(answer)["status"]["allowed"]


@contextmanager
def without_permission(site, command, *resources):
    (role,) = [each for each in site.shipped("ClusterRole") if each["metadata"]["name"].endswith(command)]
    rules = [
        rule | {"resources": [name for name in rule["resources"] if name not in resources]} for rule in role["rules"]
    ]
    site.plane.call("PATCH", path(role), {"rules": [rule for rule in rules if rule["resources"]]})
    try:
        until(lambda: not any(is_allowed(site, command, role, name) for name in resources))
        yield
    finally:
        site.plane.call("PATCH", path(role), {"rules": role["rules"]})


def test_a_missing_crd_is_one_line_and_its_arrival_deletes_no_other_groups_objects(site):
    volcano, sig = "podgroups.scheduling.volcano.sh", "podgroups.scheduling.x-k8s.io"
    assert site.bridge.log().count(f"going on without {volcano}: the cluster does not serve") == 1
    first = manifests.pod_group("first", 1)
    second = manifests.pod_group("second", 1) | {"apiVersion": "scheduling.x-k8s.io/v1alpha1"}
    for crd, group in ((volcano, first), (sig, second)):
        install(site, crd)
        site.create(group)
        await_state(site, crd, "watching")
        site.await_known(group)
    pods = [pod(f"of-{name}", "all", labels={manifests.POD_GROUP: name}) for name in ("first", "second")]
    site.create(*pods)
    assert site.await_bound(*pods) == ["n", "n"]
    assert not [each for each in site.records("metric-cleanup") if each["object"]["kind"] == "PodGroup"]


def test_metrics_server_is_polled_once_it_is_there_and_yields_to_a_koordlet(site):
    assert site.bridge.log().count("going on without nodes.metrics.k8s.io") == 1
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    site.create(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "nodes.metrics.k8s.io", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
            "spec": {
                "group": "metrics.k8s.io",
                "scope": "Cluster",
                "names": {"plural": "nodes", "singular": "nodemetrics", "kind": "NodeMetrics"},
                "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
            },
        }
    )
    now_us = time.time_ns() // 1000
    usage = {"apiVersion": "metrics.k8s.io/v1beta1", "kind": "NodeMetrics", "metadata": {"name": "measured"}}
    usage |= {"timestamp": format_time(now_us), "window": "20s", "usage": {"cpu": "1500m", "memory": "1Gi"}}
    report = manifests.node_metric("measured", now_us, "2")

    def last_sent():
        events = [json.loads(value) for value in site.raw(site.topics.named("node-metrics"))]
        return [(event["type"], event["object"]["kind"]) for event in events if "object" in event][-1:]

    site.create(usage)
    until(lambda: last_sent() == [("MODIFIED", "NodeMetrics")])
    install(site, "nodemetrics.slo.koordinator.sh")
    site.create(report)
    until(lambda: last_sent() == [("MODIFIED", "NodeMetric")])
    site.delete(report)
    until(lambda: last_sent() == [("MODIFIED", "NodeMetrics")])
    site.delete(usage)
    until(lambda: last_sent() == [("DELETED", "NodeMetrics")])
    assert not site.records("dead-letters")


def test_the_bridge_goes_on_without_a_permission_unless_it_is_for_nodes_or_pods(site):
    site.bridge.stop()
    waiting, no_nodes = pod("without-storage", "all"), 'cannot list resource "nodes" in API group ""'
    with without_permission(site, "bridge", "storageclasses", "nodes"):
        site.create(waiting)
        site.bridge.start()
        until(lambda: no_nodes in site.bridge.get("/readyz")[1])
        until(lambda: no_nodes in site.bridge.log())
        await_state(site, "storageclasses.storage.k8s.io", "forbidden")
        site.await_stored(waiting)
        assert not site.about("decisions", waiting)
        with without_permission(site, "bridge", "storageclasses"):
            assert site.await_bound(waiting) == ["n"]
            log = site.bridge.wait_ready().log()
    assert log.count('cannot list resource "storageclasses"') == log.count(no_nodes) == 1
    await_state(site, "storageclasses.storage.k8s.io", "watching")


def test_the_binder_names_a_missing_permission_once_and_binds_when_it_has_it(site):
    pods = [pod(f"forbidden-{index}", "all") for index in range(3)]
    with without_permission(site, "binder", "pods/binding"):
        site.create(*pods)
        assert "pods/binding" in site.await_waiting(pods[2], "BindRefused")["message"]
    assert site.await_bound(*pods) == ["n"] * 3
    assert site.binder.log().count("the permission to create pods/binding is missing") == 1


@pytest.mark.parametrize("reason", ["forbidden", "told"])
def test_a_binder_that_may_not_read_nodes_or_is_told_to_ignore_taints_binds_to_a_cordoned_node(site, reason):
    closing, pods = node(reason, reason), [pod(f"{reason}-to-{index}", reason) for index in range(2)]
    site.binder.stop()
    site.create(closing)
    site.await_known(closing)
    site.create(*pods)
    until(lambda: site.about("decisions", pods[1]))
    site.plane.call("PATCH", path(closing), {"spec": {"unschedulable": True}})
    with (
        without_permission(site, "binder", *(["nodes"] if reason == "forbidden" else [])),
        site.new("binder", None, *(["--ignore-taints"] if reason == "told" else [])) as binder,
    ):
        assert site.await_bound(*pods) == [reason] * 2
        assert binder.wait_ready().log().count("cannot get nodes, so pods are bound even to") == (reason == "forbidden")
        binder.stop()
    site.delete(*pods, closing)
    site.binder.start().wait_ready()


def test_a_broker_that_is_away_shows_in_readyz_and_loses_nothing(site):
    meanwhile = pod("meanwhile", "all")
    assert metric(site.binder, "moorline_binder_active") == 1
    site.broker.stop(grace_seconds=10)
    try:
        site.create(meanwhile)
        for process, name in ((site.bridge, "bridge"), (site.binder, "binder")):
            until(lambda process=process: "Kafka: " in process.get("/readyz")[1])
            assert (process.get("/readyz")[0], process.get("/healthz")[0]) == (503, 200)
            assert metric(process, f"moorline_{name}_up", peer="kafka") == 0
            assert metric(process, f"moorline_{name}_up", peer="api_server") == 1
        until(lambda: metric(site.binder, "moorline_binder_active") == 0)  # its clients have given up
    finally:
        site.broker.start()
    assert site.await_bound(meanwhile) == ["n"]
    for process in (site.bridge, site.binder):
        process.wait_ready()


def test_the_in_cluster_account_is_used_when_no_kubeconfig_is_named(site, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(site.token("moorline-bridge"))
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(site.plane.certificate))
    server = json.loads(site.plane.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", LOOPBACK)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", server.rpartition(":")[2])

    async def read():
        api = ApiServer(None)
        try:
            with pytest.raises(ApiError, match=r'moorline-bridge" cannot list resource "secrets"'):
                await api.call("GET", "/api/v1/secrets")
            return json.loads(await api.call("GET", "/api/v1/nodes"))["items"]
        finally:
            await api.close()

    assert [each["metadata"]["name"] for each in asyncio.run(read())] == ["n"]


@pytest.mark.parametrize(
    ("command", "text", "cause"),
    [
        ("bridge", None, "there is no kubeconfig at"),
        ("binder", "token: hunter2\n\t{", "it is not valid YAML"),
        ("bridge", "- a list", "it is not a kubeconfig"),
    ],
)
def test_a_wrong_kubeconfig_is_one_line(tmp_path, command, text, cause):
    kubeconfig = tmp_path / "kubeconfig"
    if text:
        kubeconfig.write_text(text)
    broker, http = (f"{LOOPBACK}:{port}" for port in free_ports(2))
    flags = ["--broker", broker, "--http", http, "--kubeconfig", kubeconfig]
    program = [sys.executable, "-c", "from streams.cli.main import main; main()"]
    ended = subprocess.run([*program, command, *flags], capture_output=True, text=True, timeout=120, check=False)
    (line,) = ended.stderr.splitlines()
    assert ended.returncode == 2
    assert cause in line
    assert "hunter2" not in line
