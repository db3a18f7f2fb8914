import gzip
from random import Random
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks import gpu_quality, load_quality
from benchmarks.alibaba_trace import TraceNode, TracePod, audit_shares
from benchmarks.charts import BarChart
from benchmarks.engine_alone import without_plugin
from benchmarks.google_trace import DAY_STEPS, FILLING_STEPS, ServiceNode, ServicePod, make_pods, read_series

HEADER = "job,day,resource," + ",".join(f"t{step}" for step in range(DAY_STEPS)) + "\n"
CPU = "7,1,cpu" + ",20" * DAY_STEPS + "\n"
MEMORY = "7,1,memory" + ",10" * DAY_STEPS + "\n"


def write_usage(folder, text):
    (folder / "google_2011_usage.csv.gz").write_bytes(gzip.compress(text.encode()))


def steady(name, used_cores, first_step, end_step):
    return ServicePod(name, 1, np.tile([used_cores, 1.0], (DAY_STEPS, 1)), first_step, end_step)


def chart_parts(svg, tag):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


@pytest.mark.parametrize(("config", "placed", "waited"), [(without_plugin("LoadAwareScheduling"), 3, 0), (None, 2, 2)])
def test_a_day_counts_hot_time_and_the_pods_that_reports_held_back(config, placed, waited):
    pods = [steady("hog", 12, 0, FILLING_STEPS + 66), steady("brief", 1, 30, 40), steady("patient", 1, 30, 200)]
    day = load_quality.run_day([ServiceNode("n", 16)], pods, config)
    assert day.hot_percent == pytest.approx(100 * 66 / (DAY_STEPS - FILLING_STEPS))
    assert (day.pods, day.placed, day.waited) == (3, placed, waited)


def test_made_up_pods_keep_the_wanted_cores_requested(tmp_path):
    write_usage(tmp_path, HEADER + CPU + MEMORY)
    pods = make_pods(read_series(tmp_path), requested_cores=1000, seed=0)
    for step in (FILLING_STEPS, DAY_STEPS - 1):
        alive = [pod for pod in pods if pod.first_step <= step < pod.end_step]
        assert sum(pod.cores / 3 for pod in alive) == pytest.approx(1000, rel=0.15)
    assert pods[0].usage[0] == pytest.approx([0.2 * pods[0].cores, 0.2 * pods[0].cores])


def test_the_load_benchmark_compares_its_policies(tmp_path):
    write_usage(tmp_path, HEADER + CPU + MEMORY)
    arguments = [str(tmp_path), "--nodes=1", "--requested=20", "--seeds=1", f"--chart={tmp_path / 'chart.svg'}"]
    result = CliRunner().invoke(load_quality.main, arguments)
    assert result.stdout.count("hot 0.00% of node-time") == 5, result.output
    assert "--config services" in (tmp_path / "chart.svg").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "No such file"), (HEADER, "has no rows"), (HEADER + CPU, "'memory'"), (HEADER + "7,1,cpu,x\n", "'x'")],
    ids=["missing", "empty", "no-memory", "no-number"],
)
def test_an_unreadable_trace_is_named_with_its_cause(tmp_path, text, message):
    if text is not None:
        write_usage(tmp_path, text)
    result = CliRunner().invoke(load_quality.main, [str(tmp_path)])
    assert result.exit_code == 1
    assert message in result.stderr


def test_only_large_pods_within_the_capacity_count():
    nodes = [TraceNode(name, 96_000, 1000, 8, "") for name in "ab"]
    arrivals = [TracePod(f"p{at}", 8000, 100, gpus, (), at + 1) for at, gpus in enumerate([1, 1, 8, 8, 2])]
    assert gpu_quality.fill(gpu_quality.TraceCluster(nodes, None), arrivals) == gpu_quality.Fill(1, 0, 12.5, 25.0)


def test_arrivals_are_the_whole_trace_and_then_copies():
    trace = [TracePod(f"p{index}", index, 0, 1) for index in range(5)]
    arrivals = gpu_quality.take_until(gpu_quality.endless_arrivals(trace, Random(0)), milli_gpus=13_000)
    assert sorted(pod.cpu_milli for pod in arrivals[:5]) == [0, 1, 2, 3, 4]
    assert len({pod.name for pod in arrivals}) == 13


@pytest.fixture
def small_trace(tmp_path):
    nodes = "".join(f"n{index},96000,9600,8,V100\n" for index in range(4))
    (tmp_path / "openb_node_list_all_node.csv").write_text("sn,cpu_milli,memory_mib,gpu,model\n" + nodes)
    pods = "small,8000,800,1,1000\n" * 12 + "half,4000,400,1,500\n" * 4 + "large,88000,8800,8,1000\n" * 2
    (tmp_path / "openb_pod_list_default.csv").write_text("name,cpu_milli,memory_mib,num_gpu,gpu_milli\n" + pods)
    return [str(tmp_path), "--pod-list", "default", "--seeds", "3"]


def test_with_whole_gpus_only_the_gpu_policy_places_every_large_pod_of_a_small_trace(small_trace):
    flags = ["--whole-gpus", "--config", "default", "--config", "gpu"]
    result = CliRunner().invoke(gpu_quality.main, [*small_trace, *flags])
    assert "gpu on default: 8-GPU pods placed: 100.00%" in result.stdout, result.output
    assert "default on default: 8-GPU pods placed: 100.00%" not in result.stdout


def test_the_chart_of_shares_has_the_published_figures_and_a_run_with_leaving_pods_has_none(small_trace, tmp_path):
    chart = ["--chart", str(tmp_path / "chart.svg")]
    assert CliRunner().invoke(gpu_quality.main, [*small_trace, *chart]).exit_code == 0
    texts = {text.text for text in chart_parts((tmp_path / "chart.svg").read_text(), "text")}
    assert {"FGD, as published", "4.61%", "Moorline, gpu"} <= texts
    assert CliRunner().invoke(gpu_quality.main, [*small_trace, *chart, "--leaving-at", "90"]).exit_code == 2
    assert (
        "GPUs allocated at 90% asked"
        in CliRunner().invoke(gpu_quality.main, [*small_trace, "--leaving-at", "90"]).stdout
    )


def test_the_audit_finds_a_gpu_that_is_booked_twice_or_not_at_all():
    nodes, (a, b, c) = [TraceNode("n", 1, 1, 2, "")], (TracePod(name, 0, 0, 1, percent_of_each=60) for name in "abc")
    on_first = {"node": "n", "devices": [{"minor": 0}]}
    faults = audit_shares(nodes, {a: on_first, b: on_first, c: {"node": "n"}})
    assert faults == ["c got 0 of 1 GPUs", "GPU 0 of n is overbooked: 120%"]


def test_bars_are_to_scale_and_labels_are_escaped(tmp_path):
    BarChart("a < b", ["old", "new"], {"R&D": [8, 2], "none": [0, 0]}, "{:g} ms").write(tmp_path / "chart.svg")
    svg = (tmp_path / "chart.svg").read_text()
    old, new, *zeros = (float(bar.get("width")) for bar in chart_parts(svg, "rect")[-4:])
    assert (old / new, zeros) == (pytest.approx(4, rel=0.01), [0, 0])
    assert {"a < b", "R&D", "8 ms"} <= {text.text for text in chart_parts(svg, "text")}
