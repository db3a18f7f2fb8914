"""Starts a rendered Deployment's command beside a real API server, with its own account's token."""

import json

from tests.deploy import chart
from tests.deploy.programs import Container


def kubeconfig_of(plane, account):
    path = f"/api/v1/namespaces/{chart.NAMESPACE}/serviceaccounts/{account}/token"
    config = json.loads(plane.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": json.loads(plane.call("POST", path, {"spec": {}}))["status"]["token"]}
    (plane.folder / account).write_text(json.dumps(config))
    return plane.folder / account


def start_component(plane, objects, component, folder):
    arguments, variables = chart.command_of(objects, component, folder)
    if account := chart.pod_of(objects, component)["spec"].get("serviceAccountName"):
        variables["KUBECONFIG"] = kubeconfig_of(plane, account)
    return Container(arguments, variables, folder / f"{component}.log")
