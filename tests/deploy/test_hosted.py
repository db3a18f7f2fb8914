"""The chart on a real API server that is set up as a hosted service's is."""

import json
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from streams.demo.control_plane import Client, control_plane
from tests.deploy import chart
from tests.deploy.programs import run
from tests.kube.fixtures import find_binary
from tests.pipeline.installation import eventually

NAMESPACE = f"/api/v1/namespaces/{chart.NAMESPACE}"
FLOW_CONTROL = "/apis/flowcontrol.apiserver.k8s.io/v1"


@pytest.fixture(scope="module")
def plane():
    flags = {"authorization-mode": "RBAC", "enable-priority-and-fairness": "true"}
    with control_plane(find_binary("kube-apiserver").parent, flags) as running:
        running.call("POST", "/api/v1/namespaces", {"metadata": {"name": chart.NAMESPACE}})
        run("helm", "install", *chart.helm_arguments(*chart.REQUIRED), "--kubeconfig", running.kubeconfig)
        yield running


def flow_of(plane, account, path):
    """The FlowSchema and the priority level under which the API server answers this account."""
    token = json.loads(plane.call("POST", f"{NAMESPACE}/serviceaccounts/{account}/token", {"spec": {}}))
    server = urlsplit(json.loads(plane.kubeconfig.read_text())["clusters"][0]["cluster"]["server"])
    with closing(Client(server.port, plane.certificate, token["status"]["token"])) as api:
        headers = api.stream(path).headers
    return headers["X-Kubernetes-PF-FlowSchema-UID"], headers["X-Kubernetes-PF-PriorityLevel-UID"]


def uid_of(plane, path):
    return json.loads(plane.call("GET", f"{FLOW_CONTROL}/{path}"))["metadata"]["uid"]


@pytest.mark.parametrize(
    ("account", "path"),
    [
        ("moorline-bridge", "/api/v1/nodes"),
        ("moorline-bridge", "/api/v1/pods?watch=true"),
        ("moorline-bridge", "/apis/policy/v1"),
        ("moorline-binder", "/api/v1/namespaces/default/pods/web"),
    ],
)
def test_the_bridge_and_the_binder_queue_where_kube_scheduler_does(plane, account, path):
    schedulers = json.loads(plane.call("GET", f"{FLOW_CONTROL}/flowschemas/kube-scheduler"))["spec"]
    level = uid_of(plane, f"prioritylevelconfigurations/{schedulers['priorityLevelConfiguration']['name']}")
    schema = uid_of(plane, f"flowschemas/{chart.NAMESPACE}.moorline")

    assert eventually(lambda: flow_of(plane, account, path) == (schema, level))


def test_another_account_of_the_namespace_queues_as_before(plane):
    plane.call("POST", f"{NAMESPACE}/serviceaccounts", {"metadata": {"name": "other"}})

    schema, _ = flow_of(plane, "other", "/apis/policy/v1")

    assert schema == uid_of(plane, "flowschemas/service-accounts")
