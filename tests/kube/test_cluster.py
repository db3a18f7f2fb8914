"""Bridge, worker and binder on one cluster, which these tests share."""

import asyncio
import json
import select
import signal
import socket
import sys
import uuid
from os import kill

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from streams.demo import manifests
from streams.demo.processes import LOOPBACK
from streams.kafka.connection import Connection
from streams.kafka.topics import partition_of_cluster
from tests.kube.fixtures import rbac_control_plane
from tests.kube.installation import Installation, metric, node, path, pod, service, until
from tests.kube.obstacles import binds_denied, binds_failing
from tests.kube.throttle import Throttle

COLD = [pod(f"cold-{index}", "cold", "3") for index in range(2)]
# The binder acts only for the first name.
POLICY = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "profiles": [{"schedulerName": "moorline"}, {"schedulerName": "another"}],
}


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    prefix = f"test-{uuid.uuid4().hex[:8]}."
    with rbac_control_plane(tmp_path_factory) as plane, Installation(plane, broker, prefix) as site:
        site.create(*site.shipped("CustomResourceDefinition"))
        site.create(node("cold-full", "cold", "64"), node("cold-free", "cold"), *COLD)
        # A list goes by name, so the pod that fills the node comes a page after the waiting pods.
        running = [pod(f"running-{index}", "far", "1m", nodeName="far") for index in range(500)]
        running.append(pod("running-last", "cold", "63", nodeName="cold-full"))
        plane.create_all("/api/v1/namespaces/default/pods", running)
        site.start(policy=POLICY)
        yield site
        for process in (site.bridge, site.binder):
            assert "Traceback" not in process.log()


def member(name, group, pool, cpu="1", **labels):
    return pod(name, pool, cpu, labels=labels, metadata={"annotations": {"scheduling.k8s.io/group-name": group}})


def count_begun_lists(site, topic):
    return sum(record.get("phase") == "begin" for record in site.records(topic))


def test_a_cold_start_counts_the_bound_pods_before_it_places_any(site):
    assert site.await_bound(COLD[0]) == ["cold-free"]
    condition = site.await_waiting(COLD[1], "Unschedulable")
    assert (condition["type"], condition["status"]) == ("PodScheduled", "False")
    assert "Insufficient cpu" in condition["message"]
    assert site.await_event(COLD[0], "Scheduled")["message"] == "Successfully assigned default/cold-0 to cold-free"
    assert "Insufficient cpu" in site.await_event(COLD[1], "FailedScheduling")["message"]
    assert [result["bound"] for result in until(lambda: site.about("bind-results", COLD[0]))] == [True]


def test_a_gang_under_a_quota_lands_in_one_rack(site):
    # The roomiest node is in a rack too small for the gang.
    objects = [node(name, "racks", cpu) for name, cpu in {"a0": "5", "a1": "1", "b0": "4", "b1": "4"}.items()]
    objects += [manifests.hyper_node("rack-a", 1, ["a0", "a1"]), manifests.hyper_node("rack-b", 1, ["b0", "b1"])]
    objects += [manifests.hyper_node("spine", 2, ["rack-a", "rack-b"])]
    objects += [manifests.quota("team", {"cpu": "6"}, {"cpu": "7"})]
    objects += [manifests.pod_group("train", 2, networkTopology={"mode": "hard", "highestTierAllowed": 1})]
    site.create(*objects)
    site.await_known(*objects)
    gang = [member(f"train-{index}", "train", "racks", "3", **{manifests.QUOTA_NAME: "team"}) for index in range(2)]
    site.create(gang[0])
    site.await_waiting(gang[0], "WaitingForGang")
    site.create(gang[1])
    assert sorted(site.await_bound(*gang)) == ["b0", "b1"]
    over = pod("over-quota", "racks", "2", labels={manifests.QUOTA_NAME: "team"})
    site.create(over)
    assert "Insufficient quotas in team" in site.await_waiting(over, "WaitingForQuota")["message"]


