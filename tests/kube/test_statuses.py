"""Jobs, teams and their statuses on one cluster, which these tests share. The binder has --write-status."""

import json
import re
import socket
import uuid
from contextlib import contextmanager

import pytest

from streams.demo import manifests
from streams.demo.processes import LOOPBACK
from streams.kube.binder.statuses.writer import WRITES_AT_ONCE
from tests.deploy.programs import run
from tests.kube.fixtures import rbac_control_plane
from tests.kube.installation import Installation, metric, node, path, pod, until

VOLCANO, NATIVE = "scheduling.volcano.sh", "scheduling.k8s.io"
# An API server serves no definition in a group that it has built in.
WITHOUT_NATIVE_GROUP = {
    "runtime-config": f"{NATIVE}/v1=false",
    "disable-admission-plugins": "TaintNodesByCondition,ServiceAccount,Priority",
}
POLICY = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "profiles": [
        {
            "schedulerName": "moorline",
            "pluginConfig": [{"name": "Coscheduling", "args": {"evictShortGangAfterSeconds": 1}}],
        }
    ],
}


def native_definition(kind, *versions):
    """The API server of these tests is older than Kubernetes' own gangs, so a definition stands in for each kind."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    plural, served = f"{kind.lower()}s", {"served": True, "schema": schema, "subresources": {"status": {}}}
    spec = {"group": NATIVE, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}}
    spec["versions"] = [served | {"name": each, "storage": each == versions[0]} for each in versions]
    metadata = {"name": f"{plural}.{NATIVE}", "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"}}
    kind = "CustomResourceDefinition"
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec}


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    prefix = f"test-{uuid.uuid4().hex[:8]}."
    with (
        rbac_control_plane(tmp_path_factory, WITHOUT_NATIVE_GROUP) as plane,
        Installation(plane, broker, prefix, "binder.writeStatus=true") as site,
    ):
        site.create(*site.shipped("CustomResourceDefinition"))
        give_status_subresource(site, "queues", True)  # as in Volcano's own definition
        site.create(node("roomy", "roomy", "64"), manifests.queue("default", capability={"cpu": "64"}))
        site.start("--write-status", policy=POLICY)
        yield site
        for process in (site.worker, site.bridge, site.binder):
            assert "Traceback" not in process.log()
        assert site.records("dead-letters") == []


def give_status_subresource(site, plural, has_it):
    definitions = site.shipped("CustomResourceDefinition")
    (definition,) = [each for each in definitions if each["metadata"]["name"] == f"{plural}.{VOLCANO}"]
    (version,) = definition["spec"]["versions"]
    site.patch(definition, spec={"versions": [version | ({"subresources": {"status": {}}} if has_it else {})]})
    until(lambda: (f'"{plural}/status"' in site.plane.call("GET", f"/apis/{VOLCANO}/v1beta1")) == has_it)


def members(group, count, cpu="1", **more):
    name = group["metadata"]["name"]
    joining = {"annotations": {"scheduling.k8s.io/group-name": name}}
    return [pod(f"{name}-{index}", "roomy", cpu, metadata=joining, **more) for index in range(count)]


def status_of(site, manifest):
    return site.get(manifest).get("status", {})


def await_status(site, manifest, **fields):
    def find():
        status = status_of(site, manifest)
        return status if all(status.get(name) == value for name, value in fields.items()) else None

    return until(find)


def conditions(status):
    return [(each["type"], each["status"], each["reason"]) for each in status.get("conditions", ())]


def start_job(site, group, count, cpu="1", **more):
    """As Volcano's job controller does it: no pod while the phase is empty or Pending."""
    site.create(group)
    assert until(lambda: status_of(site, group).get("phase")) == "Inqueue"
    pods = members(group, count, cpu, **more)
    site.create(*pods)
    return pods


def run_pods(site, pods, phase="Running"):
    """As their kubelet would."""
    site.await_bound(*pods)
    for each in pods:
        site.set_status(each, phase=phase)


