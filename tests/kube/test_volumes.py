"""Volumes on one real API server: the binder's parts, the binder as a process, and all of Moorline with controllers."""

import asyncio
import json
from functools import partial
from types import SimpleNamespace

import pytest

from streams.kube.binder import announcer
from streams.kube.binder.volumes import step
from streams.kube.binder.volumes.storage import Storage
from tests.kube import storage
from tests.kube.by_hand import (
    BY_HAND,
    SURE_TERM,
    Case,
    answers_to,
    await_answer,
    carry_out,
    idle_site,
    run,
    send,
    service_of,
)
from tests.kube.fixtures import kube_controller_manager
from tests.kube.installation import metric, node, pod, until
from tests.kube.obstacles import create_reading_account


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    """Each class starts and stops its own processes, so that no controller runs while a test plays one."""
    with idle_site(broker, tmp_path_factory) as site:
        yield site


@pytest.fixture
def case(site):
    return Case(site)


def count_waits(*binders):
    return sum(metric(each, "moorline_binder_waiting_binds", step="volumes") for each in binders)


# Each change refuses a promise of an existing volume, both before the writes and during the wait.
FAULTS = {
    "pod gone": (lambda case: case.remove(case.pod), "pod default/{0} has been deleted"),
    "pod elsewhere": (lambda case: case.bind_to("other"), "pod default/{0} is already assigned to node other"),
    "claim gone": (lambda case: case.remove(case.claim), 'PVC "{0}" has been deleted'),
    "claim going": (lambda case: case.site.delete(case.claim), 'PVC "{0}" is being deleted'),
    "claim replaced": (Case.replace_claim, 'PVC "{0}" has been replaced by another of that name'),
    "claim elsewhere": (lambda case: case.complete("other"), 'PVC "{0}" is bound to PV "other", not to "{0}"'),
    "volume gone": (lambda case: case.remove(case.volume), 'PV "{0}" has been deleted'),
}
FAULTS_BEFORE = {
    "volume going": (lambda case: case.site.delete(case.volume), 'PV "{0}" is being deleted'),
    "volume taken": (lambda case: case.reserve(name="other"), 'PV "{0}" belongs to another claim'),
    "volume of a namesake": (lambda case: case.reserve(uid="earlier"), 'PV "{0}" belongs to another claim'),
    "node gone": (lambda case: case.remove(case.node), "node {0} has been deleted"),
}
FAULTS_DURING = {
    "claimRef reset": (
        lambda case: case.site.patch(case.volume, spec={"claimRef": None}),
        'PV "{0}" is no longer reserved for PVC "{0}"',
    ),
    "node cordoned": (
        lambda case: (case.site.patch(case.node, spec={"unschedulable": True}), case.complete()),
        "node {0} has been cordoned",
    ),
}


