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
COMPONENTS = ("worker", "bridge", "binder")
MONITORING = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}}

GKE_ADMISSION = """
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: ResourceQuota
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes:
            - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
"""

# OpenShift admits a pod only if the user and the group that it names, if any, are in its project's range.
OPENSHIFT_ADMISSION = """
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: project-range}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {platform: openshift}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
    - expression: >-
        [object.spec.securityContext.?runAsUser, object.spec.securityContext.?fsGroup]
        .all(id, id.orValue(1000680000) / 10000 == 100068)
      message: not in the range of the project
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: project-range}
spec: {policyName: project-range, validationActions: [Deny]}
"""


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    admission = tmp_path_factory.mktemp("admission") / "gke.yaml"
    admission.write_text(GKE_ADMISSION)
    flags = {
        "authorization-mode": "RBAC",
        "enable-priority-and-fairness": "true",
        "admission-control-config-file": admission,
    }
    with control_plane(find_binary("kube-apiserver").parent, flags) as running:
        running.call("POST", "/api/v1/namespaces", {"metadata": {"name": chart.NAMESPACE}})
        values = chart.helm_arguments(*chart.REQUIRED, "networkPolicy.enabled=true")
        peers = f"--set-json=networkPolicy.from={json.dumps([MONITORING])}"
        run("helm", "install", *values, peers, "--kubeconfig", running.kubeconfig)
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


def refusal_of(plane, objects, component, namespace=chart.NAMESPACE, **labels):
    """Why the API server would not take this component's pod, or nothing."""
    pod = chart.pod_of(objects, component) | {"metadata": {"name": component, "labels": labels}}
    try:
        plane.call("POST", f"/api/v1/namespaces/{namespace}/pods?dryRun=All&fieldValidation=Strict", pod)
    except OSError as error:
        return str(error)
    return ""


def test_on_gke_the_charts_quota_admits_its_priority_class(plane):
    objects = chart.render()

    assert "insufficient quota to match these scopes" in refusal_of(plane, objects, "worker", "default")
    assert eventually(lambda: not any(refusal_of(plane, objects, each) for each in COMPONENTS))


def test_on_openshift_the_user_can_be_left_out_or_changed(plane, tmp_path):
    def refusals(objects):
        return [refusal_of(plane, objects, each, platform="openshift") for each in COMPONENTS]

    run("kubectl", "--kubeconfig", plane.kubeconfig, "create", "-f-", stdin=OPENSHIFT_ADMISSION)
    usual = chart.render()
    assert eventually(lambda: all("not in the range" in each for each in refusals(usual)))

    # From a file Helm reads a number as a float, and would print this one with an exponent.
    (tmp_path / "values.yaml").write_text("fixedUser: {uid: 1000680001, gid: 1000680002}")
    arguments = [*chart.helm_arguments(*chart.REQUIRED), "--values", tmp_path / "values.yaml"]
    changed = chart.by_kind_and_name(run("helm", "template", *arguments))

    assert refusals(changed) == refusals(chart.render("fixedUser.enabled=false")) == ["", "", ""]
    assert chart.pod_of(changed, "worker")["spec"]["securityContext"]["runAsUser"] == 1000680001


def test_the_network_policy_covers_every_pod_and_admits_only_workers_and_the_given_peers(plane):
    """No network plugin runs here, so this reads the policy as the API server stored it."""
    objects = chart.render()

    def selected_by(selector):
        wanted = selector["matchLabels"].items()
        return [each for each in COMPONENTS if wanted <= chart.pod_of(objects, each)["metadata"]["labels"].items()]

    path = f"/apis/networking.k8s.io/v1/namespaces/{chart.NAMESPACE}/networkpolicies/moorline-http"
    policy = json.loads(plane.call("GET", path))["spec"]

    (rule,) = policy["ingress"]
    own, *others = rule["from"]
    assert (selected_by(policy["podSelector"]), policy["policyTypes"]) == (list(COMPONENTS), ["Ingress"])
    assert (selected_by(own["podSelector"]), others) == (["worker"], [MONITORING])
    (served,) = chart.pod_of(objects, "worker")["spec"]["containers"][0]["ports"]
    assert rule["ports"] == [{"protocol": "TCP", "port": served["containerPort"]}]
