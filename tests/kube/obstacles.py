"""Has a real API server fail or refuse the binder's writes."""

import json
import socket
from contextlib import contextmanager
from functools import partial

import pytest

from streams.demo.processes import LOOPBACK
from tests.kube.installation import until

ADMISSION = "admissionregistration.k8s.io/v1"
BINDINGS = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/binding"]}


def await_admission(site, name, text):
    """The API server takes a moment to notice a change of its admission rules."""

    def answer():
        binding = {"metadata": {"name": name, "uid": "none"}, "target": {"name": "none"}}
        with pytest.raises(OSError) as refusal:
            site.plane.call("POST", f"/api/v1/namespaces/default/pods/{name}/binding?dryRun=All", binding)
        return str(refusal.value)

    until(lambda: text in answer())


@contextmanager
def binds_failing(site, name):
    """A webhook that is down makes each bind of this pod a 500."""
    with socket.socket() as deaf:
        deaf.bind((LOOPBACK, 0))
        hook = {
            "name": "down.moorline.dev",
            "clientConfig": {"url": f"https://{LOOPBACK}:{deaf.getsockname()[1]}"},
            "rules": [BINDINGS],
            "matchConditions": [{"name": "pod", "expression": f"request.name == '{name}'"}],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        kind = "ValidatingWebhookConfiguration"
        webhook = {"apiVersion": ADMISSION, "kind": kind, "metadata": {"name": name}, "webhooks": [hook]}
        site.create(webhook)
        await_admission(site, name, "failed calling webhook")
        yield
        site.delete(webhook)


@contextmanager
def binds_denied(site, name):
    spec = {
        "matchConstraints": {"resourceRules": [BINDINGS]},
        "validations": [{"expression": f"request.name != '{name}'", "message": "not today"}],
    }
    policy = {"apiVersion": ADMISSION, "kind": "ValidatingAdmissionPolicy", "metadata": {"name": name}, "spec": spec}
    binding = policy | {"kind": f"{policy['kind']}Binding", "spec": {"policyName": name, "validationActions": ["Deny"]}}
    site.create(policy, binding)
    await_admission(site, name, "not today")
    yield
    site.delete(binding, policy)
    await_admission(site, name, "UID")


def await_permission(site, account, verb, resource):
    """The API server takes a moment to notice a new role."""
    asked = {"verb": verb, "resource": resource}
    review = {"spec": {"user": f"system:serviceaccount:default:{account}", "resourceAttributes": asked}}
    ask = partial(site.plane.call, "POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
    until(lambda: json.loads(ask())["status"]["allowed"])


def create_reading_account(site, name):
    """It may read all that the binder does, and write nothing. Returns its role."""
    metadata, rbac = {"name": name}, "rbac.authorization.k8s.io/v1"
    rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get"]}
    role = {"apiVersion": rbac, "kind": "ClusterRole", "metadata": metadata, "rules": [rule]}
    binding = {"apiVersion": rbac, "kind": "ClusterRoleBinding", "metadata": metadata}
    binding["roleRef"] = {"kind": "ClusterRole", "name": name}
    binding["subjects"] = [{"kind": "ServiceAccount", "namespace": "default", "name": name}]
    site.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}, role, binding)
    await_permission(site, name, "get", "pods")
    return role
