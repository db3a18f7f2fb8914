"""From the first release, installed, to this one: a part at a time, on a live cluster."""

import pytest

from streams.demo.worker import WorkerProcess
from tests.fixtures.releases import install_first_release
from tests.kube.fixtures import rbac_control_plane
from tests.kube.installation import PATIENCE_SECONDS, Installation, metric, node, path, pod, service, until

NEVER_A_VICTIM = {"volcano.sh/preemptable": "false"}

# The first release drops this annotation, and does not know Services. Neither changes during the upgrade.
MARKED = pod("marked", "roomy", nodeName="roomy", metadata={"annotations": NEVER_A_VICTIM})
WEB = service("web")
LEAVING, WAITING = pod("leaving", "full", "3", nodeName="full"), pod("waiting", "full", "3")


class Upgrade:
    """Starts with every part of the first release running, and WAITING in need of LEAVING's room."""

    def __init__(self, site, release):
        self.site = site
        self.placed = []
        nodes = node("roomy", "roomy", "64"), node("full", "full")
        site.create(*nodes, MARKED, WEB, LEAVING, WAITING)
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

    def assert_nothing_is_lost(self):
        site = self.site
        assert until(lambda: site.rows("Service", "web"))[-1]["spec"] == {"selector": {"app": "web"}}
        until(lambda: site.rows("Pod", "marked")[-1]["metadata"].get("annotations") == NEVER_A_VICTIM)
        self._place("last")
        for each in self.placed:
            assert [decision["status"] for decision in site.about("decisions", each)].count("Scheduled") == 1
        for process in (self.worker, self.bridge, self.binder):
            assert "Traceback" not in process.wait_ready().log()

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
    assert all("Service" in letter["payload"] for letter in letters)
    assert site.rows("Service", "web") == []
    assert "annotations" not in site.rows("Pod", "marked")[-1]["metadata"]

    upgrade.replace_worker()

    upgrade.assert_nothing_is_lost()
    assert metric(upgrade.bridge, "moorline_bridge_lists_total", kind="Pod") == 2


def test_with_the_workers_first_and_the_bridges_role_last(upgrade):
    site = upgrade.site
    (role,) = [each for each in site.shipped("ClusterRole") if each["metadata"]["name"].endswith("bridge")]
    rules = [rule | {"resources": [each for each in rule["resources"] if each != "services"]} for rule in role["rules"]]
    site.plane.call("PATCH", path(role), {"rules": rules})

    upgrade.replace_worker()
    upgrade.replace_bridge()
    assert "WARNING" in next(line for line in upgrade.bridge.log().splitlines() if "going on without services" in line)
    assert metric(upgrade.bridge, "moorline_bridge_resource_state", resource="services", state="forbidden") == 1
    upgrade.replace_binder()
    site.plane.call("PATCH", path(role), {"rules": role["rules"]})

    upgrade.assert_nothing_is_lost()
    assert site.records("dead-letters") == []
