"""The parts that need no server."""

import asyncio
import json
import time

import msgspec
import pytest

from streams.demo import manifests
from streams.kafka.producer import Input
from streams.kube.binder.conditions import status_patch, waiting_reason
from streams.kube.binder.pacing import Pacing
from streams.kube.bridge.merging import Merger
from streams.kube.bridge.resources import Resource, resources_stored_as
from streams.kube.bridge.slimming import slim
from streams.kube.credentials import load_credentials
from streams.model.base.times import format_time
from streams.model.codec.reading import read_event
from streams.model.events import Rejected, Subject
from streams.model.records import Decision, PodReference, Reason, Source

ROOM, NO_CURE = "Unschedulable", "UnschedulableAndUnresolvable"


def decision(status, *plugins, message="why", **more):
    reasons = tuple(Reason(plugin, 1, "") for plugin in plugins)
    pod = PodReference("default", "p", "u")
    return Decision(pod=pod, scheduler_name="moorline", status=status, message=message, reasons=reasons, **more)


@pytest.mark.parametrize(
    ("waiting", "reason"),
    [
        (decision(ROOM, "NodeResourcesFit"), "Unschedulable"),
        (decision(NO_CURE, "NodeAffinity"), "Unschedulable"),
        (decision(ROOM, "Coscheduling"), "Unschedulable"),
        (decision(NO_CURE, "Coscheduling", "NodeResourcesFit"), "Unschedulable"),
        (decision(NO_CURE, "Coscheduling", message="room for 0; no nodes available to schedule pods"), "Unschedulable"),
        (decision(NO_CURE, "Coscheduling"), "WaitingForGang"),
        (decision(ROOM, "Coscheduling", "ElasticQuota"), "WaitingForQuota"),
        (decision(NO_CURE, "DeviceShare"), "Unsupported"),
        (decision("Error"), "SchedulerError"),
    ],
)
def test_for_an_older_worker_only_a_lack_of_room_makes_an_autoscaler_buy_nodes(waiting, reason):
    assert waiting_reason(waiting) == reason


def test_the_workers_wait_reason_counts_before_the_plugins():
    assert waiting_reason(decision(ROOM, "ElasticQuota", wait_reason="Unschedulable")) == "Unschedulable"


def test_a_status_is_written_only_if_it_says_something_new_and_keeps_its_transition_time():
    pod = {"metadata": {"resourceVersion": "7"}, "status": {}}
    pod["status"] = status_patch(decision("Preempting", node="n"), pod, "then")["status"]
    assert status_patch(decision("Preempting", node="n"), pod, "now") is None
    patch = status_patch(decision(ROOM), pod, "now")
    assert patch["metadata"] == {"resourceVersion": "7"}
    assert patch["status"]["nominatedNodeName"] is None
    assert "lastTransitionTime" not in patch["status"]["conditions"][0]


def test_of_two_groups_objects_with_one_name_the_other_takes_over_when_one_is_deleted():
    first, *_, last = resources = resources_stored_as("PodGroup")
    merger = Merger(resources)
    of_first, of_last, deletion = (Input("pod-groups", b"ml/job", value) for value in (b"1", b"2", b"gone"))
    assert merger.put(first, of_first) == [of_first]
    assert merger.put(last, of_last) == []
    assert merger.delete(last, deletion) == []
    merger.put(last, of_last)
    assert merger.delete(first, deletion) == [deletion, of_last]
    assert merger.delete(last, deletion) == [deletion]


@pytest.mark.parametrize("labels", [1100, 1020])
def test_a_pod_too_large_for_kafka_becomes_a_dead_letter_that_names_its_node(labels):
    pod = manifests.pod("huge", labels={f"k{index}": "v" * 1000 for index in range(labels)}, nodeName="n")
    record, read = slim(Resource("Pod", "v1"), msgspec.Raw(json.dumps(pod).encode()))
    (event,) = read_event(record.value, Source("pods")).events
    assert read is None
    assert isinstance(event, Rejected)
    assert "more than Kafka takes" in event.message
    assert event.subject == Subject("Pod", "default", "huge", "", "n")


def test_evictions_beyond_the_limit_wait_and_reports_wait_for_binds():
    async def run():
        pacing, done = Pacing(concurrency=1, evictions_per_minute=2), []

        async def take(turn, name):
            async with turn():
                await asyncio.sleep(0)
                done.append(name)

        evictions = [asyncio.create_task(take(pacing.eviction, "eviction")) for _ in range(3)]
        await asyncio.gather(*evictions[:2])
        await asyncio.gather(take(pacing.bind, "bind"), take(pacing.report, "report"), take(pacing.bind, "bind"))
        return done

    assert asyncio.run(run()) == ["eviction", "eviction", "bind", "bind", "report"]


def test_an_exec_plugins_token_is_renewed_before_it_expires(tmp_path):
    version = "client.authentication.k8s.io/v1"
    status = {"token": "t", "expirationTimestamp": format_time((int(time.time()) + 100) * 1_000_000)}
    answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
    kubeconfig = {
        "clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1"}}],
        "users": [{"name": "u", "user": {"exec": {"apiVersion": version, "command": "echo", "args": [answer]}}}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "c",
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
    credentials = asyncio.run(load_credentials(str(tmp_path / "kubeconfig")))
    assert credentials.headers == {"Authorization": "Bearer t"}
    assert 30 < credentials.renew_at - time.monotonic() <= 80