def tries(site, result):
    return metric(site.binder, "moorline_binder_statuses_total", result=result)


def await_round_trip(site):
    """A new PodGroup and a new quota get their statuses, so whatever went before them on those topics has been read."""
    name = f"probe-{uuid.uuid4().hex[:8]}"
    probes = manifests.pod_group(name, 1), manifests.quota(name, {"cpu": "0"}, {"cpu": "0"})
    probes[1]["metadata"]["namespace"] = "kube-public"  # so that it serves no pod
    site.create(*probes)
    until(lambda: all(status_of(site, each) for each in probes))
    until(lambda: not metric(site.binder, "moorline_binder_unwritten_statuses"))


@pytest.mark.parametrize("has_subresource", [True, False])
def test_a_job_whose_controller_waits_for_inqueue_runs_to_completed(site, has_subresource):
    give_status_subresource(site, "podgroups", has_subresource)
    group = manifests.pod_group(f"job-{has_subresource}".lower(), 2)

    pods = start_job(site, group, 2)
    run_pods(site, pods)
    running = await_status(site, group, phase="Running", running=2)
    run_pods(site, pods, "Succeeded")
    completed = await_status(site, group, phase="Completed", running=0, succeeded=2, failed=0)

    assert conditions(running) == [("Scheduled", "True", "Scheduled")]
    assert completed["conditions"] == running["conditions"]  # with the time of the transition
    stored = site.get(group)
    assert stored["spec"] == group["spec"]
    written = {each.get("subresource") for each in stored["metadata"]["managedFields"] if each["manager"] == "moorline"}
    assert written == {"status" if has_subresource else None}


def test_a_job_stays_pending_until_its_queue_exists_and_then_counts_in_it(site):
    group, queue = manifests.pod_group("early", 1, queue="late"), manifests.queue("late", capability={"cpu": "2"})
    site.create(group)
    pending = await_status(site, group, phase="Pending")
    assert conditions(pending) == [("Unschedulable", "True", "QueueNotReady")]
    assert "queue late not found" in pending["conditions"][0]["message"]

    site.create(queue)
    assert conditions(await_status(site, group, phase="Inqueue")) == []
    site.create(*members(group, 1, "1500m"))

    until(lambda: status_of(site, queue).get("allocated", {}).get("cpu") == "1500m")


def test_the_binders_own_writes_cause_no_further_writes_and_a_new_binder_repeats_none(site):
    queue = manifests.queue("quiet", capability={"cpu": "2"})
    group, stuck = (manifests.pod_group(name, 2, queue="quiet") for name in ("quiet", "quiet-stuck"))
    site.create(queue)
    site.await_known(queue)
    run_pods(site, start_job(site, group, 2))
    await_status(site, group, phase="Running", running=2)
    until(lambda: status_of(site, queue).get("allocated", {}).get("cpu") == "2")
    waiting = start_job(site, stuck, 2)
    until(lambda: conditions(status_of(site, stuck)) == [("Unschedulable", "True", "NotEnoughResources")])

    def traces():
        return (
            [site.get(each)["metadata"]["resourceVersion"] for each in (queue, group, stuck)],
            [each["id"] for each in site.records("gang-status") if each["name"].startswith("default/quiet")],
            [site.about("decisions", each) for each in waiting],
        )

    before = traces()
    await_round_trip(site)  # the writes have come back through the bridge
    assert traces() == before

    site.binder.stop()
    site.binder.start()
    until(lambda: tries(site, "unchanged") >= 3)
    await_round_trip(site)
    assert traces() == before
    assert tries(site, "written") == 2  # the probes


