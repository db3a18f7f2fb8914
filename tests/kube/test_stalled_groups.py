"""The bridge warns of a job that waits for a phase which nobody writes."""

import json

import msgspec
import pytest
from prometheus_client import Gauge

from streams.demo import manifests
from streams.kube.bridge.resources import Resource
from streams.kube.bridge.slimming import slim
from streams.kube.bridge.stalled import StalledGroups

GROUP = manifests.pod_group("job", 2)
MEMBER = manifests.pod("job-0", metadata={"annotations": {"scheduling.k8s.io/group-name": "job"}})


@pytest.fixture
def gauge():
    return Gauge("stalled", "", registry=None)


def count(gauge):
    return gauge.collect()[0].samples[0].value


def put(groups, manifest):
    resource, raw = Resource(manifest["kind"], manifest["apiVersion"]), msgspec.Raw(json.dumps(manifest).encode())
    record, read = slim(resource, raw)
    groups.put(resource, record.key, read, raw)
    return resource, record.key


def test_one_warning_after_five_minutes_names_the_group_and_the_flag(gauge, caplog):
    groups = StalledGroups(gauge)
    put(groups, GROUP)
    groups.look(0)
    groups.look(299)
    assert (count(gauge), caplog.messages) == (0, [])

    groups.look(300)
    groups.begin_list("PodGroup")
    put(groups, GROUP)
    groups.look(310)

    (warning,) = caplog.messages
    assert "default/job" in warning and "--write-status" in warning
    assert count(gauge) == 1
    put(groups, GROUP | {"status": {"phase": "Inqueue"}})
    groups.look(320)
    assert count(gauge) == 0


def test_the_time_counts_from_the_last_pod(gauge):
    groups = StalledGroups(gauge)
    member = put(groups, MEMBER)
    put(groups, GROUP)
    groups.look(0)
    groups.delete(*member)
    groups.look(400)
    assert count(gauge) == 0
    groups.look(700)
    assert count(gauge) == 1


def test_neither_a_deleted_group_nor_one_of_another_project_counts(gauge):
    groups = StalledGroups(gauge)
    groups.delete(*put(groups, GROUP))
    put(groups, GROUP | {"apiVersion": "scheduling.x-k8s.io/v1alpha1"})
    groups.look(0)
    groups.look(300)
    assert count(gauge) == 0
