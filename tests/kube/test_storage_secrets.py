"""No secret of a storage object reaches any topic, through the bridge or through `moorline produce`."""

import json
import subprocess
import uuid

import pytest

from streams.demo.worker import WorkerProcess
from streams.model.base.limits import MOST_LABELS
from tests.kube.fixtures import rbac_control_plane
from tests.kube.installation import PATIENCE_SECONDS, Installation, until
from tests.kube.storage_objects import SECRET, apply, as_list, every_kind, kubectl, storage_class, volume
from tests.pipeline.installation import MOORLINE

# The last ones would show a field that came through with its value withheld.
FORBIDDEN = (SECRET, "last-applied", "managedFields", "parameters", 'volumeAttributes"', "ecretRef")


def unreadable(name):
    """The API server takes any number of labels, and Moorline does not."""
    labels = {f"label-{index}": "" for index in range(MOST_LABELS + 1)}
    return [each | {"metadata": each["metadata"] | {"labels": labels}} for each in every_kind(name)]


@pytest.fixture(scope="module")
def site(tmp_path_factory, broker):
    prefix = f"test-{uuid.uuid4().hex[:8]}."
    with rbac_control_plane(tmp_path_factory) as plane, Installation(plane, broker, prefix) as site:
        apply(plane, *every_kind("listed"), *unreadable("listed-bad"))
        site.worker = site.enter_context(WorkerProcess(broker.address, prefix, "--partitions", "1"))
        site.bridge = site.enter_context(site.new("bridge"))
        site.bridge.wait_ready(2 * PATIENCE_SECONDS)
        yield site


def identities(objects):
    return {(each["kind"], each["metadata"]["name"]) for each in objects}


def await_stored(site, objects):
    def stored():
        return identities(map(json.loads, filter(None, site.raw(site.topics.changelog("objects")))))

    until(lambda: identities(objects) <= stored())


def await_dead_letters(site, cluster, objects):
    """The field that each object's DeadLetter names."""

    def find():
        letters = [each for each in site.records("dead-letters") if each["cluster"] == cluster]
        fields = {(each["key"].split("/")[0], each["key"].split("/")[-1]): each["field"] for each in letters}
        return identities(objects) <= fields.keys() and [
            fields[each["kind"], each["metadata"]["name"]] for each in objects
        ]

    return until(find)


def assert_no_secret(site):
    everything = b"\n".join(site.raw()).decode(errors="replace") + site.worker.log() + site.bridge.log()
    assert [word for word in FORBIDDEN if word in everything] == []


def dump(site, objects, form):
    text = kubectl(site.plane, "get", "-f-", f"--output={form}", "--show-managed-fields", stdin=as_list(objects))
    assert [word for word in FORBIDDEN if word not in text] == []
    return text


def produce(site, cluster, text, *flags):
    """Its exit status."""
    kafka = ["--broker", site.broker.address, "--prefix", site.topics.prefix, "--cluster", cluster]
    command = [*MOORLINE, "produce", *kafka, *flags, "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert SECRET not in done.stdout + done.stderr
    return done.returncode


def test_the_bridge_sends_none_in_a_list_a_watch_or_a_deletion(site):
    good, bad = every_kind("watched"), unreadable("watched-bad")

    def deleted():
        events = map(json.loads, site.raw(site.topics.named("resources")))
        return identities(each["object"] for each in events if each.get("type") == "DELETED")

    apply(site.plane, *good, *bad)
    # No controller runs here to take the finalizers off claims and volumes.
    kubectl(site.plane, "patch", "-f-", "--type=merge", '-p={"metadata":{"finalizers":null}}', stdin=as_list(good))
    await_stored(site, [*good, *every_kind("listed")])
    kubectl(site.plane, "delete", "--wait=false", "-f-", stdin=as_list(good))

    until(lambda: deleted() == identities(good))
    assert set(await_dead_letters(site, "default", [*bad, *unreadable("listed-bad")])) == {"metadata.labels"}
    assert_no_secret(site)


def test_produce_sends_none_of_a_dump(site):
    bad = unreadable("listed-bad")

    assert produce(site, "dumped", dump(site, every_kind("listed"), "yaml"), "--sync") == 0
    assert produce(site, "dumped", dump(site, bad, "json")) == 1

    assert set(await_dead_letters(site, "dumped", bad)) == {"metadata.labels"}
    assert_no_secret(site)


def test_produce_sends_none_of_objects_that_no_api_server_would_take(site):
    def changed_volume(name, **spec):
        whole = volume(name, "fast")
        return whole | {"spec": whole["spec"] | spec}

    source = volume("any", "fast")["spec"]["csi"]
    by_field = {
        "spec.capacity.storage": volume("size", "fast", "10GB"),
        "spec.csi": changed_volume("quoted-source", csi=json.dumps(source)),
        "spec.cinder": changed_volume("listed-source", cinder=[source]),
        "spec.csi.driver": changed_volume("indented", csi=source | {"driver": source}),
        "spec": volume("quoted-spec", "fast") | {"spec": json.dumps({"csi": source})},
        "volumeBindingMode": storage_class("mode") | {"volumeBindingMode": "Later"},
    }

    assert produce(site, "written", "\n".join(map(json.dumps, by_field.values()))) == 1

    assert await_dead_letters(site, "written", by_field.values()) == list(by_field)
    assert_no_secret(site)
