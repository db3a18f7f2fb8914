"""Devices on one real API server: the binder's parts, the binder as a process, and all of Moorline with controllers."""

import json
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import pytest

from streams.demo import manifests
from streams.kube.binder import doubt
from streams.kube.binder.claims import protobuf
from streams.kube.binder.claims.claims import Claims
from streams.kube.binder.pods import Pods
from tests.kube import devices
from tests.kube.by_hand import (
    BY_HAND,
    PodWithClaim,
    answers_to,
    await_answer,
    carry_out,
    dispatch,
    idle_site,
    new_name,
    send,
)
from tests.kube.devices import CONFIG, DEVICE_ALLOCATED, FINALIZER
from tests.kube.fixtures import kube_controller_manager
from tests.kube.installation import collection, node, until
from tests.kube.obstacles import binds_denied, binds_failing, create_reading_account

FROM_CLAIM = {"source": "FromClaim", **CONFIG}


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    """Each class starts and stops its own processes, so that no controller clears up after the binder's parts."""
    with idle_site(broker, tmp_path_factory) as site:
        yield site


class Case(PodWithClaim):
    """With a ResourceClaim. `allocation` is what a worker would give it."""

    def __init__(self, site, *config):
        claim = devices.claim(name := new_name(), "gpu", *config)
        super().__init__(site, claim, devices.pod_with(name, name, claim, schedulerName=BY_HAND))
        self.allocation = devices.allocation(name, "gpu-0", *(FROM_CLAIM | each for each in config))
        self.consumer = devices.consumer(site, self.pod)
        self.reserved = {"allocation": self.allocation, "reservedFor": [self.consumer]}

    def entry(self, **fields):
        return {"claim": self.name, "uid": self.claim_uid, "allocation": self.allocation} | fields

    def placement(self, *entries, **fields):
        return self.decision(resourceClaims=entries or [self.entry()], **fields)

    def wait(self, **fields):
        return self.decision(status="Unschedulable", node=None, message="no room", **fields)

    def deallocation(self):
        return self.wait(resourceClaims=[self.entry(allocation=None, deallocate=True)])

    def allocate(self, *users, device="gpu-0"):
        devices.allocate(self.site, self.claim, devices.allocation(self.name, device), *users)

    def cordon(self):
        self.site.patch(self.node, spec={"unschedulable": True})

    def status(self):
        return self.site.get(self.claim)["status"]


@pytest.fixture
def case(site):
    return Case(site)


def before_first(monkeypatch, owner, method, change):
    """Calls `change` just before the binder's first such request."""
    changes, request = [change], getattr(owner, method)

    async def change_then_request(*arguments):
        while changes:
            changes.pop()()
        return await request(*arguments)

    monkeypatch.setattr(owner, method, change_then_request)


def after_first(monkeypatch, owner, method, change):
    changes, request = [change], getattr(owner, method)

    async def request_then_change(*arguments):
        try:
            return await request(*arguments)
        finally:
            while changes:
                changes.pop()()

    monkeypatch.setattr(owner, method, request_then_change)


def supersede_after(monkeypatch, owner, method, older, newer):
    """A script in which `newer` comes once the binder has made its first such request for `older`."""

    def script(start):
        after_first(monkeypatch, owner, method, partial(start, newer))
        start(older)

    return script


FAULTS = {
    "gone": (lambda case: case.remove(case.claim), "has been deleted"),
    "going": (lambda case: (case.allocate(), case.site.delete(case.claim)), "is being deleted"),
    "replaced": (Case.replace_claim, "has been replaced by another of that name"),
    "other devices": (lambda case: case.allocate(device="gpu-7"), "has been allocated other devices"),
}


