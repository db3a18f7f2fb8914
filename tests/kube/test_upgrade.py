"""From the first release, installed, to this one: a part at a time, on a live cluster."""

import json

import pytest

from streams.demo.worker import WorkerProcess
from tests.fixtures.releases import install_first_release
from tests.kube import devices
from tests.kube import storage_objects as storage
from tests.kube.fixtures import rbac_control_plane
from tests.kube.installation import PATIENCE_SECONDS, Installation, metric, node, path, pod, service, until

NEVER_A_VICTIM = {"volcano.sh/preemptable": "false"}

# The first release drops this annotation, and does not know Services. Neither changes during the upgrade.
MARKED = pod("marked", "roomy", nodeName="roomy", metadata={"annotations": NEVER_A_VICTIM})
WEB = service("web")
LEAVING, WAITING = pod("leaving", "full", "3", nodeName="full"), pod("waiting", "full", "3")

# It does not know these kinds either, and keeps neither the size of a claim or a volume nor a class's provisioner.
CSI_OBJECTS = (
    storage.csi_node("roomy"),
    storage.csi_driver(storage.DRIVER),
    storage.attachment("attached", "full", {"persistentVolumeName": "elsewhere"}),
    storage.capacity("pool", "late"),
)
LATE, DISK, DATA = storage.storage_class("late"), storage.volume("disk", "late"), storage.claim("data", "late")
DISK_PATH = "/api/v1/persistentvolumes/disk"
STATEFUL = pod("stateful", "roomy", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])

# Nor does it know devices. It drops the names of a pod's claims, and the annotation that says which GPU a pod has.
CLASS, SLICE = devices.device_class("gpu"), devices.resource_slice("roomy", "gpu")
CLAIM = devices.claim("gpu", "gpu", devices.CONFIG)
DEVICE_OBJECTS = CLASS, SLICE, CLAIM
CLAIMING = devices.pod_with("claiming", "roomy", devices.claim_template("gpu", "gpu"))
MADE_CLAIMS = [{"name": "claim-0", "resourceClaimName": "gpu"}]
SHARE = {devices.DEVICE_ALLOCATED: '{"gpu":[{"minor":1,"resources":{"koordinator.sh/gpu-core":"25"}}]}'}
SHARING = pod("sharing", "roomy", nodeName="roomy", metadata={"annotations": SHARE})

NEW_KINDS = ("Service", "Queue", "Workload", "Device", *(each["kind"] for each in (*CSI_OBJECTS, *DEVICE_OBJECTS)))
NEW_RESOURCES = (
    "services",
    *(f"{each}.storage.k8s.io" for each in ("csinodes", "csidrivers", "volumeattachments", "csistoragecapacities")),
    *(f"{each}.resource.k8s.io" for each in ("deviceclasses", "resourceslices", "resourceclaims")),
)


