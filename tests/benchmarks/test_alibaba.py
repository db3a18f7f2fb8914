import gzip

import pytest
from click.testing import CliRunner

from benchmarks.alibaba import main
from benchmarks.alibaba_trace import TraceNode, TracePod, audit, read_nodes, read_pods
from benchmarks.harness import measure_worker

NODES = "sn,cpu_milli,memory_mib,gpu,model\nplain,8000,4096,0,\nt4,8000,4096,1,T4\nv100,8000,4096,1,V100\n"
PODS = """name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time
first,1000,512,1,200,V100|A10,0
second,1000,512,1,200,V100,5
no-gpu,1000,0,0,0,,9
"""
HOST = TraceNode("n", cpu_milli=1000, memory_mib=100, gpus=1, model="T4")


@pytest.fixture
def trace(tmp_path):
    (tmp_path / "openb_node_list_all_node.csv").write_text(NODES)
    (tmp_path / "openb_pod_list_default.csv.gz").write_bytes(gzip.compress(PODS.encode()))
    return tmp_path


def test_a_share_takes_a_whole_gpu_of_an_allowed_model(trace, broker):
    nodes, pods = read_nodes(trace), read_pods(trace, "default")
    run = measure_worker(broker, [node.manifest() for node in nodes], [pod.manifest() for pod in pods])
    outcomes = {decision["pod"]["name"]: (decision["status"], decision["node"]) for decision in run.decisions}
    assert outcomes["first"] == ("Scheduled", "v100")
    assert outcomes["second"] == ("Unschedulable", None)
    assert outcomes["no-gpu"][0] == "Scheduled"


def test_the_audit_passes_a_node_that_is_exactly_full():
    assert audit([HOST], [(TracePod("a", 600, 50, 1, ("T4",)), "n"), (TracePod("b", 400, 50, 0), "n")]) == []


@pytest.mark.parametrize(
    ("second", "node", "fault"),
    [
        (TracePod("b", 501, 0, 0), "n", "n is overbooked: 1001 of 1000 millicores"),
        (TracePod("b", 0, 51, 0), "n", "n is overbooked: 101 of 100 MiB"),
        (TracePod("b", 0, 0, 1), "n", "n is overbooked: 2 of 1 GPUs"),
        (TracePod("b", 0, 0, 0, ("V100",)), "n", "b cannot use the GPU model of n"),
        (TracePod("b", 0, 0, 0), "elsewhere", "elsewhere is not a node"),
        (TracePod("a", 0, 0, 0), "n", "a was placed 2 times"),
    ],
)
def test_the_audit_finds(second, node, fault):
    assert audit([HOST], [(TracePod("a", 500, 50, 1), "n"), (second, node)]) == [fault]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (None, "has neither openb_node_list_all_node.csv nor"),
        ("", "has no rows"),
        ("sn\nn1\n", "has no column 'cpu_milli'"),
        (NODES + "n,many,1,1,\n", "'many'"),
    ],
)
def test_an_unreadable_trace_is_named_with_its_cause(tmp_path, nodes, message):
    if nodes is not None:
        (tmp_path / "openb_node_list_all_node.csv").write_text(nodes)
    result = CliRunner().invoke(main, [str(tmp_path)])
    assert result.exit_code == 1
    assert message in result.stderr