@pytest.mark.parametrize("allowed", [1, 0])
def test_preemption_evicts_only_within_the_budget(site, allowed):
    pool = f"budget-{allowed}"
    urgent = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": pool}, "value": 100}
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": pool}}
    budget["spec"] = {"maxUnavailable": allowed, "selector": {"matchLabels": {"app": pool}}}
    victim = pod(f"victim-{allowed}", pool, "3", labels={"app": pool}, nodeName=pool)
    preemptor = pod(f"preemptor-{allowed}", pool, "3", priorityClassName=pool)
    site.create(node(pool, pool), urgent, budget, victim)
    site.set_status(victim, phase="Running", conditions=[{"type": "Ready", "status": "True"}])
    health = {"currentHealthy": 1, "desiredHealthy": 1 - allowed, "expectedPods": 1}
    site.set_status(budget, observedGeneration=1, disruptionsAllowed=allowed, **health)
    site.await_known(node(pool, pool), budget, victim)
    site.create(preemptor)

    (result,) = until(lambda: site.about("bind-results", victim))
    assert result["evicted"] == ("deletionTimestamp" in site.get(victim)["metadata"]) == bool(allowed)
    if allowed:
        assert site.get(budget)["status"]["disruptionsAllowed"] == 0
        assert until(lambda: site.get(preemptor)["status"].get("nominatedNodeName")) == pool
        grounds = "evicted to make room for default/preemptor-1: its priority, 100, is above this pod's 0"
        assert site.await_event(victim, "Preempted")["message"] == f"PreemptionByScheduler: {grounds}"
        assert f"evicted pod default/victim-1 from node {pool} (PreemptionByScheduler): {grounds}" in site.binder.log()
        assert site.node_of(preemptor) is None
        site.delete(victim)  # as its kubelet would
        assert site.await_bound(preemptor) == [pool]
    else:
        assert "disruption budget" in result["message"]
        assert "could not evict pod default/victim-0" in site.binder.log()
        until(lambda: site.about("decisions", preemptor)[-1]["status"] == "Unschedulable")
        site.await_waiting(preemptor, "Unschedulable")
        until(lambda: "nominatedNodeName" not in site.get(preemptor)["status"])


def test_a_change_of_any_one_field_that_decides_reaches_the_workers(site):
    watched, web = pod("watched", "nowhere", schedulerName="another"), service("watched")

    def stored(manifest):
        return site.rows(manifest["kind"], "watched")[-1]

    site.create(watched, web)
    site.await_stored(watched, web)
    site.set_status(watched, nominatedNodeName="elsewhere")
    until(lambda: stored(watched)["status"].get("nominatedNodeName") == "elsewhere")
    site.set_status(watched, reason="OutOfcpu")
    until(lambda: stored(watched)["status"].get("reason") == "OutOfcpu")
    mark = {"volcano.sh/preemptable": "false"}
    for field in ("annotations", "labels"):
        site.plane.call("PATCH", path(watched), {"metadata": {field: mark}})
        until(lambda field=field: stored(watched)["metadata"].get(field) == mark)
    site.plane.call("PATCH", path(web), {"spec": {"selector": {"app": "other"}}})
    until(lambda: stored(web)["spec"] == {"selector": {"app": "other"}})
    site.delete(watched, web)


def test_the_binder_acts_on_a_later_workers_records_whose_reasons_it_does_not_know(site):
    waiting = pod("later-waiting", "later", schedulerName="another")
    victim = pod("later-victim", "later", nodeName="later")

    def about(manifest, kind, **fields):
        name, uid = manifest["metadata"]["name"], site.get(manifest)["metadata"]["uid"]
        reference = {"namespace": "default", "name": name, "uid": uid}
        return {"kind": kind, "id": name, "pod": reference, "schedulerName": "moorline", "message": "new", **fields}

    async def send(*records):
        async with Connection(site.broker.address).producer() as producer:
            for record in records:
                topic, partition = site.topics.named("decisions"), partition_of_cluster("default", 2)
                await producer.send_and_wait(topic, json.dumps(record).encode(), partition=partition)

    site.create(waiting, victim)
    until(lambda: site.about("decisions", waiting))  # the real worker's, which would replace the one below
    decision = about(waiting, "Decision", status="Unschedulable", waitReason="WaitingForSunrise")
    eviction = about(victim, "Eviction", node="later", reason="Sunset", **{"for": decision["pod"]})
    asyncio.run(send(decision, eviction))

    assert site.await_waiting(waiting, "WaitingForSunrise")["message"] == "new"
    assert [result["evicted"] for result in until(lambda: site.about("bind-results", victim))] == [True]


def test_a_pod_deleted_while_the_bridge_is_down_frees_its_room(site):
    old, new = pod("gap-old", "gap", "3", nodeName="gap"), pod("gap-new", "gap", "3")
    site.create(node("gap", "gap"), old)
    site.await_known(node("gap", "gap"), old)
    site.create(new)
    site.await_waiting(new, "Unschedulable")
    site.bridge.stop()
    assert site.bridge.exit_status() == 0
    site.delete(old)
    site.bridge.start().wait_ready()
    assert site.await_bound(new) == ["gap"]


