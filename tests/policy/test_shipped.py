from collections import Counter

import orjson
import pytest
from click.testing import CliRunner

from benchmarks.engine_alone import EngineAlone
from benchmarks.load_quality import node_metrics
from streams.cli.commands import replay
from streams.demo.manifests import GPU, POD_GROUP, bound_to, node, pod, pod_group
from streams.policy import ConfigError, load_config
from streams.policy.shipped import shipped_policies

NOW = "2026-01-01T00:00:00Z"
OWN = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
GPU_NODES = [node(name, "96", "384Gi", resources={GPU: "8"}) for name in "ab"]
WHOLE_NODE_POD = pod("large", "88", "320Gi", resources={GPU: "8"})


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def place(policy, cluster, *pods):
    engine = EngineAlone(cluster, policy and orjson.loads(load_config(policy).json))
    return list(engine.step(pods).pods("Scheduled").values())


@pytest.mark.parametrize("name", shipped_policies())
def test_a_shipped_policy_serves_both_scheduler_names_alike(name):
    config = load_config(name)
    assert config.warnings == []
    first, second = orjson.loads(config.json)["profiles"]
    assert (first.pop("schedulerName"), second.pop("schedulerName")) == ("moorline", "default-scheduler")
    assert first == second


def test_one_profile_of_a_shipped_policy_can_be_named():
    whole = orjson.loads(load_config("gpu").json)
    assert orjson.loads(load_config("gpu:moorline").json) == whole | {"profiles": whole["profiles"][:1]}
    with pytest.raises(ConfigError, match="gpu:batch: no such profile; this policy has moorline, default-scheduler"):
        load_config("gpu:batch")


def test_a_file_may_have_a_colon_in_its_name(tmp_path):
    (tmp_path / "gpu:old").write_bytes(orjson.dumps(OWN))
    assert orjson.loads(load_config("gpu:old").json) == OWN


def test_a_file_wins_over_a_shipped_policy(tmp_path):
    (tmp_path / "gpu").write_bytes(orjson.dumps(OWN))
    assert orjson.loads(load_config("gpu").json) == OWN


def test_a_folder_hides_no_shipped_policy(tmp_path):
    (tmp_path / "services").mkdir()
    assert load_config("services") == load_config(shipped_policies()["services"])


@pytest.mark.parametrize(("name", "hint"), [("gpus", "; the shipped policies are gpu, services"), ("./gpu", "")])
def test_an_unknown_name_lists_the_shipped_policies_and_a_path_does_not(name, hint):
    with pytest.raises(ConfigError) as refusal:
        load_config(name)
    assert refusal.value.faults == [f"{name}: No such file or directory{hint}"]


def test_replay_takes_a_policy_by_name(tmp_path):
    small = [pod(name, resources={GPU: "1"}, schedulerName=name) for name in ("moorline", "default-scheduler")]
    (tmp_path / "cluster.jsonl").write_bytes(b"\n".join(map(orjson.dumps, [*GPU_NODES, *small])))
    result = CliRunner().invoke(replay.command, ["--config", "gpu", "cluster.jsonl"])
    assert result.exit_code == 0, result.output
    assert [orjson.loads(line)["node"] for line in result.stdout.splitlines()] == ["a", "a"]


def test_gpu_packs_although_the_other_node_reports_less_load():
    reports = [node_metrics("a", NOW, 30, 100), node_metrics("b", NOW, 1, 4)]
    cluster = [*GPU_NODES, *reports, bound_to("a", pod("first", "8", "32Gi", resources={GPU: "1"}))]
    second = pod("second", "8", "32Gi", resources={GPU: "1"})
    assert (place("gpu", cluster, second), place(None, cluster, second)) == (["a"], ["b"])


def test_gpu_admits_a_pod_that_asks_for_most_of_a_lightly_loaded_node():
    cluster = [GPU_NODES[0], node_metrics("a", NOW, 20, 12)]
    assert (place("gpu", cluster, WHOLE_NODE_POD), place(None, cluster, WHOLE_NODE_POD)) == (["a"], [])


def test_gpu_avoids_a_node_that_is_short_of_memory():
    assert place("gpu", [*GPU_NODES, node_metrics("a", NOW, 3, 200)], WHOLE_NODE_POD) == ["b"]


@pytest.mark.parametrize(("policy", "evicted"), [("gpu", 2), (None, 0)])
def test_gpu_lets_a_gang_preempt(policy, evicted):
    fillers = [pod(f"filler-{name}", resources={GPU: "8"}, nodeName=name) for name in "ab"]
    urgent = [pod(f"urgent-{n}", labels={POD_GROUP: "urgent"}, resources={GPU: "8"}, priority=10) for n in range(2)]
    engine = EngineAlone([*GPU_NODES, *fillers], policy and orjson.loads(load_config(policy).json))
    assert len(engine.step([pod_group("urgent", 2), *urgent]).evictions) == evicted


def test_services_trusts_load_over_requests():
    reports = [node_metrics("a", NOW, 9, 8), node_metrics("b", NOW, 4, 8)]
    cluster = [node("a"), node("b"), *reports, bound_to("b", pod("idle", "8", "32Gi"))]
    engine = EngineAlone(cluster, orjson.loads(load_config("services").json))
    settled = node_metrics("b", "2026-01-01T00:02:00Z", 4, 8)
    assert engine.step([settled, pod("new")]).pods("Scheduled") == {"default/new": "b"}


def test_services_spreads_pods_when_no_node_reports():
    assert Counter(place("services", [node("a"), node("b")], *map(pod, "wxyz"))) == {"a": 2, "b": 2}


def test_services_lets_a_soft_taint_outweigh_load():
    tainted = node("b", taints=[{"key": "draining", "effect": "PreferNoSchedule"}])
    cluster = [node("a"), tainted, node_metrics("a", NOW, 12, 8), node_metrics("b", NOW, 0, 0)]
    assert place("services", cluster, pod("new")) == ["a"]
