"""`moorline audit`, and what shadow mode says of the same pods."""

import json

import pytest
import yaml
from click.testing import CliRunner

from streams.cli.commands.audit import command
from streams.cli.output.verdicts import Verdicts, describe_verdict, outcome_of
from streams.demo.device_manifests import request
from streams.demo.manifests import bound_to, controlled_by, deleted, node, pod, queue
from tests.scenario import Scenario, native_group, of_kind, policy, profile

RESERVED = {"scheduling.koordinator.sh/reservation-affinity": "{}"}
NUMA = {"volcano.sh/numa-topology-policy": "single-numa-node"}
CANNOT_RESERVE = (
    "Moorline has no reservations, which the annotation scheduling.koordinator.sh/reservation-affinity asks for"
)


@pytest.fixture
def audit(tmp_path):
    def run(*objects, flags=("--output", "json")):
        (tmp_path / "dump").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        return CliRunner().invoke(command, [*flags, str(tmp_path / "dump")])

    return run


def findings(result, part="workloads"):
    (cluster,) = json.loads(result.stdout)["clusters"]
    return {f"{each['kind']} {each['name']}": each["blockers"] + each["ignored"] for each in cluster[part]}


def controller(kind, name, template, api_version="apps/v1"):
    spec = {
        "template": {"metadata": {"annotations": template["metadata"].get("annotations")}, "spec": template["spec"]}
    }
    spec = {"CronJob": {"jobTemplate": {"spec": spec}}, "Job": {"tasks": [spec]}}.get(kind, spec)
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def test_it_lists_by_workload_what_cannot_move_and_what_is_ignored(audit):
    web = {"annotations": RESERVED} | controlled_by("web-5d8f")
    replicas = [pod(f"web-{n}", labels={"pod-template-hash": "5d8f"}, metadata=web, nodeName="n") for n in range(2)]
    result = audit(*replicas, pod("numa", metadata={"annotations": NUMA}), pod("plain"), flags=())
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "Cannot move to Moorline:",
        "  Deployment default/web (2 pods)",
        f"    {CANNOT_RESERVE}",
        "",
        "Can move, with something ignored:",
        "  Pod default/numa",
        "    ignored: annotation volcano.sh/numa-topology-policy",
        "",
        "3 workloads: 1 can move unchanged, 1 can move with something ignored, 1 cannot move.",
    ]


def test_an_ordinary_pod_has_no_finding(audit):
    notes = {"volcano.sh/queue-name": "q", "prometheus.io/scrape": "true", "volcano.sh/preemptable": "false"}
    tolerations = [{"key": "a", "operator": "Exists", "tolerationSeconds": 300}]
    spec = {"dnsPolicy": "ClusterFirst", "tolerations": tolerations, "volumes": [{"name": "v", "configMap": {"a": 1}}]}
    result = audit(pod("web", metadata={"annotations": notes}, **spec), node("n"))
    assert (result.exit_code, findings(result), findings(result, "objects")) == (0, {"Pod web": []}, {})


@pytest.mark.parametrize(
    ("kind", "api_version"), [("Deployment", "apps/v1"), ("CronJob", "batch/v1"), ("Job", "batch.volcano.sh/v1alpha1")]
)
def test_a_workload_with_no_pod_is_judged_by_its_template(audit, kind, api_version):
    result = audit(controller(kind, "w", pod("t", metadata={"annotations": RESERVED}), api_version))
    assert (findings(result), findings(result, "objects")) == ({f"{kind} w": [CANNOT_RESERVE]}, {})


def test_a_volcano_cron_job_is_judged_by_the_templates_of_its_tasks(audit):
    job = controller("Job", "w", pod("t", metadata={"annotations": RESERVED}), "batch.volcano.sh/v1alpha1")
    result = audit(job | {"kind": "CronJob", "spec": {"jobTemplate": {"spec": job["spec"]}}})
    assert (findings(result), findings(result, "objects")) == ({"CronJob w": [CANNOT_RESERVE]}, {})


