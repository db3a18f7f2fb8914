import json
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from streams.model.base.selectors.objects import LabelSelector, Requirement
from streams.model.kinds.pod import interning
from streams.model.kinds.pod.objects import AffinityTerm, Claim, Disk, HostPort, Identity, LoadHints
from tests.model.samples import MIB, NOON, NOON_US, PREFERRED, REQUIRED, container, only, pod, rejected, stored

PADDING = {"cpu": 100, "memory": 200 * MIB}


def shape(*args, **spec):
    return stored(pod(*args, **spec)).shape


def cpu(millicores, name="c", **fields):
    return container(name, {"cpu": f"{millicores}m"}, **fields)


def sidecar(millicores, name="s"):
    return cpu(millicores, name, restartPolicy="Always")


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        ({"containers": [container(limits={"cpu": 2})]}, 2000),
        ({"containers": [container(requests={"cpu": 1}, limits={"cpu": 2})]}, 1000),
        ({"containers": [cpu(100), cpu(200)], "initContainers": [cpu(250), sidecar(10)]}, 310),
        ({"containers": [cpu(100)], "initContainers": [sidecar(10), cpu(500), sidecar(20)]}, 510),
        ({"containers": [cpu(100)], "overhead": {"cpu": "5m"}}, 105),
        ({"containers": [cpu(100)], "resources": {"requests": {"cpu": 1}}, "overhead": {"cpu": "5m"}}, 1005),
        ({"containers": [cpu(100)], "resources": {"limits": {"cpu": 1}}}, 100),
        ({"resources": {"limits": {"cpu": 1}}}, 1000),
    ],
)
def test_a_request_adds_up(spec, millicores):
    assert shape(**spec).requests == {"cpu": millicores}


def test_a_pod_level_limit_replaces_hugepages_and_no_device():
    asked = container(requests={"hugepages-2Mi": 1, "example.com/gpu": 1})
    found = shape(containers=[asked], resources={"limits": {"hugepages-2Mi": 8, "example.com/gpu": 8}})
    assert found.requests == {"hugepages-2Mi": 8, "example.com/gpu": 1}


def test_a_json_number_is_read_exactly():
    raw = json.dumps(pod(overhead={"cpu": "@"})).replace('"@"', "1.00000000000000000001")
    assert stored(raw.encode()).shape.requests == {"cpu": 1001}


@pytest.mark.parametrize(
    ("entry", "infeasible", "millicores"),
    [
        ({"resources": {"requests": {"cpu": "700m"}}}, False, 700),
        ({"resources": {"requests": {"cpu": "100m"}}, "allocatedResources": {"cpu": "800m"}}, False, 800),
        ({"resources": {"requests": {"cpu": "100m"}}}, False, 500),
        ({"resources": {"requests": {"cpu": "100m"}}}, True, 100),
        ({"allocatedResources": {"cpu": "800m"}}, True, 500),
    ],
)
def test_a_resize_counts_the_most_that_a_container_may_hold(entry, infeasible, millicores):
    conditions = [{"type": "PodResizePending", "reason": "Infeasible" if infeasible else "Deferred"}]
    found = shape(
        None, {"containerStatuses": [{"name": "c", **entry}], "conditions": conditions}, containers=[cpu(500)]
    )
    assert (found.requests, found.spec_requests) == ({"cpu": millicores}, {"cpu": 500})


def test_padding():
    assert (shape().requests, shape().padded_requests) == ({}, PADDING)
    assert shape(containers=[cpu(0)]).padded_requests == {"memory": 200 * MIB}
    assert shape(containers=[cpu(0), container()]).padded_requests == {"cpu": 100, "memory": 400 * MIB}
    pod_level = shape(containers=[cpu(50), container()], resources={"requests": {"memory": "1Mi"}})
    assert pod_level.padded_requests == {"cpu": 50, "memory": MIB}
    assert pod_level.scored_requests == {"cpu": 150, "memory": 400 * MIB}


@pytest.mark.parametrize("requests", [{}, {"cpu": 0}, {"cpu": 1, "memory": 1}, {"example.com/gpu": 1}])
@pytest.mark.parametrize("limits", [{}, {"cpu": 2}, {"memory": 0}])
def test_the_shortcut_for_one_container_agrees_with_the_full_sum(requests, limits):
    containers = [container(requests=requests, limits=limits)]
    assert shape(containers=containers) is shape(containers=containers, overhead={"cpu": 0})


def test_overhead_is_added_only_to_a_limit_that_exists():
    found = shape(containers=[container(limits={"cpu": 1}), container()], overhead={"cpu": "5m", "memory": 5})
    assert found.spec_limits == {"cpu": 1005}


def test_best_effort_follows_the_status_or_else_the_resources():
    assert shape(overhead={"cpu": 1}).best_effort
    assert not shape(initContainers=[container(limits={"memory": 1})]).best_effort
    assert not shape(None, {"qosClass": "Burstable"}).best_effort


def test_host_ports():
    ports = [{"containerPort": 80}, {"containerPort": 53, "hostPort": 54, "protocol": "UDP", "hostIP": "10.0.0.1"}]
    named = HostPort(54, "UDP", "10.0.0.1")
    assert shape(containers=[container(ports=ports)]).host_ports == (named,)
    assert shape(initContainers=[container(ports=ports)]).host_ports == ()
    on_host = shape(initContainers=[container(ports=ports, restartPolicy="Always")], hostNetwork=True)
    assert on_host.host_ports == (HostPort(80), named)


def test_an_image_always_has_a_tag():
    images = ["web", "host:5000/web", "web:1"]
    found = shape(containers=[container(image=image) for image in images])
    assert found.images == ("web:latest", "host:5000/web:latest", "web:1")


