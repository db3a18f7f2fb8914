"""Runs every case in cases/. README.md describes the checks."""

import json
from datetime import datetime
from itertools import permutations

import pytest

from streams import ConfigError
from streams.model.base.quantity import parse_amount
from tests.conformance.runner import load_cases, run_case

WAITING = ["None", "Unschedulable", "UnschedulableAndUnresolvable"]


@pytest.mark.parametrize("case", load_cases(), ids=lambda case: case["name"])
def test_case(case):
    checks = case["expect"]
    if texts := [text for check in checks for text in check.get("configError", [])]:
        with pytest.raises(ConfigError) as refusal:
            run_case(case)
        assert [text for text in texts if text not in str(refusal.value)] == [], str(refusal.value)
        return
    records = run_case(case)
    dead_letters = of_kind(records, "DeadLetter")
    assert len(dead_letters) == sum(check.get("deadLetters", 0) for check in checks), dead_letters
    assert [decision for decision in of_kind(records, "Decision") if decision["status"] == "Error"] == []
    for check in checks:
        if "deadLetters" not in check:
            print("checking", check, "because:", case["why"])
            (subject,) = check.keys() & CHECKS.keys()
            CHECKS[subject](check, made_by(records, check["at"]) if "at" in check else records)


def made_by(records, time):
    return [record for record in records if datetime.fromisoformat(record["time"]) <= datetime.fromisoformat(time)]


def of_kind(records, kind):
    return [record for record in records if record["kind"] == kind]


def pod_key(record):
    return f"{record['pod']['namespace']}/{record['pod']['name']}"


def newest_decisions(records):
    return {pod_key(decision): decision for decision in of_kind(records, "Decision")}


def check_pod(check, records):
    decision = newest_decisions(records).get(check["pod"], {"status": "None"})
    if "status" in check:
        allowed = check["status"] if isinstance(check["status"], list) else [check["status"]]
        assert decision["status"] in allowed + (WAITING if "Waiting" in allowed else []), decision.get("message")
    if "node" in check:
        assert decision.get("node") == check["node"]
    if "nodeIn" in check:
        assert decision.get("node") in check["nodeIn"]
    if "hyperNode" in check:
        assert (decision.get("gang") or {}).get("hyperNode") == check["hyperNode"]
    if "plugin" in check:
        assert check["plugin"] in [reason["plugin"] for reason in decision.get("reasons", [])]
    if "says" in check:
        assert check["says"].lower() in json.dumps([decision.get("message"), decision.get("reasons")]).lower()
    if "has" in check:
        assert has(decision, check["has"]), decision
    check_nodes(check, decision.get("nodes", {}))


def has(value, wanted):
    """A map needs the wanted keys. A list needs a different item for each wanted one, and no more."""
    if isinstance(wanted, dict):
        return isinstance(value, dict) and all(has(value.get(key), each) for key, each in wanted.items())
    if isinstance(wanted, list):
        orders = permutations(value or []) if len(value or []) == len(wanted) else ()
        return any(all(map(has, order, wanted)) for order in orders)
    return value == wanted


def check_record(check, records):
    count = sum(has(record, check["record"]) for record in records)
    assert check.get("count", check.get("atLeast", 0)) <= count <= check.get("count", check.get("atMost", count))


def check_nodes(check, nodes):
    if "feasible" in check:
        assert {name for name, node in nodes.items() if not node.get("rejectedBy")} == set(check["feasible"])
    for name, plugin in check.get("rejectedBy", {}).items():
        assert plugin in nodes[name].get("rejectedBy", []), name
    for name, wanted in check.get("scores", {}).items():
        assert "scores" in nodes[name], name
        assert {plugin: nodes[name]["scores"].get(plugin, 0) for plugin in wanted} == wanted, name


def check_pods(check, records):
    decisions = [decision for key, decision in newest_decisions(records).items() if key in check["pods"]]
    nodes = [decision["node"] for decision in decisions if decision["status"] == "Scheduled"]
    assert len(nodes) == check["scheduled"]
    if "within" in check:
        assert any(set(nodes) <= set(domain) for domain in check["within"]), nodes


def check_quota(check, records):
    statuses = [status for status in of_kind(records, "QuotaStatus") if status["name"] == check["quota"]]
    assert statuses
    if "parent" in check:
        assert statuses[-1]["parent"] == check["parent"]
    for field in ("min", "max", "request", "used", "runtime"):
        for resource, wanted in check.get(field, {}).items():
            got = statuses[-1][field].get(resource, "0")
            assert parse_amount(resource, got) == parse_amount(resource, wanted), f"{field}.{resource}"


def check_evicted(check, records):
    assert sorted(map(pod_key, of_kind(records, "Eviction"))) == sorted(check["evicted"])


def check_cleanup(check, records):
    objects = [cleanup["object"] for cleanup in of_kind(records, "MetricCleanup")]
    assert any(check["cleanup"].items() <= cleaned.items() for cleaned in objects), objects


CHECKS = {
    "pod": check_pod,
    "pods": check_pods,
    "quota": check_quota,
    "evicted": check_evicted,
    "cleanup": check_cleanup,
    "record": check_record,
}