def test_an_operators_template_is_judged_and_an_old_revisions_is_not(audit):
    def owned(kind, owner, owner_kind):
        made = controller(kind, f"{owner}-1", pod("t", metadata={"annotations": RESERVED}))
        return made | {"metadata": made["metadata"] | controlled_by(owner, owner_kind)}

    result = audit(owned("StatefulSet", "db", "Postgres"), owned("ReplicaSet", "web", "Rollout"))
    assert findings(result) == {"Postgres db": [CANNOT_RESERVE]}


@pytest.mark.parametrize(
    ("metadata", "api_version"), [({"generateName": "j"}, "batch/v1"), ({"name": "j"}, "batch.volcano.sh/v1alpha1")]
)
def test_a_namesake_hides_no_workload(audit, metadata, api_version):
    blocked = controller("Job", "", pod("t", metadata={"annotations": RESERVED}), "batch/v1")
    plain = controller("Job", "", pod("t"), api_version)
    result = audit(blocked | {"metadata": metadata}, plain | {"metadata": metadata})
    assert findings(result) == {"Job j": [CANNOT_RESERVE]}


BLOCKED = pod("p", metadata={"annotations": RESERVED, "resourceVersion": "10"})


@pytest.mark.parametrize(
    "item",
    [
        [BLOCKED],
        {"apiVersion": "v1", "kind": "PodList", "items": [BLOCKED | {"kind": None, "apiVersion": ""}]},
        [BLOCKED, pod("p", metadata={"resourceVersion": "9"})],
        [BLOCKED, pod("other") | {"apiVersion": "example.com/v1"}],
    ],
)
def test_it_finds_the_pods_that_a_replay_would(audit, item):
    assert findings(audit(item)) == {"Pod p": [CANNOT_RESERVE]}


def test_an_unquoted_name_is_its_text():
    result = CliRunner().invoke(command, ["--output", "json", "-"], input="kind: Pod\nmetadata: {name: 1.10}\n")
    assert findings(result) == {"Pod 1.10": []}


def test_misspelt_and_misplaced_settings_show(audit):
    affinity = {"nodeAffinity": {"requiredDuringSchedulingRequiredDuringExecution": {"a": 1}}}
    misplaced = {"gang.scheduling.koordinator.sh/name": "job"}
    reservation = {"apiVersion": "scheduling.koordinator.sh/v1alpha1", "kind": "Reservation", "metadata": {"name": "r"}}
    result = audit(
        pod("p", labels=misplaced, nodeselector={"a": "b"}, affinity=affinity),
        queue("q", capabilty={"cpu": "1"}, affinity={"nodeGroupAffinity": {"a": 1}}, weight=2),
        reservation,
    )
    assert findings(result)["Pod p"] == [
        "field spec.affinity.nodeAffinity.requiredDuringSchedulingRequiredDuringExecution",
        "field spec.nodeselector",
        "label gang.scheduling.koordinator.sh/name",
    ]
    assert findings(result, "objects") == {
        "Queue q": ["field spec.affinity", "field spec.capabilty"],
        "Reservation r": ["the whole object (scheduling.koordinator.sh/v1alpha1)"],
    }


@pytest.mark.parametrize("class_in_the_dump", ["gpu", "another"])
def test_a_running_pod_is_judged_by_what_its_claim_asked_for(audit, class_in_the_dump):
    exactly = {"deviceClassName": "gpu", "capacity": {"requests": {"memory": "1Gi"}}}
    about = {"apiVersion": "resource.k8s.io/v1"}
    claim = about | {"kind": "ResourceClaim", "metadata": {"name": "c"}, "status": {"allocation": {"devices": {}}}}
    claim["spec"] = {"devices": {"requests": [{"name": "r", "exactly": exactly}]}}
    user = pod("p", nodeName="n", resourceClaims=[{"name": "c", "resourceClaimName": "c"}])
    device_class = about | {"kind": "DeviceClass", "metadata": {"name": class_in_the_dump}}
    (blocker,) = findings(audit(device_class, claim, user))["Pod p"]
    assert blocker.startswith("Moorline does not read") and "capacity" in blocker


