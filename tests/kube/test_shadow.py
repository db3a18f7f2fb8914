"""The real kube-scheduler places pods, and a worker in shadow mode judges each of its choices."""

import json
import random
import time

from click.testing import CliRunner

from streams.cli.main import moorline
from streams.demo import manifests
from streams.demo.manifests import GPU, HOSTNAME, ZONE
from streams.demo.worker import WorkerProcess
from tests.kube.fixtures import kube_scheduler, rbac_control_plane
from tests.kube.installation import PATIENCE_SECONDS, Installation, metric, until

PODS = "/api/v1/namespaces/default/pods"
WAVES = 20
TOLERATES_GPU = [{"key": "gpu", "operator": "Exists", "effect": "NoSchedule"}]


def make_node(number):
    labels = {ZONE: f"z{number % 3}", "disk": "ssd" if number % 2 else "hdd", "generation": str(number % 5)}
    if number < 6:
        taints = [{"key": "gpu", "effect": "NoSchedule"}]
        return manifests.node(f"n{number}", "32", "128Gi", labels=labels, resources={GPU: "8"}, taints=taints)
    taints = [{"key": "spot", "effect": "PreferNoSchedule"}] if number % 7 == 0 else []
    cpu = (4, 8, 16, 16)[number % 4]
    return manifests.node(
        f"n{number}", str(cpu), f"{2 * cpu}Gi", labels=labels, taints=taints, unschedulable=number == 9
    )


def make_wave(wave, chance):
    """kube-scheduler binds concurrently, so the pods of one wave may be seen bound in any order.

    Order cannot matter to a rule that only gets harder as pods arrive: room, ports, anti-affinity. It does matter to
    a hard spread and to required affinity. So a wave has one pod of each spread, and affinity looks to earlier waves.
    """

    def pod(name, app, **more):
        cpu, memory = chance.choice([50, 100, 250, 500, 1000]), chance.choice([64, 256, 512, 2048])
        return manifests.pod(f"{name}-w{wave}", f"{cpu}m", f"{memory}Mi", labels={"app": app}, **more)

    def spread(app, key, skew, mode="DoNotSchedule"):
        rule = {"maxSkew": skew, "topologyKey": key, "whenUnsatisfiable": mode, "nodeTaintsPolicy": "Honor"}
        return pod(app, app, topologySpreadConstraints=[rule | {"labelSelector": {"matchLabels": {"app": app}}}])

    def beside(name, app, kind, other, key):
        term = {"labelSelector": {"matchLabels": {"app": other}}, "topologyKey": key}
        return pod(name, app, affinity={kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})

    def on_nodes(name, key, operator, *values):
        terms = [{"matchExpressions": [{"key": key, "operator": operator, "values": values}]}]
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        return pod(name, "picky", affinity={"nodeAffinity": required})

    def with_port(name, port):
        made = pod(name, "edge")
        made["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": port}]
        return made

    pods = [pod(f"plain-{each}", "plain") for each in range(16)]
    pods += [pod(f"ssd-{each}", "ssd", nodeSelector={"disk": "ssd"}) for each in range(6)]
    pods += [pod(f"tolerant-{each}", "tolerant", tolerations=TOLERATES_GPU) for each in range(3)]
    pods += [pod(f"gpu-{each}", "gpu", resources={GPU: "1"}, tolerations=TOLERATES_GPU) for each in range(2)]
    pods += [on_nodes("new", "generation", "Gt", "2"), on_nodes("away", ZONE, "NotIn", "z0", "z1")]
    pods += [with_port(f"port-{each}", 8000 + each // 2) for each in range(6)]
    pods += [spread(f"zonal-{each}", ZONE, 1 + each % 2) for each in range(5)]
    pods += [spread(f"hostly-{each}", HOSTNAME, 1) for each in range(3)] + [spread("soft", ZONE, 1, "ScheduleAnyway")]
    pods += [
        beside(f"lone-{each}", f"lone-{each // 2}", "podAntiAffinity", f"lone-{each // 2}", HOSTNAME)
        for each in range(6)
    ]
    if wave:
        pods += [beside(f"near-{each}", "near", "podAffinity", f"zonal-{each}", ZONE) for each in range(3)]
        pods += [beside("cache", "cache", "podAffinity", "edge", HOSTNAME)]
    return pods


def list_pods(plane, query=""):
    return json.loads(plane.call("GET", PODS + query))["items"]


def verbs_of_bridge(installation):
    roles = [role for role in installation.shipped("ClusterRole") if role["metadata"]["name"].endswith("bridge")]
    return {verb for role in roles for rule in role["rules"] for verb in rule["verbs"]}


def test_every_node_that_kube_scheduler_chooses_is_feasible_for_moorline(tmp_path_factory, broker, prefix):
    with (
        rbac_control_plane(tmp_path_factory) as plane,
        Installation(plane, broker, prefix) as installation,
        WorkerProcess(broker.address, prefix, "--partitions", "1", "--shadow") as worker,
        kube_scheduler(plane),
    ):
        assert {"watch"} <= verbs_of_bridge(installation) <= {"get", "list", "watch"}
        nodes = [make_node(number) for number in range(66)]
        plane.create_all("/api/v1/nodes", nodes)
        bridge = installation.enter_context(installation.new("bridge"))
        for process in (worker, bridge):
            process.wait_ready(2 * PATIENCE_SECONDS)
        until(lambda: metric(worker, "moorline_nodes") == len(nodes) and not metric(worker, "moorline_paused"))
        time.sleep(1)  # creation times are whole seconds, and must be after the run began

        chance = random.Random(1)
        for wave in range(WAVES):
            plane.create_all(PODS, make_wave(wave, chance))
            until(lambda: not list_pods(plane, "?fieldSelector=spec.nodeName%3D"))
        chosen = {pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in list_pods(plane)}
        # To show that a Verdict can say no.
        installation.create(manifests.pod("by-hand", "500", nodeName="n0"))

        until(lambda: installation.about("shadow", manifests.pod("by-hand")))
        *verdicts, by_hand = installation.records("shadow")
        assert len(verdicts) == len(chosen) >= 1000
        assert {verdict["pod"]["name"]: verdict["actual"] for verdict in verdicts} == chosen
        assert [verdict for verdict in verdicts if not verdict["feasible"]] == []
        assert by_hand["rejectedBy"] == ["TaintToleration", "NodeResourcesFit"]
        assert installation.records("decisions") == []

        until(lambda: metric(worker, "moorline_shadow_verdicts_total", feasible="false"))  # counted after the commit
        assert metric(worker, "moorline_shadow_verdicts_total", feasible="true") == len(chosen)
        assert metric(worker, "moorline_shadow_rejections_total", plugin="TaintToleration") == 1
        best = sum(verdict["rank"] == 1 for verdict in verdicts)
        assert metric(worker, "moorline_shadow_rank_bucket", le="1") == best
        tail = CliRunner().invoke(moorline, ["tail", "--broker", broker.address, "--prefix", prefix, "--no-follow"])
        assert tail.stderr.startswith(
            f"{len(chosen) + 1:,} bindings judged, {len(chosen):,} feasible ({best:,} at rank 1"
        )
