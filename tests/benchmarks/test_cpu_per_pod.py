import pytest
from click.testing import CliRunner

from benchmarks.cpu_per_pod import Comparison, main, ratio_table
from benchmarks.workloads import WORKLOADS


def test_no_two_distinct_pods_ask_for_the_same():
    pods = WORKLOADS["distinct"](2000, 10)
    assert len({str(pod["spec"]["containers"][0]["resources"]) for pod in pods}) == 2000


@pytest.mark.parametrize("workload", ["spread", "antiaffinity"])
def test_a_group_is_never_larger_than_the_cluster(workload):
    apps = [pod["metadata"]["labels"]["app"] for pod in WORKLOADS[workload](7, 3)]
    assert apps == ["app-0"] * 3 + ["app-1"] * 3 + ["app-2"]


def test_missing_binaries_are_named_before_anything_starts(tmp_path):
    (tmp_path / "etcd").touch()
    result = CliRunner().invoke(main, ["--bin", str(tmp_path)])
    assert result.exit_code == 2
    assert "has no kube-apiserver, kube-scheduler" in result.stderr


def test_a_chart_without_kube_scheduler_is_refused_before_anything_starts(tmp_path):
    result = CliRunner().invoke(main, ["--chart", str(tmp_path / "cpu.svg")])
    assert result.exit_code == 2
    assert "needs --bin" in result.stderr


def test_each_ratio_stands_beside_its_goal():
    rows = ratio_table(dict.fromkeys(WORKLOADS, Comparison(3, 0.1, 0.2))).splitlines()[2:]
    assert rows[0] == "| replicas | 3.00 ms | 0.100 ms | 30.0 | 25, met | 0.200 ms, 15.0 times less |"
    assert ["missed" in row for row in rows] == [False, False, False, True]