class Upgrade:
    """Starts with every part of the first release running, and WAITING in need of LEAVING's room."""

    def __init__(self, site, release):
        self.site = site
        self.placed = []
        nodes = node("roomy", "roomy", "64"), node("full", "full")
        site.create(*nodes, MARKED, WEB, LEAVING, WAITING, CLASS, SLICE, SHARING, CLAIMING)
        site.set_status(CLAIMING, resourceClaimStatuses=MADE_CLAIMS)
        owner = {"apiVersion": "v1", "kind": "Pod", "name": "claiming", "uid": site.get(CLAIMING)["metadata"]["uid"]}
        site.create(CLAIM | {"metadata": {"name": "gpu", "ownerReferences": [owner | {"controller": True}]}})
        storage.apply(site.plane, *CSI_OBJECTS, LATE, DISK, DATA)
        site.plane.call("PATCH", f"{DISK_PATH}/status", {"status": {"phase": "Available"}})
        parts = self._new_worker(), site.new("bridge"), site.new("binder")
        self.worker, self.bridge, self.binder = (site.enter_context(release.running(each)) for each in parts)
        site.await_waiting(WAITING, "Unschedulable")

    def replace_worker(self):
        """As a Deployment does it: the old one stops once the new one is ready."""
        old, self.worker = self.worker, self._start(self._new_worker())
        self._place("beside-two-workers")
        old.stop()
        self._place("after-worker")

    def replace_bridge(self):
        """Only a whole list can tell the workers that a pod went while no bridge ran."""
        self.bridge.stop()
        self.site.delete(LEAVING)
        self.bridge = self._start(self.site.new("bridge"))
        assert self.site.await_bound(WAITING) == ["full"]
        self.placed.append(WAITING)

    def replace_binder(self):
        """The new one finds Decisions that were made while none ran."""
        held, too_large = pod("held", "roomy"), pod("too-large", "roomy", "100")
        self.binder.stop()
        self.site.create(held, too_large)
        until(lambda: self.site.about("decisions", too_large))
        self.binder = self._start(self.site.new("binder"))
        assert self.site.await_bound(held) == ["roomy"]
        self.site.await_waiting(too_large, "Unschedulable")
        self.placed.append(held)

    def assert_the_old_binder_gets_no_volumes(self):
        """It would bind the pod and leave the claim unbound. Other pods are bound as ever."""
        site = self.site
        site.create(STATEFUL)
        (condition,) = until(lambda: site.get(STATEFUL)["status"].get("conditions"))
        assert "the binder does not write volumes" in condition["message"]
        self._place("after-stateful")
        assert [each["status"] for each in site.about("decisions", STATEFUL)] == ["UnschedulableAndUnresolvable"]
        assert site.node_of(STATEFUL) is None

    def assert_the_new_binder_reserves_the_volume(self):
        """The match takes both sizes, which the first release did not store. No controller runs here to complete it."""
        reference = until(lambda: json.loads(self.site.plane.call("GET", DISK_PATH))["spec"].get("claimRef"))
        assert reference["name"] == "data"

    def assert_nothing_is_lost(self):
        site = self.site
        assert until(lambda: site.rows("Service", "web"))[-1]["spec"] == {"selector": {"app": "web"}}
        until(lambda: site.rows("Pod", "marked")[-1]["metadata"].get("annotations") == NEVER_A_VICTIM)
        self._assert_storage_is_complete()
        self._assert_devices_are_complete()
        self._place("last")
        for each in self.placed:
            assert [decision["status"] for decision in site.about("decisions", each)].count("Scheduled") == 1
        for process in (self.worker, self.bridge, self.binder):
            assert "Traceback" not in process.wait_ready().log()

    def _assert_storage_is_complete(self):
        for each in CSI_OBJECTS:
            until(lambda each=each: self.site.rows(each["kind"], each["metadata"]["name"]))
        self._assert_completed(LATE, lambda row: row.get("provisioner"), storage.DRIVER)
        self._assert_completed(DISK, lambda row: row.get("spec", {}).get("capacity"), {"storage": "10Gi"})
        self._assert_completed(DATA, lambda row: row["spec"].get("resources"), {"requests": {"storage": "5Gi"}})

    def _assert_devices_are_complete(self):
        site = self.site
        self._assert_completed(SHARING, lambda row: row["metadata"].get("annotations"), SHARE)
        until(lambda: site.rows("Pod", "claiming")[-1].get("status", {}).get("resourceClaimStatuses") == MADE_CLAIMS)
        for each in DEVICE_OBJECTS:
            until(lambda each=each: site.rows(each["kind"], each["metadata"]["name"]))
        assert site.rows("ResourceClaim", "gpu")[0]["spec"]["devices"]["config"] == [devices.CONFIG]

    def _assert_completed(self, manifest, read, expected):
        """A list brings the field, though the object has not changed since the first release stored it without."""
        kind, name = manifest["kind"], manifest["metadata"]["name"]
        completed = until(lambda: next(filter(read, self.site.rows(kind, name)), None))
        first = self.site.rows(kind, name)[0]
        assert (read(first), read(completed)) == (None, expected)
        assert first["metadata"]["resourceVersion"] == completed["metadata"]["resourceVersion"]

    def _new_worker(self):
        return WorkerProcess(self.site.broker.address, self.site.topics.prefix, "--partitions", "2")

    def _start(self, process):
        return self.site.enter_context(process).wait_ready(PATIENCE_SECONDS)

    def _place(self, name):
        self.placed.append(pod(name, "roomy"))
        self.site.create(self.placed[-1])
        assert self.site.await_bound(self.placed[-1]) == ["roomy"]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return install_first_release(tmp_path_factory)


@pytest.fixture
def upgrade(release, tmp_path_factory, broker, prefix):
    with rbac_control_plane(tmp_path_factory) as plane, Installation(plane, broker, prefix) as site:
        yield Upgrade(site, release)


def test_with_the_bridge_first(upgrade):
    site = upgrade.site
    upgrade.replace_bridge()
    upgrade.replace_binder()
    letters = until(lambda: site.records("dead-letters"))
    assert all(any(kind in letter["payload"] for kind in (*NEW_KINDS, "BinderStatus")) for letter in letters)
    assert site.rows("Service", "web") == []
    assert "annotations" not in site.rows("Pod", "marked")[-1]["metadata"]

    upgrade.replace_worker()

    upgrade.assert_nothing_is_lost()
    assert metric(upgrade.bridge, "moorline_bridge_lists_total", kind="Pod") == 2


def test_with_the_workers_first_and_the_bridges_role_last(upgrade):
    site = upgrade.site
    (role,) = [each for each in site.shipped("ClusterRole") if each["metadata"]["name"].endswith("bridge")]
    new = {each.partition(".")[0] for each in NEW_RESOURCES}
    rules = [rule | {"resources": [each for each in rule["resources"] if each not in new]} for rule in role["rules"]]
    site.plane.call("PATCH", path(role), {"rules": [rule for rule in rules if rule["resources"]]})

    upgrade.replace_worker()
    upgrade.replace_bridge()
    for resource in NEW_RESOURCES:
        (line,) = [each for each in upgrade.bridge.log().splitlines() if f"going on without {resource}:" in each]
        assert "WARNING" in line
        assert metric(upgrade.bridge, "moorline_bridge_resource_state", resource=resource, state="forbidden") == 1
    upgrade.assert_the_old_binder_gets_no_volumes()
    upgrade.replace_binder()
    upgrade.assert_the_new_binder_reserves_the_volume()
    site.plane.call("PATCH", path(role), {"rules": role["rules"]})

    assert site.await_bound(CLAIMING) == ["roomy"]
    assert site.get(CLAIM)["status"]["reservedFor"] == [devices.consumer(site, CLAIMING)]
    upgrade.assert_nothing_is_lost()
    assert site.records("dead-letters") == []