def test_volumes():
    volumes = [
        {"name": "a", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "b", "ephemeral": {}},
        {"name": "c", "awsElasticBlockStore": {"volumeID": "v", "readOnly": True}},
        {"name": "d", "rbd": {"image": "i", "monitors": ["m1", "m2"], "readOnly": True}},
    ]
    found = shape({"uid": "u"}, volumes=volumes)
    assert found.claims == (Claim("data"), Claim("x-b", "u"))
    assert found.disks == (
        Disk("awsElasticBlockStore v", False),
        Disk("rbd m1 rbd i", True),
        Disk("rbd m2 rbd i", True),
    )
    assert shape({"name": "y"}, volumes=volumes).claims[1].name == "y-b"


@pytest.mark.parametrize("revision", ["1", "2"])
def test_label_keys_take_the_pods_own_values(revision):
    term = {"topologyKey": "zone", "matchLabelKeys": ["rev", "absent"], "mismatchLabelKeys": ["team"]}
    affinity = {
        "podAffinity": {REQUIRED: [term | {"namespaceSelector": {}}]},
        "podAntiAffinity": {PREFERRED: [{"weight": 7, "podAffinityTerm": term | {"labelSelector": {}}}]},
    }
    spread = [term | {"labelSelector": {}, "maxSkew": 2, "whenUnsatisfiable": "ScheduleAnyway"}]
    found = shape({"labels": {"rev": revision, "team": "a"}}, affinity=affinity, topologySpreadConstraints=spread)
    same, other = Requirement("rev", "In", (revision,)), Requirement("team", "NotIn", ("a",))
    assert found.pod_affinity.required == (AffinityTerm("zone", None, (), LabelSelector()),)
    assert found.pod_affinity.preferred == ((-7, AffinityTerm("zone", LabelSelector((same, other)), ("default",))),)
    assert (found.spread[0].selector, found.spread[0].hard) == (LabelSelector((same,)), False)


@pytest.mark.parametrize(
    ("term", "field"),
    [
        ({"matchExpressions": [{"key": "a", "operator": "in"}]}, "matchExpressions[0].operator"),
        ({"matchExpressions": [{"key": "a", "operator": "In"}]}, "matchExpressions[0].values"),
        ({"matchExpressions": [{"key": "a", "operator": "Exists", "values": ["b"]}]}, "matchExpressions[0].values"),
        ({"matchFields": [{"key": "spec.x", "operator": "In", "values": ["b"]}]}, "matchFields[0].key"),
    ],
)
def test_a_malformed_selector_is_rejected(term, field):
    event = rejected(pod(affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{}, term]}}}))
    assert event.field == f"spec.affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms[1].{field}"


def test_a_malformed_constraint_is_rejected():
    constraint = {"maxSkew": 0, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    assert rejected(pod(topologySpreadConstraints=[constraint])).field == "spec.topologySpreadConstraints[0].maxSkew"


@pytest.mark.parametrize(
    ("factors", "seconds", "expected"),
    [
        ('{"cpu": 140}', "0", LoadHints(scaling_factors=(("cpu", 140),), seconds_after_scheduled=0)),
        ('{"cpu": 40, "memory": -1}', "-5", LoadHints()),
        ("cpu=40", "5s", LoadHints()),
    ],
)
def test_a_malformed_load_hint_is_left_out(factors, seconds, expected):
    prefix = "scheduling.koordinator.sh/load-estimated-"
    annotations = {prefix + "scaling-factors": factors, prefix + "seconds-after-pod-scheduled": seconds}
    assert shape({"annotations": annotations}).load_hints == expected


def running(ready, restarts):
    conditions = [
        {"type": "Ready", "status": ready, "lastTransitionTime": f"2026-01-02T00:00:0{restarts}Z"},
        {"type": "PodScheduled", "status": "True", "lastTransitionTime": NOON},
    ]
    statuses = [{"name": "main", "restartCount": restarts, "resources": {"requests": {"cpu": "500m"}}}]
    return pod(
        {"name": "y", "labels": {"index": "1"}, "annotations": {"restarts": str(restarts)}},
        {"phase": "Running", "conditions": conditions, "containerStatuses": statuses},
        nodeName="n1",
        containers=[cpu(500, "main")],
        volumes=[{"name": "kube-api-access-abcde", "projected": {}}],
    )


def test_status_churn_slims_to_the_same_bytes():
    assert only(running("True", 0)).source == only(running("False", 3)).source
    assert stored(running("True", 0)).scheduled_us == NOON_US


def test_replicas_share_a_shape_and_an_identity():
    pending = stored(pod({"labels": {"a": "1", "b": "2"}}, containers=[container(requests={"cpu": 0.5})]))
    assert pending.shape is stored(running("True", 0)).shape
    assert pending.identity is stored(pod({"name": "y", "labels": {"b": "2", "a": "1"}})).identity


def test_threads_agree_on_one_shape():
    pods = [pod(containers=[cpu(7001 + index // 2, f"c{index}")]) for index in range(600)]
    with ThreadPoolExecutor(2) as pool:
        shapes = [found.shape for found in pool.map(stored, pods)]
    assert all(left is right for left, right in zip(shapes[::2], shapes[1::2], strict=True))


def test_an_interner_keeps_what_is_in_use_and_lets_the_rest_go(monkeypatch):
    monkeypatch.setattr(interning, "_MOST_RECENT_RECIPES", 4)
    interner = interning.Interner(lambda namespace: Identity(namespace, {}))
    kept, dropped = interner.get("kept"), weakref.ref(interner.get("dropped"))
    for index in range(10):
        interner.get(str(index))
    assert interner.get("kept") is kept
    assert dropped() is None
