"""A worker, a bridge and a binder between real Kafka and a real API server, under the chart's own RBAC."""

import asyncio
import json
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml
from aiokafka import TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from streams.demo import manifests
from streams.demo.control_plane import ClusterCommand
from streams.demo.worker import WorkerProcess
from streams.kafka.connection import Connection
from streams.kafka.producer import event_producer
from streams.kafka.reader import read_to_end
from streams.kafka.topics import DEFAULT_CLUSTER, Topics
from tests.kube.fixtures import find_binary

CHART = Path(__file__).parents[2] / "deploy/helm/moorline"
PATIENCE_SECONDS = 120
FLAGS = {"bridge": ("--heartbeat-interval", "1", "--metrics-interval", "1"), "binder": ()}

_CLUSTER_WIDE = {"Node", "Namespace", "HyperNode", "NodeMetric", "NodeMetrics", "PriorityClass", "ClusterRole"}
_CLUSTER_WIDE |= {"ClusterRoleBinding", "CustomResourceDefinition", "ValidatingWebhookConfiguration"}
_CLUSTER_WIDE |= {"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "FlowSchema"}
_CLUSTER_WIDE |= {"PersistentVolume", "StorageClass", "Queue", "DeviceClass", "ResourceSlice", "Device"}
_PLURALS = {
    "DeviceClass": "deviceclasses",
    "NodeMetrics": "nodes",
    "PriorityClass": "priorityclasses",
    "StorageClass": "storageclasses",
    "ValidatingAdmissionPolicy": "validatingadmissionpolicies",
}


def until(find):
    """Returns what `find` gives, once that is true. An OSError means "not yet"."""
    deadline, error = time.monotonic() + PATIENCE_SECONDS, None
    while time.monotonic() < deadline:
        try:
            if found := find():
                return found
        except OSError as failure:
            error = failure
        time.sleep(0.2)
    raise AssertionError(f"it never came true (last error: {error})")


def metric(process, name, **labels):
    samples = [sample for family in text_string_to_metric_families(process.scrape()) for sample in family.samples]
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


def node(name, pool, cpu="4"):
    return manifests.node(name, cpu, labels={"pool": pool})


def pod(name, pool, cpu="1", **more):
    """Tests share a cluster, and keep apart by pools of nodes."""
    return manifests.pod(name, cpu, **{"schedulerName": "moorline", "nodeSelector": {"pool": pool}} | more)


def service(name):
    spec = {"selector": {"app": name}, "ports": [{"port": 80}]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def render_chart(*more_values):
    values = ",".join(("image.repository=moorline", "kafka.brokers=kafka:9092", "crds.install=true", *more_values))
    command = [find_binary("helm"), "template", "moorline", CHART, "--namespace", "default", "--set", values]
    return list(filter(None, yaml.safe_load_all(subprocess.run(command, capture_output=True, check=True).stdout)))


def collection(manifest):
    kind, version = manifest["kind"], manifest["apiVersion"]
    scope = "" if kind in _CLUSTER_WIDE else f"/namespaces/{manifest['metadata'].get('namespace', 'default')}"
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{_PLURALS.get(kind, kind.lower() + 's')}"


def path(manifest):
    return f"{collection(manifest)}/{manifest['metadata']['name']}"


class Installation(ExitStack):
    def __init__(self, plane, broker, prefix, *chart_values):
        super().__init__()
        self.plane = plane
        self.broker = broker
        self.topics = Topics(prefix)
        self.chart = render_chart(*chart_values)
        self.create(*self.shipped("ServiceAccount", "ClusterRole", "ClusterRoleBinding", "FlowSchema"))

    def shipped(self, *kinds):
        return [manifest for manifest in self.chart if manifest["kind"] in kinds]

    def start(self, *binder_flags, policy=None):
        """The default is the chart's policy. A worker with none would take other schedulers' pods as its own."""
        (config_map,) = [each for each in self.shipped("ConfigMap") if "policy.yaml" in each["data"]]
        config = self.plane.folder / "policy.yaml"
        config.write_text(json.dumps(policy) if policy else config_map["data"]["policy.yaml"])
        flags = ("--partitions", "2", "--config", str(config))
        self.worker = self.enter_context(WorkerProcess(self.broker.address, self.topics.prefix, *flags))
        self.bridge = self.enter_context(self.new("bridge"))
        self.binder = self.enter_context(self.new("binder", None, *binder_flags))
        for process in (self.worker, self.bridge, self.binder):
            process.wait_ready(2 * PATIENCE_SECONDS)

    def new(self, command, kubeconfig=None, *flags):
        kubeconfig = kubeconfig or self.plane.write_kubeconfig(command, {"token": self.token(f"moorline-{command}")})
        return ClusterCommand(command, self.broker.address, self.topics.prefix, kubeconfig, *FLAGS[command], *flags)

    def token(self, account):
        request = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}}
        answer = self.plane.call("POST", f"/api/v1/namespaces/default/serviceaccounts/{account}/token", request)
        return json.loads(answer)["status"]["token"]

    def create(self, *objects):
        for manifest in objects:
            self.plane.call("POST", collection(manifest), manifest)
            if manifest["kind"] == "CustomResourceDefinition":
                spec = manifest["spec"]
                served = f"/apis/{spec['group']}/{spec['versions'][0]['name']}/{spec['names']['plural']}"
                until(lambda served=served: self.plane.call("GET", served))

    def delete(self, *objects):
        for manifest in objects:
            self.plane.call("DELETE", f"{path(manifest)}?gracePeriodSeconds=0")

    def patch(self, manifest, **changes):
        self.plane.call("PATCH", path(manifest), changes)

    def get(self, manifest):
        return json.loads(self.plane.call("GET", path(manifest)))

    def set_status(self, manifest, **status):
        self.plane.call("PATCH", f"{path(manifest)}/status", {"status": status})

    def node_of(self, manifest):
        return self.get(manifest)["spec"].get("nodeName")

    def await_bound(self, *pods):
        return [until(lambda each=each: self.node_of(each)) for each in pods]

    def await_waiting(self, manifest, reason):
        """The pod's PodScheduled condition, once it has this reason."""

        def find():
            conditions = self.get(manifest)["status"].get("conditions", ())
            return next((each for each in conditions if each.get("reason") == reason), None)

        return until(find)

    def await_event(self, manifest, reason):
        selector = f"involvedObject.uid={self.get(manifest)['metadata']['uid']},reason={reason}"
        return until(lambda: json.loads(self.plane.call("GET", f"/api/v1/events?fieldSelector={selector}"))["items"])[0]

    def await_known(self, *objects):
        """Kafka orders nothing across topics, so a test waits until the worker has what its pods will need."""
        uids = [self.get(manifest)["metadata"]["uid"].encode() for manifest in objects]
        until(lambda: all(map(b"".join(self.raw(self.topics.journal)).__contains__, uids)))

    def await_stored(self, *objects):
        """A row is committed after its event is in the journal, and together with any Decision of that step."""
        until(lambda: all(self.rows(each["kind"], each["metadata"]["name"]) for each in objects))

    def send(self, *events, cluster=DEFAULT_CLUSTER):
        async def send():
            async with event_producer(Connection(self.broker.address), self.topics) as producer:
                await producer.send(events, cluster)

        asyncio.run(send())

    def raw(self, *topics):
        """Every committed value of these topics; of all the installation's, if none is named."""

        async def read():
            connection = Connection(self.broker.address)
            async with connection.admin() as admin, connection.reader() as reader:
                described = [each for each in await admin.describe_topics() if wanted(each["topic"])]
                reader.assign(
                    [
                        TopicPartition(each["topic"], part["partition"])
                        for each in described
                        for part in each["partitions"]
                    ]
                )
                return [record.value or b"" async for records in read_to_end(reader) for record in records]

        def wanted(topic):
            return topic in topics if topics else topic.startswith(self.topics.prefix)

        return asyncio.run(read())

    def records(self, topic):
        found = []
        for value in self.raw(self.topics.named(topic)):
            with suppress(ValueError):
                record = json.loads(value)
                found.append(record.get("object", record) if "type" in record else record)
        return found

    def rows(self, kind, name):
        """Every version of this object that the workers have stored, oldest first."""
        stored = map(json.loads, filter(None, self.raw(self.topics.changelog("objects"))))
        return [each for each in stored if (each["kind"], each["metadata"]["name"]) == (kind, name)]

    def about(self, topic, manifest):
        name = manifest["metadata"]["name"]
        return [record for record in self.records(topic) if record.get("pod", {}).get("name") == name]
