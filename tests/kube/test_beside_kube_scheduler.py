"""The real kube-scheduler preempts one of Moorline's pods, whose controller replaces it at once."""

import json
from contextlib import closing

from streams.demo import manifests
from tests.kube.fixtures import kube_scheduler, rbac_control_plane
from tests.kube.installation import PATIENCE_SECONDS, Installation, node, pod, until

PODS = "/api/v1/namespaces/default/pods"
CRITICAL = manifests.pod("critical", "1", priorityClassName="system-node-critical")


def replica(name):
    return pod(name, "shared", "500m")


def replace_victims(site, watch):
    """Plays a ReplicaSet and a kubelet until the critical pod is bound. Returns the victims' names."""
    victims = []
    for line in watch:
        seen = json.loads(line)["object"]
        name = seen["metadata"]["name"]
        if name == "critical" and seen["spec"].get("nodeName"):
            break
        if "deletionTimestamp" in seen["metadata"] and name not in victims:
            victims.append(name)
            # kube-scheduler may write the nomination after the deletion, and nobody can heed it sooner.
            until(lambda: site.get(CRITICAL)["status"].get("nominatedNodeName"))
            replacement = replica(f"replacement-{len(victims)}")
            site.create(replacement)
            # The victim takes its time, so Moorline decides while there is room for the replacement alone.
            until(lambda replacement=replacement: site.about("decisions", replacement))
            site.delete(replica(name))
    return victims


def test_a_critical_pod_runs_after_one_eviction(tmp_path_factory, broker, prefix):
    with (
        rbac_control_plane(tmp_path_factory) as plane,
        Installation(plane, broker, prefix) as site,
        kube_scheduler(plane),
        closing(plane.connect()) as api,
    ):
        replicas = [replica(f"web-{index}") for index in range(14)]
        site.create(node("n1", "shared", "7900m"), *replicas)
        site.start()
        assert set(site.await_bound(*replicas)) == {"n1"}

        watch = api.stream(f"{PODS}?watch=1&resourceVersion=0&timeoutSeconds={PATIENCE_SECONDS}")
        site.create(CRITICAL)
        victims = replace_victims(site, watch)

        assert (len(victims), site.node_of(CRITICAL)) == (1, "n1")
        assert site.about("decisions", CRITICAL) == []
        assert "Insufficient cpu" in site.await_waiting(replica("replacement-1"), "Unschedulable")["message"]
        assert {each["status"] for each in site.about("decisions", replica("replacement-1"))} == {"Unschedulable"}
