"""A resize of a pod's own `spec.resources`."""

import pytest

from streams.model.codec.writing import read_object
from tests.model.samples import container, only, pod, rejected, stored

INFEASIBLE = {"conditions": [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]}


def granted(cpu, **status):
    return {"resources": {"requests": {"cpu": cpu}}, **status}


def asking_for_four(status):
    return pod(status=status, resources={"requests": {"cpu": 4}}, containers=[container(requests={"memory": 10})])


@pytest.mark.parametrize(
    ("status", "cpu_milli"),
    [
        (granted(6), 6000),
        (granted(2), 4000),
        (granted(6, allocatedResources={"cpu": 7, "memory": 99}), 7000),
        (granted(2, **INFEASIBLE), 2000),
        ({"allocatedResources": {"cpu": 7}, **INFEASIBLE}, 4000),
    ],
)
def test_the_pod_holds_the_most_that_spec_and_status_say(status, cpu_milli):
    upsert = only(asking_for_four(status))
    shape = upsert.object.shape
    assert shape.requests == {"cpu": cpu_milli, "memory": 10}
    assert shape.spec_requests == {"cpu": 4000, "memory": 10}
    assert read_object("Pod", upsert.source).shape is shape


def test_a_finished_resize_gives_the_shape_of_its_replicas():
    assert stored(asking_for_four(granted(4))).shape is stored(asking_for_four({})).shape


def test_the_status_is_not_stored_for_a_pod_without_pod_level_resources():
    assert only(pod(status=granted(6, allocatedResources={"cpu": 6}))) == only(pod())


@pytest.mark.parametrize(
    ("status", "field"),
    [
        (granted("lots"), "status.resources.requests.cpu"),
        (granted(1, allocatedResources={"cpu": -1}), "status.allocatedResources.cpu"),
        ({"resources": []}, "status.resources"),
    ],
)
def test_a_malformed_status_names_its_field(status, field):
    assert rejected(asking_for_four(status)).field == field