class TestTheParts:
    def test_a_claim_is_protected_allocated_and_reserved_before_the_bind(self, site, case, monkeypatch):
        site.patch(case.claim, metadata={"finalizers": ["example.com/mine"]})
        seen = []
        before_first(monkeypatch, Pods, "bind", lambda: seen.append(case.status()))
        assert carry_out(site, case.placement()) is None
        assert (seen, site.node_of(case.pod)) == ([case.reserved], case.name)
        assert site.get(case.claim)["metadata"]["finalizers"] == ["example.com/mine", FINALIZER]

    def test_a_claim_whose_config_no_json_patch_can_keep_is_allocated_shared_and_freed(self, site):
        case, second = Case(site, CONFIG), Case(site)
        with pytest.raises(OSError, match="422"):  # since the tests' client writes JSON with spaces
            site.patch(case.claim, metadata={"finalizers": [FINALIZER]})
        spec = site.get(case.claim)["spec"]
        assert carry_out(site, case.placement()) is None
        assert carry_out(site, second.placement(case.entry(allocated=True), node=case.name)) is None
        claim = site.get(case.claim)
        assert (claim["spec"], claim["metadata"]["finalizers"]) == (spec, [FINALIZER])
        assert claim["status"] == {"allocation": case.allocation, "reservedFor": [case.consumer, second.consumer]}
        for user in (second, case):
            site.delete(user.pod)
            assert "has been deleted" in carry_out(site, user.placement(case.entry()))
        assert case.status() == {}

    def test_the_way_by_protobuf_never_writes_to_a_claim_that_has_changed_since_it_was_judged(self, site, monkeypatch):
        case = Case(site, CONFIG)

        def replace():
            site.delete(case.claim)
            site.create(case.claim)

        before_first(monkeypatch, Claims, "_add_finalizer_as_protobuf", replace)
        assert "has been replaced" in carry_out(site, case.placement())
        assert "finalizers" not in site.get(case.claim)["metadata"]

    def test_a_decision_that_comes_again_finds_its_writes_and_binds(self, site, case):
        case.allocate(case.pod)
        version = site.get(case.claim)["metadata"]["resourceVersion"]
        assert [carry_out(site, case.placement()) for _ in range(2)] == [None, None]
        assert (site.get(case.claim)["metadata"]["resourceVersion"], site.node_of(case.pod)) == (version, case.name)

    def test_pods_that_share_a_claim_are_each_reserved_with_one_write(self, site, case, monkeypatch):
        users, writes, patch = [case, *(Case(site) for _ in range(4))], [], Claims.patch_status
        monkeypatch.setattr(Claims, "patch_status", lambda *arguments: writes.append(1) or patch(*arguments))

        def start_all(start):
            for each in users:
                start(each.placement(case.entry(), node=case.name))

        assert list(dispatch(site, start_all).values()) == [None] * 5
        assert {each["name"] for each in case.status()["reservedFor"]} == {each.name for each in users}
        assert len(writes) == 5

    @pytest.mark.parametrize("fault", FAULTS)
    def test_a_fault_of_one_claim_is_a_refusal_that_frees_the_others(self, site, case, fault):
        (change, message), faulty = FAULTS[fault], Case(site)
        change(faulty)
        refusal = carry_out(site, case.placement(case.entry(), faulty.entry()))
        assert refusal == f'ResourceClaim "{faulty.name}" {message}'
        assert (case.status(), site.node_of(case.pod)) == ({}, None)

    def test_a_claim_that_has_lost_the_allocation_which_the_worker_saw_is_refused(self, site, case):
        refusal = carry_out(site, case.placement(case.entry(allocated=True)))
        assert (refusal, case.status()) == (f'ResourceClaim "{case.name}" is no longer allocated', {})

    def test_an_allocation_that_came_after_the_read_is_neither_replaced_nor_cleared(self, site, case, monkeypatch):
        before_first(monkeypatch, Claims, "patch_status", partial(case.allocate, device="gpu-7"))
        assert "other devices" in carry_out(site, case.placement())
        assert case.status() == {"allocation": devices.allocation(case.name, "gpu-7")}

    @pytest.mark.parametrize(
        ("change", "words"),
        [
            (Case.cordon, "has been cordoned"),
            (lambda case: case.site.delete(case.pod), "not found"),
            (lambda case: case.bind_to("other"), "already assigned"),
        ],
    )
    def test_a_bind_that_is_refused_after_the_writes_leaves_no_allocation(self, site, case, monkeypatch, change, words):
        def prepare_and_change():
            site.set_status(case.claim, devices=[{"driver": devices.DRIVER, "pool": case.name, "device": "gpu-0"}])
            change(case)

        after_first(monkeypatch, Claims, "patch_status", prepare_and_change)
        assert words in carry_out(site, case.placement())
        assert case.status() == {}

    def test_a_refusal_leaves_the_allocation_to_the_claims_other_user(self, site, case):
        other = Case(site)
        case.allocate(other.pod, case.pod)
        case.cordon()
        assert carry_out(site, case.placement())
        assert case.status() == {"allocation": case.allocation, "reservedFor": [other.consumer]}

    def test_a_refusal_leaves_an_allocation_that_was_there_before_the_decision(self, site, case, monkeypatch):
        case.allocate()
        after_first(monkeypatch, Claims, "patch_status", case.cordon)
        assert carry_out(site, case.placement(case.entry(allocated=True)))
        assert case.status() == {"allocation": case.allocation}

    def test_a_superseded_placement_is_undone_with_no_answer(self, site, case, monkeypatch):
        script = supersede_after(monkeypatch, Claims, "patch_status", case.placement(), case.wait())
        assert (dispatch(site, script), case.status(), site.node_of(case.pod)) == ({}, {}, None)

    @pytest.mark.parametrize("device", ["gpu-0", "gpu-1"])
    def test_a_newer_placement_writes_only_once_the_older_is_undone(self, site, case, monkeypatch, device):
        allocation = devices.allocation(case.name, device)
        newer = case.placement(case.entry(allocation=allocation))
        script = supersede_after(monkeypatch, Claims, "patch_status", case.placement(), newer)
        assert dispatch(site, script) == {newer["id"]: None}
        assert case.status() == {"allocation": allocation, "reservedFor": [case.consumer]}

    @pytest.mark.parametrize("lands_late", [False, True])
    def test_nothing_is_undone_while_a_bind_may_still_land(self, site, case, monkeypatch, lands_late):
        meanwhile = []

        async def pass_the_time(seconds):
            meanwhile.append((seconds > 0, case.status()))
            obstacle.close()
            if lands_late:
                until(lambda: case.bind_to(case.name) or True)

        monkeypatch.setattr(doubt, "asyncio", SimpleNamespace(sleep=pass_the_time))
        monkeypatch.setattr(doubt, "_LONGEST_REQUEST_SECONDS", 3600)
        with ExitStack() as obstacle:
            obstacle.enter_context(binds_failing(site, case.name))
            assert dispatch(site, supersede_after(monkeypatch, Pods, "bind", case.placement(), case.wait())) == {}
        assert (meanwhile, case.status()) == ([(True, case.reserved)], case.reserved if lands_late else {})

    @pytest.mark.parametrize("stale", [Case.placement, Case.deallocation])
    def test_an_old_decision_never_takes_the_devices_of_a_pod_that_a_later_one_bound(self, site, case, stale):
        later = Case(site).name
        allocation = devices.allocation(later)
        assert carry_out(site, case.placement(case.entry(allocation=allocation), node=later)) is None
        dispatch(site, lambda start: start(stale(case), is_superseded=stale is Case.placement))
        assert case.status() == {"allocation": allocation, "reservedFor": [case.consumer]}

    def test_a_deallocation_clears_the_claim_with_no_answer_and_the_pod_is_told_why_it_waits(self, site, case):
        case.allocate(case.pod)
        assert (dispatch(site, lambda start: start(case.deallocation())), case.status()) == ({}, {})
        assert site.await_waiting(case.pod, "Unschedulable")["message"] == "no room"

    def test_a_deallocation_spares_a_claim_that_another_pod_has_reserved_and_a_namesake(self, site, case):
        replaced = Case(site)
        replaced.replace_claim()
        for each, users in ((case, [case.pod, replaced.pod]), (replaced, [])):
            each.allocate(*users)
            before = each.status()
            dispatch(site, lambda start, each=each: start(each.deallocation()))
            assert each.status() == before

    def test_a_binder_that_may_not_write_says_so_and_still_answers(self, site, case, caplog):
        create_reading_account(site, case.name)
        assert 'cannot patch resource "resourceclaims"' in carry_out(site, case.placement(), account=case.name)
        case.allocate(case.pod)
        assert 'cannot create resource "pods/binding"' in carry_out(site, case.placement(), account=case.name)
        assert f"cannot free ResourceClaim default/{case.name}" in caplog.text

    def test_annotations_arrive_with_the_binding_and_never_without(self, site, case):
        site.patch(case.pod, metadata={"annotations": {DEVICE_ALLOCATED: "copied", "team": "a"}})
        share = case.decision(annotations={DEVICE_ALLOCATED: '{"gpu":[{"minor":1}]}'})
        with binds_denied(site, case.name):
            assert "not today" in carry_out(site, share)
        assert site.get(case.pod)["metadata"]["annotations"][DEVICE_ALLOCATED] == "copied"
        assert carry_out(site, share) is None
        assert site.get(case.pod)["metadata"]["annotations"] == share["annotations"] | {"team": "a"}


