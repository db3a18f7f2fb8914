"""The chart's admission policy, installed by Helm on a real API server."""

import json

import pytest

from streams.demo import manifests
from streams.demo.manifests import QUOTA_NAME
from tests.deploy import chart
from tests.deploy.programs import run
from tests.kube.fixtures import rbac_control_plane
from tests.kube.installation import collection, path, until

KOORDINATOR = "quota.scheduling.koordinator.sh/preemptible"
VOLCANO = "volcano.sh/preemptable"
QUEUE_ANNOTATION, QUEUE_LABEL = "scheduling.volcano.sh/queue-name", "volcano.sh/queue-name"
SYSTEM_QUOTA, DEFAULT_QUOTA = "koordinator-system-quota", "koordinator-default-quota"
VALUES = (
    "crds.install=true",
    "admissionPolicy.enabled=true",
    "admissionPolicy.exemptNamespaces={ops}",
    f"admissionPolicy.quotasByNamespace.ml={{vision,{SYSTEM_QUOTA}}}",
)

# Each is a pod's metadata, with a part of the message that refuses it in the namespace ml.
FORBIDDEN = [
    ({"labels": {QUOTA_NAME: "ads"}}, "namespace ml may not name the quota ads"),
    ({"labels": {QUOTA_NAME: DEFAULT_QUOTA}}, f"may not name the quota {DEFAULT_QUOTA}"),
    ({"labels": {QUOTA_NAME: SYSTEM_QUOTA}}, "may not name the system quota"),
    ({"labels": {KOORDINATOR: "false"}}, f"may not set {KOORDINATOR}"),
    ({"labels": {VOLCANO: "false"}}, f"may not set {VOLCANO}"),
    ({"annotations": {VOLCANO: "false"}}, f"may not set {VOLCANO}"),
    ({"labels": {VOLCANO: "true"}, "annotations": {VOLCANO: "false"}}, f"may not set {VOLCANO}"),
    ({"annotations": {QUEUE_ANNOTATION: "ads"}}, "namespace ml may not name the queue ads"),
    ({"annotations": {QUEUE_ANNOTATION: "ml"}, "labels": {QUEUE_LABEL: "ads"}}, "may not name the queue ads"),
]
ALLOWED = [
    {},
    {"labels": {QUOTA_NAME: ""}},
    {"labels": {QUOTA_NAME: "ml"}},
    {"labels": {QUOTA_NAME: "vision"}},
    {"labels": {KOORDINATOR: "true", VOLCANO: "true"}},
    {"annotations": {QUEUE_ANNOTATION: "vision"}, "labels": {QUEUE_LABEL: "default"}},
]
MARKS = {"labels": {QUOTA_NAME: "ads", QUEUE_LABEL: "ads", KOORDINATOR: "false"}, "annotations": {VOLCANO: "false"}}


def pod(namespace, metadata, name="new"):
    return manifests.pod(name, namespace=namespace, metadata=metadata)


PLAIN = pod("ml", {}, "plain")
MARKED = pod("ml", MARKS, "marked")
OVERRIDDEN = pod("ml", {"labels": {VOLCANO: "false"}, "annotations": {VOLCANO: "true"}}, "overridden")


def refusal(plane, method, url, body):
    """Empty if the request would be admitted."""
    try:
        plane.call(method, f"{url}?dryRun=All", body)
    except OSError as error:
        return str(error)
    return ""


def refusal_to_create(plane, manifest):
    return refusal(plane, "POST", collection(manifest), manifest)


def helm(plane, command, *values):
    run("helm", command, *chart.helm_arguments(*chart.REQUIRED, *values), "--kubeconfig", plane.kubeconfig)


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with rbac_control_plane(tmp_path_factory) as plane:
        for name in (chart.NAMESPACE, "ml", "ads", "ops", DEFAULT_QUOTA):
            plane.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        for each in (PLAIN, MARKED, OVERRIDDEN):
            plane.call("POST", collection(each), each)
        helm(plane, "install", *VALUES)
        for label in (QUOTA_NAME, QUEUE_LABEL):  # each has a policy of its own
            until(lambda label=label: refusal_to_create(plane, pod("ml", {"labels": {label: "ads"}})))
        yield plane


