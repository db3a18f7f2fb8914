"""Quotas and gangs on real Kafka, seen through a real worker's /metrics and topics."""

import json
from collections import Counter

from streams.demo.manifests import POD_GROUP, QUOTA_NAME, deleted, node, pod, pod_group, quota
from streams.demo.scheduler import read_series
from streams.kafka.topics import OUTPUTS, TABLES
from tests.pipeline.installation import eventually
from tests.schema_check import validate_record


def produce(installation, events):
    result = installation.run("produce", "-", stdin="\n".join(map(json.dumps, events)).encode())
    assert result.returncode == 0, result.stderr


def series(worker):
    """Each one's name and labels."""
    return {line.rpartition(" ")[0] for line in worker.scrape().splitlines() if not line.startswith("#")}


def rows(installation):
    """The table and key of each row that a restart would load."""
    changes = installation.read(*(f"scheduler-{table}-changelog" for table in TABLES))
    newest = {(change.topic, change.key): change.value for change in changes}
    return {row for row, value in newest.items() if value is not None}


def team(name, size=2):
    """A quota, a gang in it, and the gang's members."""
    labels = {QUOTA_NAME: name, POD_GROUP: name}
    members = [pod(f"{name}-{number}", "10m", "1Mi", labels=labels) for number in range(size)]
    return [quota(name, {"cpu": "10m"}, {"cpu": "1"}), pod_group(name, size), *members]


def test_a_thousand_quotas_and_gangs_come_and_go_and_leave_no_series_and_no_row(installation):
    """The pods have no UID. A deleted UID would keep one row for ten minutes, by design."""
    worker = installation.worker().wait_ready()

    def count(kind):
        return read_series(worker.scrape(), "moorline_events_total", by="kind").get(kind, 0)

    def create_and_delete(names, is_at_peak=lambda: True):
        # Every tenth gang lacks a member, so that waiting pods are deleted as well as placed ones.
        objects = [each for index, name in enumerate(names) for each in team(name)[: 3 if index % 10 == 9 else 4]]
        totals = Counter(each["kind"] for each in objects)
        before = {kind: count(kind) for kind in totals}

        def wait_until_applied(times):
            def applied():
                counts = read_series(worker.scrape(), "moorline_events_total", by="kind")
                return all(counts.get(kind) == before[kind] + times * total for kind, total in totals.items())

            eventually(applied)

        produce(installation, objects)
        wait_until_applied(1)
        eventually(is_at_peak)
        produce(installation, map(deleted, objects))
        wait_until_applied(2)

    def is_at_peak():
        has_series = len(series(worker)) >= len(series_before) + 1000 * (12 + 5)
        return has_series and len(rows(installation)) >= len(rows_before) + 1000 * 2 + 1900 * 2

    def cleaned():
        records = installation.records("metric-cleanup", "default")
        return {(each["object"]["kind"], each["object"]["name"]) for each in records}

    produce(installation, [node(f"n{number}") for number in range(20)])
    eventually(lambda: count("Node") == 20 and count("PolicyChange"))
    create_and_delete(["first"])  # a counter's series begins with the first event of its kind
    eventually(lambda: not any("first" in each for each in series(worker)))
    eventually(lambda: not any(b"first" in key for _, key in rows(installation)))
    series_before, rows_before = series(worker), rows(installation)
    teams = [f"team-{number}" for number in range(1000)]

    create_and_delete(teams, is_at_peak)

    eventually(lambda: series(worker) == series_before)
    eventually(lambda: rows(installation) == rows_before)
    eventually(lambda: cleaned() >= {(kind, name) for kind in ("ElasticQuota", "PodGroup") for name in teams})


def test_a_deleted_quota_gets_a_tombstone_and_stays_gone_after_a_restart_and_a_takeover(installation):
    def quotas(worker):
        return set(read_series(worker.scrape(), "scheduler_elastic_quota_spec", by="name", field="min")) & {"a", "b"}

    def assert_only_b_is_served(worker):
        eventually(lambda: "b" in quotas(worker))
        assert 'name="a"' not in worker.scrape()

    first = installation.worker().wait_ready()
    installation.send("quotas", node("n1"), *team("a")[:1], *team("b")[:1], cluster="east")
    eventually(lambda: quotas(first) == {"a", "b"})

    installation.send("quotas", None, key=b"default/a", cluster="east")
    (cleanup,) = eventually(lambda: installation.records("metric-cleanup", "east"))
    assert cleanup["object"] == {"kind": "ElasticQuota", "namespace": "default", "name": "a"}
    assert_only_b_is_served(first)

    first.stop()
    assert_only_b_is_served(first.start().wait_ready())

    second = installation.worker().wait_ready()
    first.stop()
    assert_only_b_is_served(second)

    statuses = [record.value for record in installation.read("quota-status") if record.key == b"east/a"]
    assert statuses[-1] is None and statuses.count(None) == 1 < len(statuses)
    assert installation.records("metric-cleanup", "east") == [cleanup]
    installation.assert_history_replays()


def test_a_gang_waits_without_an_error_and_then_starts_in_one_transaction(installation):
    worker = installation.worker().wait_ready()
    *incomplete, last = team("job", size=100)
    produce(installation, [node("n1"), *incomplete])
    eventually(lambda: read_series(worker.scrape(), "moorline_gang_members", by="state").get("pending") == 99)
    # Each kind has a topic of its own, so the pods may have come before the rest.
    kinds = {each["kind"] for each in (node("n1"), *incomplete)}
    eventually(lambda: kinds <= read_series(worker.scrape(), "moorline_events_total", by="kind").keys())
    installation.wait_for("default", "job-98", "UnschedulableAndUnresolvable")
    # A worker counts once its commit is answered, which may be after the Decision can be read.
    attempts = eventually(lambda: read_series(worker.scrape(), "scheduler_schedule_attempts_total", by="result"))
    assert attempts["error"] == attempts["scheduled"] == 0 < attempts["unschedulable"]
    assert read_series(worker.scrape(), "moorline_waiting_gangs", by="cause") == {"incomplete": 1, "room": 0}

    produce(installation, [last])
    installation.wait_for("default", "job-99", "Scheduled")

    placements = [each for each in installation.read("decisions") if json.loads(each.value)["status"] == "Scheduled"]
    # A commit marker takes an offset, so a second transaction would leave a gap.
    start = placements[0]
    assert [(each.partition, each.offset) for each in placements] == [
        (start.partition, start.offset + number) for number in range(100)
    ]
    eventually(lambda: installation.read("quota-status") and installation.read("gang-status"))
    sent = [json.loads(record.value) for record in installation.read(*OUTPUTS)]
    assert {record["kind"] for record in sent} == {"Decision", "QuotaStatus", "GangStatus"}
    assert {each["gang"]["placed"] for each in sent if each.get("status") == "Scheduled"} == {100}
    for record in sent:
        validate_record(record)