class TestTheParts:
    @pytest.fixture(autouse=True)
    def short_pauses(self, monkeypatch):
        monkeypatch.setattr(step, "_POLL_PAUSE_SECONDS", 0.01)
        monkeypatch.setattr(announcer, "_PAUSE_SECONDS", 0.01)

    def test_a_volume_is_reserved_and_the_pod_bound_only_once_the_claims_binding_is_complete(self, site, case):
        nodes_meanwhile = []

        def name_the_volume():
            site.patch(case.claim, spec={"volumeName": case.name})

        def look():
            nodes_meanwhile.append(site.node_of(case.pod))

        assert carry_out(site, case.to_match(), name_the_volume, look, case.complete) is None
        assert (nodes_meanwhile, site.node_of(case.pod)) == ([None], case.name)
        identity = {"namespace": "default", "name": case.name, "uid": case.claim_uid}
        assert case.claim_ref() == {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **identity}
        assert site.get(case.volume)["metadata"]["annotations"] == {storage.BOUND_BY_CONTROLLER: "yes"}
        assert case.selected() is None

    def test_a_volume_that_a_user_reserved_gets_the_uid_and_is_not_marked_as_the_controllers(self, site, case):
        case.reserve()
        assert carry_out(site, case.to_match(), case.complete) is None
        assert case.claim_ref()["uid"] == case.claim_uid
        assert "annotations" not in site.get(case.volume)["metadata"]

    @pytest.mark.parametrize("promise", [Case.to_match, Case.to_provision])
    def test_a_bound_claim_needs_no_write(self, site, case, promise):
        case.complete()
        assert carry_out(site, promise(case)) is None
        assert (case.claim_ref(), case.selected(), site.node_of(case.pod)) == (None, None, case.name)

    def test_a_pod_that_is_on_its_node_already_is_a_success_whatever_became_of_its_claim(self, site, case):
        case.bind_to(case.name)
        case.remove(case.claim)
        assert carry_out(site, case.to_provision()) is None

    @pytest.mark.parametrize("fault", FAULTS | FAULTS_BEFORE)
    def test_a_fault_before_the_writes_is_a_refusal_and_no_other_claim_is_written(self, site, case, fault):
        (change, message), other = (FAULTS | FAULTS_BEFORE)[fault], Case(site)
        promises = (*other.to_provision()["volumes"], *case.to_match()["volumes"])
        change(case)
        assert carry_out(site, case.decision(*promises)) == message.format(case.name)
        assert other.selected() is None

    @pytest.mark.parametrize("fault", FAULTS | FAULTS_DURING)
    def test_a_fault_during_the_wait_is_a_refusal(self, site, case, fault):
        change, message = (FAULTS | FAULTS_DURING)[fault]
        assert carry_out(site, case.to_match(), partial(change, case)) == message.format(case.name)

    def test_a_pod_waits_for_each_of_its_claims(self, site, case):
        other = Case(site)
        decision = case.to_provision(*other.to_provision()["volumes"])
        assert carry_out(site, decision, case.complete, partial(other.complete, case.name)) is None
        assert (case.selected(), other.selected(), site.node_of(case.pod)) == (case.name,) * 3

    def test_a_claim_that_is_being_provisioned_for_another_node_is_refused(self, site, case):
        case.select("other")
        assert carry_out(site, case.to_provision()) == f'PVC "{case.name}" is being provisioned for node other'
        assert case.selected() == "other"

    def test_a_read_write_many_claim_keeps_another_selected_node_and_the_pod_is_bound(self, site):
        case = Case(site, "ReadWriteMany")
        case.select("other")
        assert carry_out(site, case.to_provision(), lambda: None, case.complete) is None
        assert (case.selected(), site.node_of(case.pod)) == ("other", case.name)

    @pytest.mark.parametrize(
        ("mode", "selected"), [("ReadWriteOnce", None), ("ReadWriteOnce", "other"), ("ReadWriteMany", None)]
    )
    def test_a_provisioner_that_gives_up_is_a_refusal(self, site, mode, selected):
        case = Case(site, mode)
        refusal = carry_out(site, case.to_provision(), partial(case.select, selected))
        assert refusal == f'provisioning failed for PVC "{case.name}"'
        assert (case.selected(), site.node_of(case.pod)) == (selected, None)

    def test_a_volume_that_is_made_out_of_the_nodes_reach_is_refused(self, site, case):
        far = Case(site).name
        refusal = carry_out(site, case.to_provision(), partial(case.complete, far))
        assert refusal == f'the node affinity of PV "{far}", for PVC "{case.name}", excludes node {case.name}'
        assert site.node_of(case.pod) is None

    def test_a_silent_provisioner_is_refused_after_the_timeout_and_the_write_stays(self, site, case, monkeypatch):
        timeouts, make_timeout = {}, asyncio.timeout

        def note_timeout(seconds):
            timeouts[seconds] = make_timeout(seconds)
            return timeouts[seconds]

        monkeypatch.setattr(asyncio, "timeout", note_timeout)  # so that the time is up at the first poll
        refusal = carry_out(site, case.to_provision(), lambda: timeouts[777].reschedule(0), timeout_seconds=777)
        assert refusal == f'timed out after 777 s waiting for PVC "{case.name}" to be bound'
        assert (case.selected(), site.node_of(case.pod)) == (case.name, None)

    @pytest.fixture
    def before_first_patch(self, monkeypatch):
        """A list for a change that comes between the binder's read and its write."""
        changes, patch = [], Storage.patch

        async def change_then_patch(*arguments):
            while changes:
                changes.pop()()
            await patch(*arguments)

        monkeypatch.setattr(Storage, "patch", change_then_patch)
        return changes

    def test_a_write_that_crosses_a_harmless_change_is_made_again(self, site, case, before_first_patch):
        before_first_patch.append(lambda: site.patch(case.claim, metadata={"labels": {"team": "a"}}))
        assert carry_out(site, case.to_provision(), case.complete) is None
        assert (case.selected(), before_first_patch) == (case.name, [])

    def test_a_write_never_replaces_a_claim_ref_that_came_after_the_read(self, site, case, before_first_patch):
        before_first_patch.append(lambda: case.reserve(name="other"))
        assert carry_out(site, case.to_match()) == f'PV "{case.name}" belongs to another claim'
        assert case.claim_ref()["name"] == "other"

    def test_a_write_never_replaces_a_selected_node_that_came_after_the_read(self, site, case, before_first_patch):
        before_first_patch.append(lambda: case.select("other"))
        assert "for node other" in carry_out(site, case.to_provision())
        assert case.selected() == "other"

    def test_a_write_without_the_permission_is_a_refusal_that_names_it(self, site, case, caplog):
        create_reading_account(site, case.name)
        refusal = carry_out(site, case.to_provision(), account=case.name)
        assert 'cannot patch resource "persistentvolumeclaims"' in refusal
        assert "the permission to patch persistentvolumeclaims is missing" in caplog.text

    def test_the_status_is_repeated_and_follows_the_permissions(self, site, caplog):
        role, service, sent = create_reading_account(site, "reader"), service_of(site, "reader"), asyncio.Queue(1)
        steps = [step.VolumeStep(Storage(service.api), None, 1)]
        feed = SimpleNamespace(
            send_inputs=lambda inputs: sent.put([json.loads(each.value)["writes"] for each in inputs])
        )

        async def follow():
            announcing = asyncio.create_task(announcer.Announcer(service.api, steps, ["a"]).run(SURE_TERM, feed))
            assert [await sent.get(), await sent.get()] == [[[]]] * 2
            assert caplog.text.count("does not write volumes") == 1
            assert "it may not patch persistentvolumeclaims, patch persistentvolumes" in caplog.text
            for verbs, writes in ((["get", "patch"], ["volumes"]), (["patch"], [])):
                site.patch(role, rules=[role["rules"][0] | {"verbs": verbs}])
                while await sent.get() != [writes]:
                    pass
            announcing.cancel()

        run(service, follow())