def test_the_bridge_lists_again_by_itself_when_inputs_have_expired_unread(site):
    site.create(node("lossy", "lossy"))
    site.await_known(node("lossy", "lossy"))
    site.worker.stop()
    foreign, waiting = pod("unseen", "lossy", "4", nodeName="lossy"), pod("after-the-gap", "lossy")
    site.create(foreign)
    pods = TopicPartition(site.topics.named("pods"), partition_of_cluster("default", 2))
    until(lambda: any(b'"unseen"' in value for value in site.raw(pods.topic)))

    async def expire():
        async with Connection(site.broker.address).admin() as admin:
            await admin.delete_records({pods: RecordsToDelete(-1)})

    asyncio.run(expire())
    site.create(waiting)
    site.worker.start()

    assert "Insufficient cpu" in site.await_waiting(waiting, "Unschedulable")["message"]
    assert "inputs have expired unread, so every kind is listed again" in site.bridge.log()


def test_a_restart_of_the_api_server_shows_in_readyz_and_loses_nothing(site):
    before, after = pod("restart-before", "restart"), pod("restart-after", "restart")
    group = manifests.pod_group("restart", 1)
    site.send({"type": "PAUSE"})
    site.create(node("restart", "restart"), before, group)
    site.await_known(node("restart", "restart"), before, group)
    site.plane.stop_api_server()
    try:
        for process in (site.bridge, site.binder):
            until(lambda process=process: "the API server: no answer" in process.get("/readyz")[1])
            assert (process.get("/readyz")[0], process.get("/healthz")[0]) == (503, 200)
        site.send({"type": "RESUME"})
        until(lambda: metric(site.worker, "moorline_paused", cause="stale"))
    finally:
        site.plane.start_api_server()
    site.create(after)
    assert site.await_bound(before, after) == ["restart", "restart"]
    for process in (site.bridge, site.binder):
        assert process.wait_ready().log().count("the API server: no answer") == 1
    assert "going on without podgroups.scheduling.volcano.sh" not in site.bridge.log()


def test_a_binder_killed_in_mid_gang_is_followed_by_one_that_finishes_it(site):
    gang = [member(f"half-{index}", "half", "half") for index in range(4)]
    objects = [node("half", "half"), manifests.pod_group("half", 4)]
    site.create(*objects)
    site.await_known(*objects)
    with site.new("binder") as spare:
        spare.wait_ready()
        with binds_failing(site, "half-0"):
            site.create(*gang)
            site.await_bound(*gang[1:])
            assert site.node_of(gang[0]) is None
            (active,) = [each for each in (site.binder, spare) if metric(each, "moorline_binder_active")]
            active.kill()
        assert site.await_bound(*gang) == ["half"] * 4
        spare.stop()
    if active is site.binder:
        site.binder.start()
    site.binder.wait_ready()
    for each in gang:
        assert [decision["status"] for decision in site.about("decisions", each)].count("Scheduled") == 1
        assert all(result["bound"] for result in until(lambda each=each: site.about("bind-results", each)))


def test_a_binder_killed_just_after_a_refusal_is_followed_by_one_that_leaves_that_decision_alone(site):
    stuck, denied = pod("refusal-stuck", "refusal"), pod("refusal-denied", "refusal")
    site.create(node("refusal", "refusal"))
    site.await_known(node("refusal", "refusal"))
    site.binder.stop()
    for each in (stuck, denied):  # in one cycle, their Decisions could come in the order of their names
        site.create(each)
        until(lambda each=each: site.about("decisions", each))
    site.send({"type": "PAUSE"})  # so that no newer Decision supersedes the refused one
    until(lambda: metric(site.worker, "moorline_paused", cause="switch"))
    # The stuck pod keeps the offset of the Decision after it from being committed.
    with binds_denied(site, "refusal-denied"), binds_failing(site, "refusal-stuck"):
        site.binder.start()
        (refusal,) = until(lambda: site.about("bind-results", denied))
        site.binder.kill()
    assert not refusal["bound"]
    assert "not today" in refusal["message"]
    site.binder.start()
    site.await_bound(stuck)
    until(lambda: metric(site.binder, "moorline_binder_pending", queue="binds") == 0)
    assert site.node_of(denied) is None
    site.send({"type": "RESUME"})
    assert site.await_bound(denied) == ["refusal"]