@pytest.mark.parametrize("answer", [b"{}", b"k8s\0\x12", b"k8s\0\x12\x05abc", b"k8s\0\x10\x00"])
def test_an_answer_that_is_no_protobuf_envelope_is_never_written_back(answer):
    with pytest.raises(ValueError, match=r"protobuf|envelope"):
        protobuf.with_finalizer(answer, FINALIZER, "7")


def test_a_binder_killed_between_its_writes_and_the_binds_is_followed_by_one_that_finishes_or_undoes(site):
    cases = finished, refused, orphaned, superseded = [Case(site) for _ in range(4)]
    placements = {each: each.placement() for each in cases}
    with site.new("binder", None, "--cluster", BY_HAND, "--scheduler-name", BY_HAND) as binder:
        with ExitStack() as obstacles:
            for each in cases:
                obstacles.enter_context(binds_failing(site, each.name))
            send(site, *placements.values())
            until(lambda: all(each.status() == each.reserved for each in cases))
            binder.kill()
        refused.cordon()
        site.delete(orphaned.pod)
        # The last Decision for this pod is answered already, so the first is the only one left to start.
        send(site, newer := superseded.placement())
        site.send({"kind": "BindResult", "decision": newer["id"], "pod": newer["pod"], "bound": False}, cluster=BY_HAND)
        binder.start()
        assert await_answer(site, placements[finished])["bound"]
        assert (finished.status(), site.node_of(finished.pod)) == (finished.reserved, finished.name)
        for each in (refused, orphaned):
            assert (await_answer(site, placements[each])["bound"], each.status()) == (False, {})
        until(lambda: superseded.status() == {})
        assert (answers_to(site, placements[superseded]), site.node_of(superseded.pod)) == ([], None)
        assert "Traceback" not in binder.log()


