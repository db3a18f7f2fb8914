"""The chart's token, through installs and upgrades on a real API server."""

import json
from base64 import b64decode

from tests.deploy import chart
from tests.deploy.programs import run
from tests.deploy.test_chart import parse
from tests.kube.fixtures import rbac_control_plane


def test_only_the_workers_get_the_token_and_from_any_secret(tmp_path, monkeypatch):
    own, named = chart.render(), chart.render("httpToken.secret=mine", "httpToken.key=word")

    assert parse("worker", own, tmp_path / "own", monkeypatch)["http_token"].current() == chart.TOKEN
    flags = parse("worker", named, tmp_path / "named", monkeypatch, {"mine": {"word": "my-token"}})
    assert flags["http_token"].current() == "my-token"
    assert "Secret" not in {kind for kind, _ in named}
    assert "moorline-token" not in json.dumps([chart.pod_of(own, "bridge"), chart.pod_of(own, "binder")])


def test_a_new_installation_gets_a_token_and_an_upgrade_neither_adds_nor_changes_one(tmp_path_factory):
    def token_after(*values):
        where = ("--kubeconfig", plane.kubeconfig)
        run("helm", "upgrade", "--install", *chart.helm_arguments(*chart.REQUIRED, *values), "--reset-values", *where)
        secrets = json.loads(plane.call("GET", f"/api/v1/namespaces/{chart.NAMESPACE}/secrets"))["items"]
        tokens = [b64decode(each["data"]["token"]) for each in secrets if each["metadata"]["name"] == "moorline-token"]
        worker = plane.call("GET", f"/apis/apps/v1/namespaces/{chart.NAMESPACE}/deployments/moorline-worker")
        assert ("moorline-token" in worker) == bool(tokens)
        return tokens[0] if tokens else None

    with rbac_control_plane(tmp_path_factory) as plane:
        plane.call("POST", "/api/v1/namespaces", {"metadata": {"name": chart.NAMESPACE}})
        first = token_after()
        assert len(first) == 40
        assert token_after("worker.replicas=3") == first
        assert token_after("httpToken.enabled=false") is None
        assert token_after() is None  # as for an installation from before there were tokens
        assert token_after("httpToken.enabled=true") not in (None, first)