class TestTheBinderAlone:
    FLAGS = ("--cluster", BY_HAND, "--scheduler-name", BY_HAND, "--scheduler-name", "second", "--concurrency", "1")

    @pytest.fixture(scope="class")
    @classmethod
    def binder(cls, site):
        with site.new("binder", None, *cls.FLAGS) as binder:
            yield binder.wait_ready()
            assert "Traceback" not in binder.log()

    @pytest.fixture
    def waiting(self, site, binder, case):
        """A Decision whose provisioner is silent. Each test ends that wait."""
        decision = case.to_provision()
        send(site, decision)
        until(lambda: case.selected() and count_waits(binder) == 1)
        yield decision
        until(lambda: count_waits(binder) == 0)

    def test_it_announces_what_it_writes_for_each_of_its_scheduler_names(self, site, binder):
        def find(name):
            return [each for each in site.records("bind-results") if each.get("schedulerName") == name]

        for name in (BY_HAND, "second"):
            status = {"apiVersion": "moorline.dev/v1", "kind": "BinderStatus", "schedulerName": name}
            assert until(partial(find, name))[0] == status | {"writes": ["volumes", "resourceClaims", "annotations"]}

    def test_a_wait_holds_up_no_other_bind_and_no_eviction(self, site, case, waiting):
        plain, stateful = Case(site), Case(site)
        send(site, plain.decision(), second := stateful.to_match())
        until(stateful.claim_ref)
        stateful.complete()
        assert site.await_bound(plain.pod, stateful.pod) == [plain.name, stateful.name]
        assert await_answer(site, second)["bound"]
        eviction = plain.decision(kind="Eviction", reason="QuotaReclaim", message="", **{"for": case.reference})
        send(site, eviction)
        assert await_answer(site, eviction)["evicted"]
        assert answers_to(site, waiting) == []
        case.select(None)
        refusal = await_answer(site, waiting)
        assert (refusal["bound"], refusal["message"]) == (False, f'provisioning failed for PVC "{case.name}"')

    def test_a_newer_decision_ends_the_wait_with_no_answer_and_undoes_no_write(self, site, binder, case, waiting):
        send(site, case.decision(status="Unschedulable", node=None, message="no room"))
        until(lambda: count_waits(binder) == 0)
        site.await_waiting(case.pod, "Unschedulable")
        assert (case.selected(), answers_to(site, waiting)) == (case.name, [])

    def test_the_next_term_takes_a_wait_over_and_repeats_nothing_that_was_answered_after_it(
        self, site, binder, case, waiting
    ):
        refused = Case(site)
        refused.select("other")
        send(site, later := refused.to_provision())
        assert not await_answer(site, later)["bound"]
        refused.select(None)  # so that a second try would show
        with site.new("binder", None, *self.FLAGS) as second:
            until(lambda: count_waits(binder, second.wait_ready()) == 1)
            terms = binder.log().count("acts now")
            second.stop()
        until(lambda: binder.log().count("acts now") > terms and count_waits(binder) == 1)
        case.complete()
        assert await_answer(site, waiting)["bound"]
        assert (site.node_of(case.pod), refused.selected()) == (case.name, None)
        assert len(answers_to(site, waiting)) == len(answers_to(site, later)) == 1


