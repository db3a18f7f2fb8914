"""The short fault test, and the proof that its auditor can fail. `python -m tests.faults` is the long one."""

import copy
import json
import re

import pytest

from streams.demo.jar_broker import jars_can_run
from streams.demo.processes import ServerFailed
from tests.conftest import skip_loudly
from tests.faults.auditor import audit
from tests.faults.report import count
from tests.faults.trial import running_trial


@pytest.fixture(scope="module", autouse=True)
def brokers_can_restart():
    if not jars_can_run():
        skip_loudly("a broker that can be restarted needs Java 17 and Maven")


@pytest.fixture(scope="module")
def evidence():
    with running_trial(seed=7, brokers=1, workers=2) as trial:
        trial.kill("after-append")
        trial.await_compaction()
        trial.kill("before-commit")
        trial.zombie("before-begin")
        trial.kill("after-commit")
        trial.restart_broker()
        trial.lagging_spare()
        trial.kill("before-advance")
        trial.kill("after-fence")  # which takes a handover
        trial.kill()
        return trial.wind_down()


def test_the_auditor_finds_nothing_wrong_after_faults(evidence):
    assert audit(evidence) == {}


def test_the_run_was_a_hard_one(evidence):
    counts = count(evidence)
    for name in (
        "repeated appends",
        "gang placements",
        "promised volumes",
        "promised devices",
        "GPU shares",
        "refused by DynamicResources",
        "Eviction",
        "DeadLetter",
        "QuotaStatus",
        "GangStatus",
        "refused by NodeResourcesFit",
    ):
        assert counts[name] > 0, counts
    assert counts["load rows left"] < counts["load rows written"]


def crowd_one_node(evidence):
    for index, record in enumerate(evidence.outputs):
        if (output := json.loads(record.value or "{}")).get("status") == "Scheduled":
            evidence.outputs[index] = forged = copy.copy(record)
            forged.value = json.dumps(output | {"node": "n00"}).encode()


def promise_one_volume_to_all(evidence):
    for index, record in enumerate(evidence.outputs):
        if entries := (output := json.loads(record.value or "{}")).get("volumes"):
            evidence.outputs[index] = forged = copy.copy(record)
            forged.value = json.dumps(output | {"volumes": [entries[0] | {"volume": "kept-0"}]}).encode()


def promise_one_device_to_all(evidence):
    replace_in_outputs(evidence, rb'"device":"gpu-\d"', b'"device":"gpu-0"')


def overbook_a_gpu(evidence):
    replace_in_outputs(evidence, rb'(gpu-core\\":\\")\d+', rb"\g<1>101")


def replace_in_outputs(evidence, pattern, replacement):
    for record in evidence.outputs:
        record.value = record.value and re.sub(pattern, replacement, record.value)


def drop_a_gang_member(evidence):
    outputs = [json.loads(record.value or "{}") for record in evidence.outputs]
    del evidence.outputs[
        next(at for at, each in enumerate(outputs) if each.get("status") == "Scheduled" and each["gang"])
    ]


def lose_the_gangs_statuses(evidence):
    """Compaction takes those of a deleted gang too, so the replay is made to show none deleted."""
    evidence.outputs[:] = [record for record in evidence.outputs if not record.topic.endswith("gang-status")]
    evidence.replayed[:] = [line for line in evidence.replayed if not json.loads(line).get("deleted")]


def move_a_load_time(evidence):
    forged = copy.copy(next(row for row in evidence.written["load-cache"] if row.value))
    forged.value = json.dumps(json.loads(forged.value) | {"loadTimeUs": 1})
    evidence.written["load-cache"].append(forged)


@pytest.mark.parametrize(
    ("forge", "check", "words"),
    [
        (crowd_one_node, "bookings", "node n00 is booked"),
        (promise_one_volume_to_all, "bookings", "volume kept-0 is promised to"),
        (promise_one_device_to_all, "bookings", "device reserved/gpu-0 is given to"),
        (overbook_a_gpu, "bookings", "% of its gpu-core"),
        (drop_a_gang_member, "bookings", "starts with only"),
        (lose_the_gangs_statuses, "replay", "GangStatus"),
        (move_a_load_time, "load_times", "moved"),
        (lambda evidence: evidence.inputs.pop(0), "inputs_once", "inputs were sent"),
        (lambda evidence: evidence.written["objects"].clear(), "tables", "objects was given None"),
        (lambda evidence: evidence.changelogs["objects"].clear(), "compaction", "objects has kept None"),
    ],
)
def test_the_auditor_sees_through_forged_evidence(evidence, forge, check, words):
    forged = copy.deepcopy(evidence)
    forge(forged)
    assert any(words in fault for fault in audit(forged)[check])


def test_the_auditor_catches_a_worker_without_fencing():
    with running_trial(seed=7, brokers=1, workers=2, fenced=False) as trial:
        try:
            trial.zombie("before-begin")
        except ServerFailed as failure:  # the zombie has put the cursor back, which a worker may notice first
            assert "the journal has a gap" in str(failure)
        found = audit(trial.stop_at_once())
    assert {"outputs_once", "replay"} <= found.keys()