def test_an_unreadable_pod_cannot_move_and_a_static_one_is_left_out(audit):
    result = audit(pod("bad", cpu="lots"), pod("etcd", metadata=controlled_by("n", "Node")))
    ((name, (blocker,)),) = findings(result).items()
    assert (name, result.exit_code) == ("Pod bad", 1)
    assert blocker.startswith("it cannot be read: spec.containers[0].resources.requests.cpu")


def test_yaml_and_watch_events_on_standard_input_and_a_broken_line():
    reserved = pod("gone", metadata={"annotations": RESERVED})
    as_yaml = CliRunner().invoke(command, ["--output", "json", "-"], input=yaml.safe_dump_all([reserved, node("n")]))
    assert findings(as_yaml) == {"Pod gone": [CANNOT_RESERVE]}
    lines = [*map(json.dumps, (reserved, pod("stays"), deleted(reserved))), '{"kind": "Po']
    result = CliRunner().invoke(command, ["--output", "json", "-"], input="\n".join(lines))
    assert (findings(result), result.exit_code) == ({"Pod stays": []}, 1)
    assert result.stderr.startswith("standard input:4: ")


def test_a_file_with_nothing_in_it_is_no_clean_bill(audit):
    result = audit()
    assert (result.exit_code, result.stdout) == (2, "")
    assert "nothing to audit" in result.stderr


def test_names_cannot_steer_the_terminal(audit):
    assert "\x1b" not in audit(pod("p", metadata={"annotations": {"volcano.sh/\x1b[2J": "x"}}), flags=()).stdout


@pytest.mark.parametrize(
    ("subject", "word"),
    [
        (pod("p", metadata={"annotations": RESERVED}), "Unsupported"),
        (pod("p", schedulingGroup={"podGroupName": "job"}), "Unsupported"),
        (pod("p", labels={"koordinator.sh/priority": "1"}, metadata={"annotations": NUMA}), "PartlyIgnored"),
        (pod("p"), "Feasible"),
    ],
)
def test_shadow_mode_says_the_same_of_a_pod(audit, subject, word):
    others = [node("n"), native_group("job", 1, parentCompositePodGroupName="parent")]
    scenario, tally = Scenario(), Verdicts()
    scenario.at(0, policy(profile()) | {"shadow": True}, *others, subject)
    scenario.restart()
    (verdict,) = of_kind("Verdict", scenario.at(1, bound_to("n", subject)))
    said = verdict.get("unsupported", []) + verdict.get("ignored", [])
    assert sorted(said) == sorted(findings(audit(*others, subject))["Pod p"])
    assert (outcome_of(verdict)[0], verdict["feasible"]) == (word, word != "Unsupported")
    assert all(each in describe_verdict(verdict) for each in said)
    tally.add(verdict)
    assert (len(tally.phrases()) == 2) == (word == "Feasible")


def test_only_the_key_of_an_ignored_annotation_is_stored():
    scenario = Scenario()
    scenario.at(0, pod("p", metadata={"annotations": NUMA | {"example.com/note": "x"}}))
    assert scenario.table("objects")["Pod/default/p"]["metadata"]["annotations"] == dict.fromkeys(NUMA, "")


def test_an_operators_own_kind_is_judged_by_the_templates_in_it(audit):
    replicas = {"Worker": {"template": {"spec": pod("t", resources={"koordinator.sh/rdma": "1"})["spec"]}}}
    job = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": "j"}}
    (blocker,) = findings(audit(job | {"spec": {"pytorchReplicaSpecs": replicas}}))["PyTorchJob j"]
    assert "koordinator.sh/rdma" in blocker


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        (request("[1].filter(x, x > 0).size() > 0"), "map and filter are not supported"),
        (request(capacity={"requests": {"memory": "1Gi"}}), "Moorline does not read"),
    ],
)
def test_a_claim_template_is_judged_as_its_claims_would_be(audit, asked, cause):
    template = {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaimTemplate", "metadata": {"name": "gpu"}}
    template["spec"] = {"spec": {"devices": {"requests": [asked]}}}
    user = pod("t", resourceClaims=[{"name": "c", "resourceClaimTemplateName": "gpu"}])
    (blocker,) = findings(audit(template, controller("Deployment", "d", user)))["Deployment d"]
    assert cause in blocker