def test_a_bind_that_went_through_is_a_success_on_its_node_and_a_superseded_one_is_never_tried(site):
    same, other, moved = (pod(f"again-{name}", "again") for name in ("same", "other", "moved"))
    moved["spec"]["nodeSelector"] = {"pool": "moved"}
    nodes = [node("again", "again"), node("moved-first", "moved", "8"), node("moved-second", "moved")]
    site.create(*nodes)
    site.await_known(*nodes)
    site.binder.stop()
    site.create(same, other, moved)
    assert until(lambda: site.about("decisions", moved))[0]["node"] == "moved-first"
    site.delete(nodes[1])
    until(lambda: site.about("decisions", moved)[-1]["node"] == "moved-second")
    for each, target in ((same, "again"), (other, "elsewhere")):
        site.plane.call("POST", f"{path(each)}/binding", {"metadata": each["metadata"], "target": {"name": target}})
    site.binder.start()
    results = [until(lambda each=each: site.about("bind-results", each)) for each in (same, other, moved)]
    assert [[result["bound"] for result in of_pod] for of_pod in results] == [[True], [False], [True]]
    assert site.node_of(moved) == "moved-second"


def test_a_placement_is_refused_if_its_node_has_closed_to_the_pod_while_the_binder_was_down(site):
    cordon, taint = {"unschedulable": True}, {"key": "repair", "value": "disk", "effect": "NoSchedule"}
    tolerations = [
        {"key": "repair", "value": "disk"},
        {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"},
    ]
    cases = {  # the change of the node, or None if it is deleted, and the refusal
        "deleted": (None, "node deleted has been deleted"),
        "cordoned": (cordon, "node cordoned has been cordoned"),
        "tainted": ({"taints": [taint]}, "node tainted has the untolerated taint repair=disk:NoSchedule"),
        "tolerated": (cordon | {"taints": [taint]}, ""),
        "only-avoided": ({"taints": [taint | {"effect": "PreferNoSchedule"}]}, ""),
        "bound-already": (cordon, ""),
    }
    nodes = {name: node(name, name) for name in cases}
    pods = {name: pod(name, name, tolerations=tolerations if name == "tolerated" else []) for name in cases}
    site.binder.stop()
    site.create(*nodes.values())
    site.await_known(*nodes.values())
    site.create(*pods.values())
    until(lambda: site.about("decisions", pods["bound-already"]))
    site.bridge.stop()  # so that only the binder can know
    binding = {"metadata": {"name": "bound-already"}, "target": {"name": "bound-already"}}
    site.plane.call("POST", f"{path(pods['bound-already'])}/binding", binding)
    for name, (change, _) in cases.items():
        if change:
            site.plane.call("PATCH", path(nodes[name]), {"spec": change})
        else:
            site.delete(nodes[name])

    site.binder.start()
    try:
        for name, (_, refusal) in cases.items():
            result = until(lambda name=name: site.about("bind-results", pods[name]))[0]
            assert (result["bound"], result.get("message", "")) == (not refusal, refusal)
            assert site.node_of(pods[name]) == (None if refusal else name)
    finally:
        site.bridge.start().wait_ready()
    site.create(node("instead", "cordoned"))
    assert site.await_bound(pods["cordoned"]) == ["instead"]


def test_a_throttled_bridge_says_so_and_then_goes_on_without_another_list(site):
    waiting = pod("throttled", "throttled")
    site.bridge.stop()
    with Throttle(site.plane, "moorline-bridge") as lists, Throttle(site.plane, "moorline-bridge") as watches:
        begun = count_begun_lists(site, "pods")
        lists.start(["list"], ["pods"])
        watches.start(["watch"], ["nodes"])
        site.bridge.start()
        for kind in ("Pod", "Node"):
            until(lambda kind=kind: f"reading {kind}: status 429" in site.bridge.get("/readyz")[1])
        site.create(node("throttled", "throttled"), waiting)
        lists.close()
        until(lambda: metric(site.bridge, "moorline_bridge_resource_state", resource="pods", state="watching"))
        assert metric(site.bridge, "moorline_bridge_resource_state", resource="nodes", state="failing") == 1
        assert metric(site.bridge, "moorline_bridge_last_heartbeat_timestamp_seconds") == 0
    assert site.await_bound(waiting) == ["throttled"]
    assert metric(site.bridge.wait_ready(), "moorline_bridge_lists_total", kind="Node") == 1
    assert count_begun_lists(site, "pods") == begun + 2  # with all kinds at the start, and then for its own list
    assert site.bridge.log().count("the API server is throttling requests") == 1


def test_two_bridges_overlap_even_if_the_one_that_acts_freezes(site):
    pods = [pod(f"overlap-{index}", "overlap") for index in range(6)]
    site.create(node("overlap", "overlap"))
    with site.new("bridge") as second:
        site.create(*pods[:2])
        second.wait_ready()
        site.await_bound(*pods[:2])
        (active,) = until(lambda: [each for each in (site.bridge, second) if metric(each, "moorline_bridge_active")])
        kill(active.pid, signal.SIGSTOP)
        try:
            site.delete(pods[0])
            site.create(*pods[2:5])
            site.await_bound(*pods[2:5])
        finally:
            kill(active.pid, signal.SIGCONT)
        site.create(pods[5])
        site.await_waiting(pods[5], "Unschedulable")
        second.stop()
    site.delete(pods[1])
    assert site.await_bound(pods[5]) == ["overlap"]


def test_exec_credentials_are_renewed_when_the_api_server_stops_taking_them(site, tmp_path):
    (binding,) = [each for each in site.shipped("ClusterRoleBinding") if each["metadata"]["name"].endswith("binder")]
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "by-exec"}}
    subjects = [{"kind": "ServiceAccount", "name": "by-exec", "namespace": "default"}]
    site.create(account, binding | {"metadata": {"name": "by-exec"}, "subjects": subjects}, node("exec", "exec"))
    credential, version = tmp_path / "credential.json", "client.authentication.k8s.io/v1"
    plugin = {"apiVersion": version, "command": sys.executable, "args": ["-c", f"print(open('{credential}').read())"]}

    def hand_out(token):
        credential.write_text(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}}))

    hand_out("expired")
    site.binder.stop()
    with site.new("binder", site.plane.write_kubeconfig("by-exec", {"exec": plugin})) as binder:
        site.create(pod("exec", "exec"))
        until(lambda: "the API server: Unauthorized" in binder.get("/readyz")[1])
        hand_out(site.token("by-exec"))
        assert site.await_bound(pod("exec", "exec")) == ["exec"]
        binder.wait_ready().stop()
    site.binder.start().wait_ready()
    assert all(result["bound"] for result in until(lambda: site.about("bind-results", pod("exec", "exec"))))


