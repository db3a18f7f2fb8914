import pytest
from click.testing import CliRunner

from benchmarks.cpu_per_pod import main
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