def create_pool(site, name, *more, nodes="a"):
    """Nodes with one device each, and a class for those, all known to the worker."""
    objects = [devices.device_class(name, CONFIG), *more]
    for each in nodes:
        objects += [node(f"{name}-{each}", name), devices.resource_slice(f"{name}-{each}", name)]
    site.create(*objects)
    site.await_known(*(each for each in objects if each["kind"] != "ResourceClaimTemplate"))


def claim_of(site, user):
    """The one that kube-controller-manager has made from the pod's template."""
    (made,) = until(lambda: site.get(user)["status"].get("resourceClaimStatuses"))
    return site.get(devices.claim(made["resourceClaimName"], ""))


def placements(site, manifest):
    return [each for each in site.about("decisions", manifest) if each["status"] == "Scheduled"]


def await_message(site, manifest, words):
    until(lambda: any(words in each.get("message", "") for each in site.get(manifest)["status"].get("conditions", ())))


class TestWithControllers:
    FROM_CLASS = FROM_CLAIM | {"source": "FromClass", "requests": ["gpu"]}

    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def running(cls, site):
        site.create(
            *(each for each in site.shipped("CustomResourceDefinition") if each["spec"]["names"]["kind"] == "Device")
        )
        with kube_controller_manager(site.plane, "resourceclaim"):
            site.start()
            yield
            assert site.records("dead-letters") == []
            for process in (site.binder, site.bridge, site.worker):
                assert "Traceback" not in process.log()
                process.kill()

    def test_claims_from_a_template_are_allocated_reserved_and_freed_for_the_next_pod(self, site):
        create_pool(site, "job", template := devices.claim_template("job", "job", CONFIG), nodes="ab")
        first, second, third = (devices.pod_with(f"job-{index}", "job", template) for index in range(3))
        site.create(first, second)
        nodes = site.await_bound(first, second)
        assert sorted(nodes) == ["job-a", "job-b"]
        for user, node_name in zip((first, second), nodes, strict=True):
            allocation = devices.allocation(node_name, "gpu-0", self.FROM_CLASS, FROM_CLAIM)
            claim = claim_of(site, user)
            assert claim["status"] == {"allocation": allocation, "reservedFor": [devices.consumer(site, user)]}
            assert claim["metadata"]["finalizers"] == [FINALIZER]

        site.create(third)
        await_message(site, third, "cannot allocate all claims")
        assert site.await_waiting(third, "Unschedulable")
        site.set_status(second, phase="Succeeded")
        assert site.await_bound(third) == nodes[1:]

    def test_pods_that_share_a_claim_go_to_its_node_and_the_last_to_leave_frees_it(self, site):
        create_pool(site, "shared", claim := devices.claim("shared", "shared"), nodes="ab")
        *early, late = users = [devices.pod_with(f"shared-{index}", "shared", claim) for index in range(3)]
        site.create(*early)
        site.await_bound(*early)
        site.create(late)
        (node_name,) = set(site.await_bound(*users))
        status = site.get(claim)["status"]
        assert status["allocation"] == devices.allocation(node_name, "gpu-0", self.FROM_CLASS)
        assert sorted(each["name"] for each in status["reservedFor"]) == ["shared-0", "shared-1", "shared-2"]

        site.delete(*users)
        until(lambda: site.get(claim)["status"] == {} and "finalizers" not in site.get(claim)["metadata"])

    def test_the_device_of_a_refused_pod_goes_to_another(self, site):
        create_pool(site, "refused", template := devices.claim_template("refused", "refused"))
        refused, other = (devices.pod_with(name, "refused", template) for name in ("refused", "refused-not"))
        with binds_denied(site, "refused"):
            site.create(refused)
            assert "not today" in until(lambda: site.about("bind-results", refused))[0]["message"]
            site.create(other)
            assert site.await_bound(other) == ["refused-a"]
            await_message(site, refused, "cannot allocate all claims")
        assert (claim_of(site, refused)["status"], site.node_of(refused)) == ({}, None)

    def test_a_binder_killed_before_the_bind_leaves_nothing_on_a_node_that_is_deleted_meanwhile(self, site):
        create_pool(site, "kill", template := devices.claim_template("kill", "kill"), nodes="ab")
        user = devices.pod_with("kill", "kill", template)
        with binds_failing(site, "kill"):
            site.create(user)
            until(lambda: claim_of(site, user)["status"])
            site.binder.kill()
        first = placements(site, user)[0]
        site.delete(node(first["node"], "kill"))
        until(lambda: site.about("decisions", user)[-1] != first)
        site.binder.start()
        (node_name,) = site.await_bound(user)
        assert node_name != first["node"]
        assert claim_of(site, user)["status"]["allocation"] == devices.allocation(node_name, "gpu-0", self.FROM_CLASS)

    def test_a_claim_that_is_allocated_where_its_pod_cannot_run_is_deallocated_and_allocated_anew(self, site):
        site.create(claim := devices.claim("moved", "moved"))
        devices.allocate(site, claim, devices.allocation("elsewhere"))
        create_pool(site, "moved")
        until(lambda: any(row.get("status") for row in site.rows("ResourceClaim", "moved")))
        site.create(user := devices.pod_with("moved", "moved", claim))
        assert site.await_bound(user) == ["moved-a"]
        assert site.get(claim)["status"]["allocation"] == devices.allocation("moved-a", "gpu-0", self.FROM_CLASS)
        entry = {"claim": "moved", "uid": site.get(claim)["metadata"]["uid"], "deallocate": True}
        assert site.about("decisions", user)[0]["resourceClaims"] == [entry]

    def test_parameters_that_python_cannot_decode_stop_neither_the_bridge_nor_the_binder(self, site):
        create_pool(site, "odd", nodes="ab")
        odd = {"opaque": {"driver": devices.DRIVER, "parameters": {"text": "\ud800"}}}
        deep = {"opaque": {"driver": devices.DRIVER, "parameters": {"deep": "DEEP"}}}
        text = json.dumps(held := devices.claim("deep", "odd", deep), separators=(",", ":"))
        site.plane.call("POST", collection(held), text.replace('"DEEP"', "[" * 3000 + "]" * 3000))
        site.create(claim := devices.claim("odd", "odd", odd), user := devices.pod_with("odd", "odd", claim))
        site.create(waiting := devices.pod_with("deep", "odd", held))
        assert site.await_bound(user) == ["odd-a"]
        assert "nested too deeply" in site.await_waiting(waiting, "Unsupported")["message"]

    def test_a_share_of_a_gpu_arrives_with_the_binding_and_counts_from_then_on(self, site):
        gpu_node = manifests.node("share", labels={"pool": "share"}, resources={devices.GPU_SHARE: "200"})
        site.create(gpu_node, gpus := devices.shared_gpus("share", 2))
        site.await_known(gpu_node, gpus)
        for index, (percent, minor) in enumerate([(60, 0), (60, 1), (25, 0)]):
            site.create(user := devices.pod_with_share(f"share-{index}", "share", percent))
            site.await_bound(user)
            (gpu,) = json.loads(site.get(user)["metadata"]["annotations"][DEVICE_ALLOCATED])["gpu"]
            assert (gpu["id"], gpu["resources"]["koordinator.sh/gpu-core"]) == (f"GPU-{minor}", str(percent))
            rows = partial(site.rows, "Pod", f"share-{index}")
            bound = until(lambda rows=rows: [row for row in rows() if "nodeName" in row["spec"]])
            assert DEVICE_ALLOCATED in bound[0]["metadata"]["annotations"]
        site.create(too_large := devices.pod_with_share("share-large", "share", 50))
        await_message(site, too_large, "Insufficient gpu devices")