def stateful_set(name):
    """Its pods start together, since no kubelet makes one ready."""
    template = pod(name, name, labels={"app": name})
    spec = {
        "replicas": 1,
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": {"app": name}},
        "template": {"metadata": {"labels": {"app": name}}, "spec": template["spec"]},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": storage.claim_spec(name)}],
    }
    return {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": name}, "spec": spec}


def create_pool(site, name, *more, provisioner=storage.DRIVER):
    """Two nodes, each with room for one pod, and a storage class, all known to the worker."""
    objects = [node(f"{name}-a", name, "1"), node(f"{name}-b", name, "1"), storage.storage_class(name, provisioner)]
    site.create(*objects, *more)
    site.await_known(*objects, *more)


def provision_until_bound(site, class_name, waiting, claim_name):
    """Returns the pod's node, having checked that the claim's volume was made for it."""

    def provision_and_look():
        storage.provision(site, class_name)
        return site.node_of(waiting)

    node_name = until(provision_and_look)
    claim = site.get(storage.claim(claim_name, class_name))
    expected = storage.volume(claim["spec"]["volumeName"], class_name, node_name)
    assert site.get(expected)["spec"]["nodeAffinity"] == expected["spec"]["nodeAffinity"]
    return node_name


def is_known_as_available(site, volume_name):
    return any(row.get("status", {}).get("phase") == "Available" for row in site.rows("PersistentVolume", volume_name))


def placements(site, manifest):
    return [each for each in site.about("decisions", manifest) if each["status"] == "Scheduled"]


class TestWithControllers:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def running(cls, site):
        with kube_controller_manager(site.plane, *storage.CONTROLLERS):
            site.start()
            yield
            assert site.records("dead-letters") == []
            for process in (site.binder, site.bridge, site.worker):
                assert "Traceback" not in process.log()
                process.kill()

    def test_a_stateful_set_scales_up(self, site):
        create_pool(site, "db")
        site.create(database := stateful_set("db"))
        first = provision_until_bound(site, "db", pod("db-0", "db"), "data-db-0")
        site.patch(database, spec={"replicas": 2})
        second = provision_until_bound(site, "db", pod("db-1", "db"), "data-db-1")
        assert {first, second} == {"db-a", "db-b"}

    def test_a_generic_ephemeral_volume_is_made(self, site):
        create_pool(site, "job")
        scratch = {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": storage.claim_spec("job")}}}
        site.create(job := pod("job", "job", volumes=[scratch]))
        assert provision_until_bound(site, "job", job, "job-scratch") == "job-a"

    def test_the_smallest_local_volume_that_suits_is_matched_and_decides_the_node(self, site):
        disks = {"small": ("local-a", "1Gi"), "fitting": ("local-b", "2Gi"), "large": ("local-b", "8Gi")}
        volumes = [storage.volume(name, "local", *place) for name, place in disks.items()]
        claim = storage.claim("local", "local", size="2Gi")
        create_pool(site, "local", *volumes, claim, provisioner="kubernetes.io/no-provisioner")
        for name in disks:  # a volume is Pending at first, and the worker passes it over
            until(lambda name=name: is_known_as_available(site, name))
        site.create(user := storage.pod_with("local", "local", claim))
        assert site.await_bound(user) == ["local-b"]
        assert site.get(claim)["spec"]["volumeName"] == "fitting"

    def test_a_provisioner_that_gives_up_costs_the_pod_a_retry(self, site):
        create_pool(site, "retry", claim := storage.claim("retry", "retry"))
        site.create(user := storage.pod_with("retry", "retry", claim))
        until(lambda: storage.selected_node(site, claim))
        site.patch(claim, metadata={"annotations": {storage.SELECTED_NODE: None}})
        until(lambda: len(placements(site, user)) > 1)
        assert site.about("bind-results", user)[0]["message"] == 'provisioning failed for PVC "retry"'
        assert provision_until_bound(site, "retry", user, "retry") == placements(site, user)[-1]["node"]

    def test_a_binder_killed_between_its_writes_and_the_bind_is_followed_by_one_that_finishes(self, site):
        create_pool(site, "kill", claim := storage.claim("kill", "kill"))
        site.create(user := storage.pod_with("kill", "kill", claim))
        selected = until(lambda: storage.selected_node(site, claim))
        site.binder.kill()
        assert site.node_of(user) is None
        site.binder.start()
        assert provision_until_bound(site, "kill", user, "kill") == selected
        (placement,) = placements(site, user)
        assert await_answer(site, placement)["bound"]
