"""Renders the chart, and does for a rendered Deployment what a kubelet would."""

from base64 import b64decode, b64encode

import yaml

from tests.deploy.programs import ROOT, outside_container, run

CHART = ROOT / "deploy" / "helm" / "moorline"
NAMESPACE = "scheduling"
TOKEN = "a-token"
REQUIRED = ("image.repository=moorline", "kafka.brokers=kafka:9092")
OPTIONAL = ("crds.install=true", "serviceMonitor.enabled=true", "prometheusRule.enabled=true", "dashboard.enabled=true")


def helm_arguments(*values):
    return ["moorline", CHART, "--namespace", NAMESPACE, *(f"--set={value}" for value in values)]


def render(*values):
    return by_kind_and_name(run("helm", "template", *helm_arguments(*REQUIRED, *values)))


def by_kind_and_name(text):
    """The random token is replaced, so that two renderings can be compared."""
    objects = {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text) if each}
    if secret := objects.get(("Secret", "moorline-token")):
        secret["data"]["token"] = b64encode(TOKEN.encode()).decode()
    return objects


def pod_of(objects, component):
    return objects["Deployment", f"moorline-{component}"]["spec"]["template"]


def command_of(objects, component, folder, secrets=None):
    """The container's arguments and variables, with its volumes written under `folder`."""
    spec = pod_of(objects, component)["spec"]
    (container,) = spec["containers"]
    volumes = {volume["name"]: volume for volume in spec["volumes"]}
    mounts = {}
    for mount in container["volumeMounts"]:
        here = mounts[mount["mountPath"]] = folder / component / mount["name"]
        here.mkdir(parents=True)
        for name, text in _files_of(volumes[mount["name"]], objects, secrets).items():
            (here / name).write_text(text)
    variables = {each["name"]: outside_container(_value_of(each, secrets), mounts) for each in container["env"]}
    return [outside_container(each, mounts) for each in container["args"]], variables


def _files_of(volume, objects, secrets):
    if "configMap" in volume:
        return objects["ConfigMap", volume["configMap"]["name"]]["data"]
    own = {name: each["data"] for (kind, name), each in objects.items() if kind == "Secret"}
    decoded = {name: {key: b64decode(text).decode() for key, text in data.items()} for name, data in own.items()}
    secrets = decoded | (secrets or {})
    sources = [source["secret"] for source in volume.get("projected", {}).get("sources", [])]
    return {item["path"]: secrets[source["name"]][item["key"]] for source in sources for item in source["items"]}


def _value_of(variable, secrets):
    if "value" in variable:
        return variable["value"]
    reference = variable["valueFrom"]["secretKeyRef"]
    return secrets[reference["name"]][reference["key"]]
