import io

import pytest
from rich.console import Console

from streams.cli.output.display import RecordTable
from streams.cli.output.summary import Summary

POD = {"namespace": "ml", "name": "a"}


def record(kind, **fields):
    return {"kind": kind, "cluster": "default", "time": "2026-01-01T10:20:30.5Z", **fields}


def decision(status="Scheduled", name="a", **fields):
    return record("Decision", pod=POD | {"name": name}, status=status, **fields)


def shown(*records, width=160):
    console = Console(file=io.StringIO(), width=width, color_system=None)
    table = RecordTable(console)
    for each in records:
        table.add(each)
    return console.file.getvalue()


@pytest.mark.parametrize(
    ("given", "row"),
    [
        (decision(node="n1", cluster="east"), "Scheduled east:ml/a n1"),
        (
            decision(node="n1", gang={"name": "ml/g", "placed": 2, "hyperNode": "leaf"}),
            "Scheduled ml/a n1 gang ml/g, 2 placed in leaf",
        ),
        (decision("UnschedulableAndUnresolvable", node=None, message="no nodes"), "Unresolvable ml/a no nodes"),
        (
            record("Eviction", pod=POD, node="n1", reason="QuotaReclaim", **{"for": POD | {"name": "b"}}),
            "Eviction ml/a n1 for ml/b (QuotaReclaim)",
        ),
        (record("MetricCleanup", object={"kind": "Node", "namespace": "", "name": "n1"}), "MetricCleanup Node n1"),
        (record("QuotaStatus", name="q", used={}, runtime={"cpu": "8"}), "QuotaStatus q cpu 0 of 8"),
        (
            record("Eviction", pod=POD, node="n1", reason="GangBelowMinimum", **{"for": POD}),
            "Eviction ml/a n1 (GangBelowMinimum)",
        ),
        (record("GangStatus", name="ml/j", phase="Running", running=2, failed=0), "GangStatus ml/j Running, 2 running"),
        (
            record("GangStatus", name="ml/j", phase="Inqueue", reason="NotEnoughTasks", message="1 of 2"),
            "GangStatus ml/j Inqueue, NotEnoughTasks: 1 of 2",
        ),
        (record("GangStatus", name="ml/j", deleted=True), "GangStatus ml/j deleted"),
        (
            record("DeadLetter", source={"topic": "pods", "partition": 1, "offset": 7}, field="kind", message="wrong"),
            "DeadLetter pods[1]@7 kind: wrong",
        ),
        (record("DeadLetter", source={"file": "a.yaml", "line": 3}, field="", message="x"), "DeadLetter a.yaml:3 x"),
        (record("DeadLetter", source={}, field="type", message="refused"), "DeadLetter - type: refused"),
        (record("Novelty"), "Novelty"),
    ],
)
def test_each_kind_of_record_has_a_row(given, row):
    assert " ".join(shown(given).splitlines()[-1].split()) == f"10:20:30 {row}"


def test_users_text_is_neither_markup_nor_a_terminal_escape():
    text = shown(decision("Unschedulable", name="[/bold]:smile:", node="\x9b2J", message="\x1b[2J\r\nforged"))
    assert "ml/[/bold]:smile:" in text
    assert r"\x1b[2J\r\nforged" in text
    assert text.replace("\n", "").isprintable()


def test_a_long_message_is_wrapped_and_nothing_is_cut():
    text = shown(decision("Unschedulable", message="word " * 40), width=80)
    assert text.count("word") == 40
    assert max(map(len, text.splitlines())) <= 80


def test_an_explanation_lists_the_best_nodes_first():
    nodes = {f"n{i}": {"scores": {"Fit": i}, "total": i} for i in range(4)}
    nodes |= {name: {"rejectedBy": ["NodePorts"]} for name in "abc"}
    lines = [line.strip() for line in shown(decision(node="n3", nodes=nodes)).splitlines()[3:]]
    assert lines[0] == "n3: total 3 (Fit 3)"
    assert lines[4:] == ["a: rejected by NodePorts", "and 2 more nodes; --output jsonl has them all"]


def test_the_summary_goes_by_each_pods_newest_decision():
    summary = Summary()
    for name in "abb":
        summary.add(decision("Unschedulable", name, reasons=[{"plugin": "NodePorts"}] * 2))
    summary.add(decision())
    summary.add(record("DeadLetter"))
    assert str(summary) == "1 placement, 1 pod not placed (NodePorts 1), 1 dead letter"
