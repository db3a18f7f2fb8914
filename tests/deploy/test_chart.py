import json
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from streams import __version__
from streams.policy import load_config, read_policy
from streams.policy.shipped import shipped_policies
from tests.deploy import chart
from tests.deploy.programs import ROOT, run
from tests.deploy.prometheus import ALERTS, DASHBOARD, alert_rules
from tests.kube.fixtures import find_binary


def parse(component, objects, folder, monkeypatch, secrets=None):
    """What the real command makes of a container's arguments and variables."""
    (name, *arguments), variables = chart.command_of(objects, component, folder, secrets)
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    return import_module(f"streams.cli.commands.{name}").command.make_context(name, arguments).params


def test_the_chart_passes_helms_lint_and_is_of_this_release():
    run("helm", "lint", "--strict", chart.CHART, *(f"--set={value}" for value in chart.REQUIRED + chart.OPTIONAL))

    assert yaml.safe_load((chart.CHART / "Chart.yaml").read_text())["appVersion"] == __version__


def test_by_default_it_needs_no_operator_and_defines_no_kind():
    objects = chart.render()

    assert {kind for kind, _ in objects}.isdisjoint({"CustomResourceDefinition", "ServiceMonitor", "PrometheusRule"})
    bridge = objects["Deployment", "moorline-bridge"]["spec"]
    assert (bridge["replicas"], bridge["strategy"]) == (1, {"type": "Recreate"})
    assert chart.pod_of(objects, "worker")["spec"]["automountServiceAccountToken"] is False


def test_a_definition_that_the_cluster_has_can_be_skipped():
    objects = chart.render("crds.install=true", "crds.skip={podgroups.scheduling.volcano.sh}")

    assert ("CustomResourceDefinition", "podgroups.scheduling.x-k8s.io") in objects
    assert ("CustomResourceDefinition", "podgroups.scheduling.volcano.sh") not in objects
    assert ("CustomResourceDefinition", "queues.scheduling.volcano.sh") not in objects


def test_values_that_skip_koordinators_node_metric_skip_its_device_too():
    device = ("CustomResourceDefinition", "devices.scheduling.koordinator.sh")

    assert device in chart.render("crds.install=true")
    assert device not in chart.render("crds.install=true", "crds.skip={nodemetrics.slo.koordinator.sh}")


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("flowSchema.enabled=false", "FlowSchema"),
        ("resourceQuota.enabled=false", "ResourceQuota"),
        ("priorityClassName=", "ResourceQuota"),
        ("networkPolicy.enabled=false", "NetworkPolicy"),
    ],
)
def test_what_can_be_left_out(value, kind):
    assert kind not in {each for each, _ in chart.render(value)}


def test_an_upgrade_that_reuses_an_older_charts_values_gets_the_defaults(tmp_path):
    """`helm upgrade --reuse-values` puts the installed chart's values in place of the new one's."""
    upgraded = shutil.copytree(chart.CHART, tmp_path / "moorline")
    values = yaml.safe_load((upgraded / "values.yaml").read_text())
    for added in ("shippedPolicy", "fixedUser", "resourceQuota", "networkPolicy", "flowSchema"):
        del values[added]
    for added in ("defaultScheduler", "schedulerName", "nodeNames", "dnsPolicy"):
        del values[added]
    del values["binder"]["volumeTimeoutSeconds"], values["binder"]["writeStatus"]
    (upgraded / "values.yaml").write_text(yaml.safe_dump(values))
    arguments = [upgraded if each == chart.CHART else each for each in chart.helm_arguments(*chart.REQUIRED)]

    assert chart.by_kind_and_name(run("helm", "template", *arguments)) == chart.render()


@pytest.mark.parametrize(("values", "is_off"), [((), False), (("worker.spare=false",), True)])
def test_spares_can_be_turned_off(values, is_off):
    assert ("--no-spare" in chart.pod_of(chart.render(*values), "worker")["spec"]["containers"][0]["args"]) == is_off


def test_in_shadow_nothing_may_write():
    objects = chart.render("shadow=true")

    rules = [rule for (kind, _), each in objects.items() if kind.endswith("Role") for rule in each["rules"]]
    assert {verb for rule in rules for verb in rule["verbs"]} == {"list", "watch"}
    assert "moorline-binder" not in json.dumps(list(objects.values()))
    assert "--shadow" in chart.pod_of(objects, "worker")["spec"]["containers"][0]["args"]
    assert objects["Deployment", "moorline-worker"]["spec"]["strategy"]["rollingUpdate"] == {"maxUnavailable": "100%"}


@pytest.mark.parametrize("component", ["worker", "bridge", "binder"])
def test_every_component_gets_kafkas_credentials_from_secrets(component, tmp_path, monkeypatch):
    secrets = {
        "ca": {"ca.crt": "an authority"},
        "client": {"tls.crt": "a certificate", "tls.key": "a key"},
        "login": {"username": "ada", "password": "a password"},
    }
    tls = ["kafka.tls.caSecret=ca", "kafka.tls.clientSecret=client"]
    objects = chart.render(*tls, "kafka.sasl.mechanism=SCRAM-SHA-512", "kafka.sasl.secret=login")

    flags = parse(component, objects, tmp_path, monkeypatch, secrets)

    files = [Path(flags[name]) for name in ("tls_ca_file", "tls_cert_file", "tls_key_file", "sasl_password_file")]
    assert [file.read_text() for file in files] == ["an authority", "a certificate", "a key", "a password"]
    assert (flags["sasl_mechanism"], flags["sasl_username"]) == ("SCRAM-SHA-512", "ada")
    assert chart.pod_of(objects, component)["spec"]["enableServiceLinks"] is False