def test_it_is_off_by_default():
    assert not [kind for kind, _ in chart.render() if kind.startswith("ValidatingAdmissionPolicy")]


@pytest.mark.parametrize(("metadata", "message"), FORBIDDEN)
def test_a_tenants_pod_can_neither_start_with_a_privilege_nor_gain_it(plane, metadata, message):
    assert message in refusal_to_create(plane, pod("ml", metadata))
    for url in (path(PLAIN), f"{path(PLAIN)}/status"):
        assert message in refusal(plane, "PATCH", url, {"metadata": metadata})
    assert refusal_to_create(plane, pod("ops", metadata)) == ""


@pytest.mark.parametrize("metadata", ALLOWED)
def test_a_tenants_pod_may_name_its_own_quotas(plane, metadata):
    assert refusal_to_create(plane, pod("ml", metadata)) == ""
    assert refusal(plane, "PATCH", path(PLAIN), {"metadata": metadata}) == ""


@pytest.mark.parametrize(("namespace", "quota"), [("ads", "vision"), ("ads", "ml"), (DEFAULT_QUOTA, DEFAULT_QUOTA)])
def test_neither_anothers_grant_nor_the_default_quotas_name_opens_a_quota(plane, namespace, quota):
    assert "may not name the quota" in refusal_to_create(plane, pod(namespace, {"labels": {QUOTA_NAME: quota}}))


def test_a_tenants_pod_group_may_name_only_its_own_queues(plane):
    def group(**spec):
        return manifests.pod_group("job", 1, **spec) | {"metadata": {"name": "job", "namespace": "ml"}}

    until(lambda: plane.call("POST", collection(group()), group()))  # its definition is new

    for queue, is_allowed in {"": True, "default": True, "ml": True, "vision": True, "ads": False}.items():
        renamed = group(queue=queue) | {"metadata": {"name": "other", "namespace": "ml"}}
        answers = refusal_to_create(plane, renamed), refusal(plane, "PATCH", path(group()), {"spec": {"queue": queue}})
        assert all(each == "" if is_allowed else "may not name the queue ads" in each for each in answers), answers


def test_a_pod_from_before_keeps_what_it_has_and_gains_nothing(plane):
    assert refusal(plane, "PATCH", path(MARKED), {"metadata": {"labels": {"app": "web"}, "finalizers": ["a/b"]}}) == ""
    assert refusal(plane, "PATCH", f"{path(MARKED)}/status", {"status": {"phase": "Running"}}) == ""
    assert refusal(plane, "PATCH", path(MARKED), {"metadata": {"labels": None, "annotations": None}}) == ""
    assert refusal(plane, "DELETE", path(MARKED), None) == ""
    assert "quota search" in refusal(plane, "PATCH", path(MARKED), {"metadata": {"labels": {QUOTA_NAME: "search"}}})
    assert VOLCANO in refusal(plane, "PATCH", path(OVERRIDDEN), {"metadata": {"annotations": None}})


def test_the_api_server_takes_the_policy_with_no_exemption_and_no_grant(plane):
    objects = chart.render("admissionPolicy.enabled=true", "admissionPolicy.exemptNamespaces=null")
    policies = [each for (kind, _), each in objects.items() if kind.startswith("ValidatingAdmissionPolicy")]

    renamed = [each | {"metadata": {"name": "bare"}} for each in policies]
    stored = [json.loads(plane.call("POST", f"{collection(each)}?dryRun=All", each)) for each in renamed]

    assert [each["spec"].get("matchResources") for each in stored] == [None] * 4
