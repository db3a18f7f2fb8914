import json

from streams.kafka.admin import MAX_RECORD_BYTES
from streams.model.records import Decision, GangStatus, PodReference, QuotaStatus, Reason
from streams.pipeline.owner.outputs import Outbox


def test_a_deleted_quota_is_a_tombstone():
    amounts = {name: {} for name in ("min", "max", "request", "used", "runtime", "guarantee")}
    outbox = Outbox()
    outbox.add("east", [QuotaStatus(cluster="east", name="team", parent="", deleted=True, **amounts)])
    assert outbox.messages == {"quota-status": [(b"east/team", None, [("cluster", b"east")])]}


def test_a_deleted_pod_group_is_a_tombstone():
    outbox = Outbox()
    outbox.add("east", [GangStatus(cluster="east", name="ml/job", deleted=True)])
    assert outbox.messages == {"gang-status": [(b"east/ml/job", None, [("cluster", b"east")])]}


def test_a_record_too_large_for_kafka_is_cut_short():
    reasons = tuple(Reason("TaintToleration", 1, f"taint {number} " + "x" * 300) for number in range(5000))
    pod = PodReference("default", "web", "")
    decision = Decision(
        id="7", pod=pod, scheduler_name="s", status="Unschedulable", message="é" * 10**6, reasons=reasons
    )
    outbox = Outbox()
    outbox.add("east", [decision])

    ((key, value, _),) = outbox.messages["decisions"]
    assert key == b"default/web" and len(value) <= MAX_RECORD_BYTES
    sent = json.loads(value)
    assert (sent["id"], sent["status"], sent["pod"]["name"]) == ("7", "Unschedulable", "web")
    assert sent["reasons"][0]["message"] == reasons[0].message