@contextmanager
def writes_hanging(site, group):
    """A webhook that never answers holds each update of a PodGroup with this one's labels."""
    with socket.create_server((LOOPBACK, 0)) as silent:
        resources = ["podgroups", "podgroups/status"]
        hook = {
            "name": "silent.moorline.dev",
            "clientConfig": {"url": f"https://{LOOPBACK}:{silent.getsockname()[1]}"},
            "rules": [{"apiGroups": [VOLCANO], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": resources}],
            "objectSelector": {"matchLabels": group["metadata"]["labels"]},
            "timeoutSeconds": 1,
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        webhook = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
        webhook |= {"metadata": {"name": "silent"}, "webhooks": [hook]}

        def is_in_force():
            try:
                site.plane.call("PATCH", f"{path(group)}?dryRun=All", {"spec": {"minMember": 2}})
            except OSError as error:
                return "failed calling webhook" in str(error)
            return False

        site.create(webhook)
        try:
            until(is_in_force)
            yield
        finally:
            site.delete(webhook)


def test_pods_are_bound_while_every_writer_of_statuses_hangs_and_fails(site):
    first, *groups = (manifests.pod_group(f"hung-{index}", 1) for index in range(WRITES_AT_ONCE + 2))
    for each in (first, *groups):
        each["metadata"]["labels"] = {"writes": "hang"}
    site.create(first)
    with writes_hanging(site, first):
        site.create(*groups)
        until(lambda: metric(site.binder, "moorline_binder_unwritten_statuses") > WRITES_AT_ONCE)
        pods = [member for each in groups for member in members(each, 1, "10m")]
        site.create(*pods)

        run_pods(site, pods)

        until(lambda: metric(site.binder, "moorline_binder_failing_statuses"))
        assert not any(status_of(site, each) for each in groups)
    assert site.binder.get("/readyz")[0] == 200
    assert site.binder.log().count("cannot write the status of PodGroup default/hung-") >= 1
    for each in groups:
        await_status(site, each, phase="Running")
    until(lambda: not metric(site.binder, "moorline_binder_failing_statuses"))


def test_a_missing_permission_is_logged_and_the_status_is_written_once_it_is_given(site):
    (role,) = [each for each in site.shipped("ClusterRole") if each["metadata"]["name"].endswith("binder")]
    group = manifests.pod_group("forbidden", 1) | {"apiVersion": "scheduling.sigs.k8s.io/v1alpha1"}
    attributes = {"verb": "get", "group": "scheduling.sigs.k8s.io", "resource": "podgroups"}
    review = {"spec": {"user": "system:serviceaccount:default:moorline-binder", "resourceAttributes": attributes}}
    reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    site.patch(role, rules=[rule for rule in role["rules"] if attributes["group"] not in rule["apiGroups"]])
    try:
        until(lambda: not json.loads(site.plane.call("POST", reviews, review))["status"]["allowed"])
        site.create(group, *members(group, 1))
        run_pods(site, members(group, 1), "Failed")
        until(lambda: "the permission to get podgroups.scheduling.sigs.k8s.io is missing" in site.binder.log())
    finally:
        site.patch(role, rules=role["rules"])
    await_status(site, group, phase="Failed", failed=1)


def test_kubectl_shows_how_jobs_and_teams_stand(site):
    def table(*arguments):
        heads, row = run("kubectl", "--kubeconfig", site.plane.kubeconfig, "get", *arguments).splitlines()
        starts = [head.start() for head in re.finditer(r"\S+", heads)]
        cells = zip(heads.split(), starts, [*starts[1:], None], strict=True)
        return {head: row[start:end].strip() for head, start, end in cells}

    quota = manifests.quota("shown", {"cpu": "1"}, {"cpu": "4"}) | {"apiVersion": "scheduling.x-k8s.io/v1alpha1"}
    quota["metadata"]["namespace"] = "kube-public"  # so that it serves only the pods that name it
    volcanos, queue = manifests.pod_group("shown", 2, queue="empty"), manifests.queue("empty", weight=3)
    plugins = manifests.pod_group("shown-too", 1) | {"apiVersion": "scheduling.x-k8s.io/v1alpha1"}
    (member,) = members(plugins, 1, "2", labels={manifests.QUOTA_NAME: "shown"})
    site.create(quota, queue, volcanos, *members(volcanos, 1), plugins, member)
    run_pods(site, [member])
    await_status(site, plugins, phase="Running")
    await_status(site, quota, used={"cpu": "2"})
    until(lambda: conditions(status_of(site, volcanos)) == [("Unschedulable", "True", "NotEnoughTasks")])
    until(lambda: status_of(site, queue))

    shown = {"PHASE": "Inqueue", "MINIMUM": "2", "RUNNING": "0", "QUEUE": "empty", "REASON": "NotEnoughTasks"}
    for name in ("vpg", f"podgroups.{VOLCANO}"):
        assert shown.items() <= table(name, "shown").items()
    assert "default/shown" in table("vpg", "shown", "--output=wide")["MESSAGE"]
    assert {"PHASE": "Running", "MINIMUM": "1", "RUNNING": "1"}.items() <= table("pg", "shown-too").items()
    shown = {"USED": '{"cpu":"2"}', "MIN": '{"cpu":"1"}', "MAX": '{"cpu":"4"}'}
    assert shown.items() <= table("eq", "shown", "--namespace=kube-public").items()
    # Of several groups with the same plural, kubectl takes Koordinator's.
    koordinators = [each | {"apiVersion": "scheduling.sigs.k8s.io/v1alpha1"} for each in (plugins, quota)]
    site.create(*koordinators)
    await_status(site, koordinators[0], phase="Running")
    await_status(site, koordinators[1], used={"cpu": "2"})
    for name in ("podgroups", "kpg"):
        assert table(name, "shown-too")["PHASE"] == "Running"
    for name in ("elasticquotas", "keq"):
        assert shown.items() <= table(name, "shown", "--namespace=kube-public").items()
    shown = table("q", "empty")
    assert (shown["WEIGHT"], json.loads(shown["ALLOCATED"])["cpu"]) == ("3", "0")


def test_what_is_left_of_a_short_gang_is_evicted(site):
    lost, left = pods = start_job(site, manifests.pod_group("short", 2), 2)
    run_pods(site, pods)

    site.delete(lost)

    event = site.await_event(left, "GangBelowMinimum")
    assert event["type"] == "Warning" and "default/short" in event["message"]
    assert "deletionTimestamp" in site.get(left)["metadata"]


def test_a_workload_is_read_once_the_cluster_serves_it(site):
    workload = {"apiVersion": f"{NATIVE}/v1alpha1", "kind": "Workload", "metadata": {"name": "training"}}
    workload["spec"] = {"podGroups": [{"name": "workers", "policy": {"gang": {"minCount": 2}}}]}

    site.create(native_definition("Workload", "v1alpha1"), workload)

    assert until(lambda: site.rows("Workload", "training"))[-1]["spec"] == workload["spec"]


def test_a_native_pod_group_is_followed_through_each_version_that_the_cluster_serves(site):
    """As through upgrades of Kubernetes, each of which serves one version."""
    versions = {"v1alpha2": "PodGroupScheduled"} | dict.fromkeys(("v1alpha3", "v1beta1"), "PodGroupInitiallyScheduled")
    definition = native_definition("PodGroup", *versions)
    for version, condition in versions.items():
        for each in definition["spec"]["versions"]:
            each["served"] = each["name"] == version
        if version == "v1alpha2":
            site.create(definition)
        else:
            site.patch(definition, spec=definition["spec"])
            until(lambda version=version: site.plane.call("GET", f"/apis/{NATIVE}/{version}/podgroups"))
        group = {"apiVersion": f"{NATIVE}/{version}", "kind": "PodGroup", "metadata": {"name": f"native-{version}"}}
        group["spec"] = {"schedulingPolicy": {"gang": {"minCount": 2}}}
        first, second = members(group, 2)  # by an annotation, since this API server drops spec.schedulingGroup

        def await_condition(*expected, group=group):
            until(lambda: conditions(status_of(site, group)) == [expected])

        site.create(group, first)
        await_condition(condition, "False", "Unschedulable")
        site.create(second)
        run_pods(site, [first, second])
        await_condition(condition, "True", "Scheduled")