def test_a_change_of_the_kubeconfig_renews_a_running_binders_login_but_never_moves_it(site):
    kubeconfig = site.plane.write_kubeconfig("moving", {"token": "expired"})  # so that the file is read again and again
    content = json.loads(kubeconfig.read_text())
    here, local = content["clusters"][0]["cluster"]["server"], content["contexts"][0]["context"]

    with socket.create_server((LOOPBACK, 0)) as other_server, site.new("binder", kubeconfig) as binder:
        there = f"https://{LOOPBACK}:{other_server.getsockname()[1]}"
        until(lambda: f"at {here}, with the context 'local'" in binder.log())
        content["clusters"].append({"name": "other", "cluster": {"server": there}})
        content["contexts"].append({"name": "other", "context": {"cluster": "other", "user": "moving"}})
        content["current-context"] = local["cluster"] = "other"
        kubeconfig.write_text(json.dumps(content))
        until(lambda: f"the context 'local' now names {there}, not {here}" in binder.get("/readyz")[1])

        local["cluster"] = "local"
        content["users"][0]["user"]["token"] = site.token("moorline-binder")
        kubeconfig.write_text(json.dumps(content))
        binder.wait_ready().stop()

        with site.new("binder", kubeconfig, "--context", "local") as named:
            assert f"at {here}, with the context 'local'" in named.wait_ready().log()
            named.stop()
        assert select.select([other_server], [], [], 0)[0] == []
    site.binder.wait_ready()


def test_no_secret_of_a_pod_reaches_any_topic_even_if_the_pod_is_unreadable(site):
    marker = uuid.uuid4().hex
    good, foreign = pod("secret-good", "secret"), pod("secret-foreign", "secret", schedulerName="another")
    bad = pod("secret-bad", "secret", tolerations=[{"key": f"k{index}", "operator": "Exists"} for index in range(300)])
    for each in (good, bad):
        each["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": marker, "note": marker}
        probe = {"httpGet": {"port": 80, "httpHeaders": [{"name": "Authorization", "value": marker}]}}
        secrets = {"env": [{"name": "KEY", "value": marker}], "args": [marker], "command": [marker]}
        each["spec"]["containers"][0] |= secrets | {"livenessProbe": probe}
    site.create(node("secret", "secret"), foreign, bad, good)
    site.await_bound(good)
    (letter,) = until(lambda: [each for each in site.records("dead-letters") if not each.get("needsList")])
    assert (letter["key"], letter["field"]) == ("default/secret-bad", "spec.tolerations")
    everything = b"\n".join(site.raw())
    assert b"secret-good" in everything
    assert marker.encode() not in everything
    assert b"managedFields" not in everything
    assert site.about("decisions", foreign)
    assert site.node_of(foreign) is None