@pytest.mark.parametrize("component", ["worker", "bridge", "binder"])
def test_every_component_gets_kafkas_token_from_a_secret(component, tmp_path, monkeypatch):
    objects = chart.render("kafka.sasl.mechanism=OAUTHBEARER", "kafka.sasl.secret=login", "kafka.sasl.tokenKey=jwt")

    flags = parse(component, objects, tmp_path, monkeypatch, {"login": {"jwt": "a token"}})

    assert Path(flags["sasl_token_file"]).read_text() == "a token"
    assert (flags["sasl_mechanism"], flags["sasl_username"], flags["sasl_password_file"]) == ("OAUTHBEARER", None, None)
    # The kubelet renews no file that is mounted by a subPath.
    assert "subPath" not in json.dumps(chart.pod_of(objects, component))


@pytest.mark.parametrize("name", shipped_policies())
def test_a_shipped_policy_is_taken_by_name_and_leaves_kube_schedulers_pods_alone(name, tmp_path, monkeypatch):
    objects = chart.render(f"shippedPolicy={name}")

    config = load_config(parse("worker", objects, tmp_path, monkeypatch)["config"])

    assert json.loads(config.json)["profiles"] == json.loads(load_config(name).json)["profiles"][:1]
    assert read_policy(config.json).profile_for("default-scheduler") is None
    arguments = chart.pod_of(objects, "binder")["spec"]["containers"][0]["args"]
    assert [each for each in arguments if "scheduler" in each] == ["--scheduler-name=moorline"]


def test_a_new_policy_restarts_the_workers_and_names_the_binders_pods():
    usual = chart.render()
    changed = chart.render("policy.profiles[0].schedulerName=batch", "policy.profiles[1].schedulerName=web")

    assert chart.pod_of(changed, "worker") != chart.pod_of(usual, "worker")
    assert chart.pod_of(changed, "bridge") == chart.pod_of(usual, "bridge")
    arguments = chart.pod_of(changed, "binder")["spec"]["containers"][0]["args"]
    assert [each for each in arguments if "scheduler" in each] == ["--scheduler-name=batch", "--scheduler-name=web"]


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ("image.repository=", "set image.repository"),
        ("kafka.brokers=", "set kafka.brokers"),
        ("kafka.sasl.mechanism=PLAIN", "needs kafka.sasl.secret"),
        ("kafka.sasl.secret=login", "needs kafka.sasl.mechanism"),
        ("policy.profiles[0].schedulerName=default-scheduler", "would race kube-scheduler"),
        ("policy.profiles[0].schedulerName=default-scheduler,schedulerName=system", "set defaultScheduler=true"),
        ("policy.profiles=null", "would race kube-scheduler"),
        ("defaultScheduler=true", "set schedulerName to another scheduler's name, or pin them with nodeNames"),
        ("defaultScheduler=true,schedulerName=", "would wait for Moorline, which is the scheduler default-scheduler"),
        ("defaultScheduler=true,shippedPolicy=gpu", "would wait for Moorline"),
        ("defaultScheduler=true,schedulerName=moorline", "would wait for Moorline, which is the scheduler moorline"),
        ("schedulerName=moorline", "would wait for Moorline"),
        ("nodeNames={a},nodeSelector.pool=system", "either nodeNames or nodeSelector"),
        ("nodeNames={a},priorityClassName=high", "nodeNames needs the priorityClassName"),
        ("nodeNames={a,a}", "nodeNames"),
        ("nodeNames={Node_1}", "nodeNames"),
        ("dnsPolicy=None", "dnsPolicy"),
        ("binder.volumeTimeoutSeconds=0", "volumeTimeoutSeconds"),
        ("kafka.tls.caSecrets=ca", "caSecrets"),
        ("kafka.sasl.mechanism=OAUTHBEARER", "needs kafka.sasl.secret"),
        ("shippedPolicy=gpus", "shippedPolicy"),
        ("shippedPolicy=gpu,policy.profiles[0].schedulerName=batch", "either shippedPolicy or policy"),
        ("shippedPolicy=gpu,policy.podMaxBackoffSeconds=60", "either shippedPolicy or policy"),
        ("fixedUser.uid=0", "uid"),
        ("networkPolicy.from[0].namespace=monitoring", "namespace"),
        ("shadows=true", "shadows"),
        ("admissionPolicy.exemptNamespace={ops}", "exemptNamespace"),
        ("admissionPolicy.quotasByNamespace.ml=vision", "quotasByNamespace"),
    ],
)
def test_wrong_values_are_refused_by_name(value, complaint):
    command = [find_binary("helm"), "template", *chart.helm_arguments(*chart.REQUIRED, value)]

    refusal = subprocess.run(command, capture_output=True, text=True)

    assert refusal.returncode != 0
    assert complaint in refusal.stderr


def test_the_alerts_and_the_dashboard_pass_through_helm_unchanged():
    objects = chart.render(*chart.OPTIONAL)

    assert objects["PrometheusRule", "moorline-alerts"]["spec"] == yaml.safe_load(ALERTS.read_text())
    dashboard = objects["ConfigMap", "moorline-dashboard"]["data"]["moorline.json"]
    assert json.loads(dashboard) == json.loads(DASHBOARD.read_text())


@pytest.mark.parametrize("rule", alert_rules(), ids=lambda rule: rule["alert"])
def test_each_alert_names_its_runbook_entry(rule):
    page, anchor = rule["annotations"]["runbook"].split("#")

    assert anchor == rule["alert"].lower()
    assert f"\n### {rule['alert']}\n" in (ROOT / page).read_text()
