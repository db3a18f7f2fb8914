import json
from pathlib import Path

import pytest

from examples.make_history import START_US, Cluster
from streams.demo import manifests
from streams.demo.device_manifests import DRIVER, device, device_class, resource_slice
from streams.demo.manifests import bound_to, deleted, node, pod
from streams.model.base.times import SECOND_US, format_time, parse_time
from streams.model.events import Upsert
from streams.model.kinds.node.objects import Report
from streams.model.records import encode_record
from streams.policy import check_config, load_config
from streams.replay.diff.recording import Recording
from streams.replay.diff.report import compare
from streams.replay.diff.simulation import Simulation
from streams.replay.run import Replay
from tests import devices, storage

EXAMPLES = Path(__file__).parents[3] / "examples"
SPREAD, PACK = (load_config(EXAMPLES / f"{name}.yaml") for name in ("spread", "pack"))
POLICY = {"type": "POLICY", "config": None}
GPU_0 = device("gpu-0")


def profile(**fields):
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return check_config(head | {"profiles": [fields]})


def without(point, plugin):
    return profile(plugins={point: {"disabled": [{"name": plugin}]}})


def only_on(name):
    term = {"matchExpressions": [{"key": manifests.HOSTNAME, "operator": "In", "values": [name]}]}
    added = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return profile(pluginConfig=[{"name": "NodeAffinity", "args": {"addedAffinity": added}}])


def time_us(second):
    return START_US + second * SECOND_US


@pytest.fixture
def history(tmp_path):
    """Writes a file from events by second."""

    def write(events):
        wrapped = [
            {"time": format_time(time_us(second))} | (event if "type" in event else {"type": "ADDED", "object": event})
            for second, batch in events.items()
            for event in batch or [{"type": "TICK"}]
        ]
        (tmp_path / "history").write_text("\n".join(map(json.dumps, wrapped)))
        return str(tmp_path / "history")

    return write


def diff(file, first, second):
    (cluster,) = compare([file], [("a", first), ("b", second)], pytest.fail)["clusters"]
    return cluster


def simulate(file, config):
    batches = [batch for _, batch in Replay(pytest.fail).read_batches([file])]
    simulation = Simulation(Recording("default", batches, pytest.fail), config, pytest.fail)
    return simulation, simulation.run()


def placements(file, config):
    return [
        ((batch.time_us - START_US) // SECOND_US, record.pod.name, record.node)
        for batch, step in simulate(file, config)[1]
        for record in (step.records if step else ())
        if getattr(record, "status", "") == "Scheduled"
    ]


def busy_hour(tmp_path, seed, config):
    cluster = Cluster(seed, json.loads(config.json)).submit_workload()
    for number in range(6):
        cluster.submit(1200 + 300 * number, f"rush-{number}", 8, 8, 400, priority=100 + number)
    (tmp_path / "hour").write_text("\n".join(cluster.run().history))
    assert any(record["kind"] == "Eviction" for record in cluster.records)
    return str(tmp_path / "hour"), cluster.records


@pytest.mark.parametrize(("seed", "config"), [(2, SPREAD), (3, PACK)])
def test_the_recorded_policy_reproduces_every_record(tmp_path, seed, config):
    file, recorded = busy_hour(tmp_path, seed, config)
    simulation, steps = simulate(file, config)
    assert [json.loads(encode_record(record)) for _, step in steps for record in step.records] == recorded
    assert not simulation.taken_over


def test_one_policy_twice_shows_no_difference_even_far_from_the_history(tmp_path):
    cluster = diff(busy_hour(tmp_path, 2, SPREAD)[0], PACK, PACK)
    assert cluster["firstDifference"] is None
    assert cluster["runs"][0] == cluster["runs"][1]
    assert cluster["runs"][0]["simulatedPods"] > 50


def test_no_recorded_binding_overfills_a_node_or_moves_a_pod_after_the_runs_part(tmp_path):
    simulation, steps = simulate(busy_hour(tmp_path, 2, SPREAD)[0], PACK)
    chosen = {}
    for _, step in steps:
        chosen |= {each.pod.name: each.node for each in step.records if getattr(each, "status", "") == "Scheduled"}
        for state in simulation.cluster.nodes:
            assert min(state.free("cpu"), state.free(manifests.GPU)) >= 0
            assert all(chosen[each.object.name] == state.name for each in state.pods.values())


def queue_of_three():
    """Two nodes of one pod each. Recorded: a runs from 0 to 100, b from 0 to 50, c from 60 on."""
    a, b, c = (pod(name, "3") for name in "abc")
    return {
        0: [POLICY, node("n1", "4"), node("n2", "4"), a, b],
        1: [bound_to("n1", a), bound_to("n2", b)],
        50: [deleted(b)],
        60: [c],
        61: [bound_to("n2", c)],
        100: [deleted(a)],
        240: [],
    }


def test_a_pod_that_starts_later_runs_as_long_as_it_did(history):
    assert placements(history(queue_of_three()), only_on("n1")) == [(0, "a", "n1"), (100, "b", "n1"), (150, "c", "n1")]


def test_the_measures_of_a_small_history(history):
    first, second = diff(history(queue_of_three()), SPREAD, only_on("n1"))["runs"]
    assert first["waitSeconds"]["max"] == 0
    assert second["waitSeconds"] == {"p50": 90, "p90": 100, "p95": 100, "p99": 100, "max": 100, "mean": 63.333}
    assert second["pods"] == {"total": 3, "placed": 3, "waiting": 0}
    assert second["largePods"] == {"total": 3, "placed": 3}
    assert second["allocation"]["cpu"] == 3 / 8
    assert first["allocation"]["cpu"] == pytest.approx(3 / 8 * (100 + 50 + 180) / 240, abs=0.002)
    assert second["series"]["waiting"] == [1] * 60 + [2] * 40 + [1] * 50 + [0] * 91


def test_the_first_difference_names_the_rejection_behind_it(history):
    difference = diff(history(queue_of_three()), SPREAD, only_on("n1"))["firstDifference"]
    first, second = difference["runs"]
    assert (difference["pod"], difference["time"]) == ("default/b", format_time(START_US))
    assert (first["status"], first["node"], second["status"]) == ("Scheduled", "n2", "Unschedulable")
    assert second["nodes"] == {"n2": {"rejectedBy": ["NodeAffinity"]}}


def test_the_first_difference_has_scores_that_explain_both_choices():
    for run in diff(str(EXAMPLES / "history.jsonl"), SPREAD, PACK)["firstDifference"]["runs"]:
        assert len(run["nodes"]) == 2
        assert run["node"] == min(run["nodes"], key=lambda name: (-run["nodes"][name]["total"], name))
        for each in run["nodes"].values():
            assert each["total"] == sum(run["weights"][plugin] * score for plugin, score in each["scores"].items())


def test_a_list_does_not_delete_a_pod_that_only_this_run_still_has(history):
    events = queue_of_three()
    marker = {"type": "SYNC", "kind": "Pod"}
    events[60] = [marker | {"phase": "begin"}, bound_to("n1", events[0][3]), *events[60], marker | {"phase": "end"}]
    assert placements(history(events), only_on("n1")) == [(0, "a", "n1"), (100, "b", "n1"), (150, "c", "n1")]


def test_a_gang_that_runs_later_keeps_its_pod_group(history):
    first, group = pod("a", "3"), manifests.pod_group("job", 2)
    members = [pod(f"m{number}", "2", labels={manifests.POD_GROUP: "job"}) for number in range(2)]
    events = {
        0: [POLICY, node("n1", "4"), node("n2", "4"), first],
        1: [bound_to("n1", first), group, *members],
        2: [bound_to("n2", member) for member in members],
        20: [*map(deleted, members), deleted(group)],
        100: [deleted(first)],
    }
    run = diff(history(events), SPREAD, only_on("n1"))["runs"][1]
    assert (run["gangs"], run["waitSeconds"]["max"]) == ({"total": 1, "placed": 1}, 99)


def test_a_recorded_eviction_frees_no_room_for_a_policy_that_does_not_evict(history):
    low, high = pod("low", "3", nodeName="n1"), pod("high", "3", priority=9)
    events = {0: [POLICY, node("n1", "4"), low], 10: [high], 15: [deleted(low)], 16: [bound_to("n1", high)], 99: []}
    cluster = diff(history(events), SPREAD, without("postFilter", "DefaultPreemption"))
    assert [(run["evictions"], run["pods"]["placed"], run["waitSeconds"]["max"]) for run in cluster["runs"]] == [
        (1, 1, 5),
        (0, 0, 89),
    ]
    assert cluster["podsEvictedInHistory"] == 1
    assert cluster["firstDifference"]["runs"][0]["victims"] == ["default/low"]


def test_a_pod_evicted_only_here_goes_after_the_grace_period(history):
    recorded = {"type": "POLICY", "config": json.loads(without("postFilter", "DefaultPreemption").json)}
    events = {
        0: [recorded, node("n1", "4"), pod("low", "3", nodeName="n1")],
        10: [pod("high", "3", priority=9)],
        99: [],
    }
    assert placements(history(events), SPREAD) == [(40, "high", "n1")]


def test_a_recorded_refusal_holds_only_for_the_placement_that_was_refused(history):
    refusal = manifests.bind_result({"id": "", "pod": {"namespace": "default", "name": "a"}, "node": "n1"}, bound=False)
    file = history({0: [POLICY, node("n1"), node("n2"), pod("a")], 5: [refusal], 6: [bound_to("n1", pod("a"))]})
    assert placements(file, SPREAD) == [(0, "a", "n1"), (5, "a", "n1")]
    assert placements(file, only_on("n2")) == [(0, "a", "n2")]


@pytest.mark.parametrize("policy", [[], [POLICY | {"shadow": True}]], ids=["no policy", "shadow"])
def test_pods_that_another_scheduler_bound_are_placed_anew(history, policy):
    a, b = pod("a", "3"), pod("b", "3")
    events = {0: [*policy, node("n1", "4"), node("n2", "4"), a], 2: [bound_to("n2", a), b, bound_to("n1", b)]}
    assert placements(history(events | {32: [deleted(a)], 99: []}), only_on("n1")) == [(0, "a", "n1"), (30, "b", "n1")]


@pytest.mark.parametrize("first_name", ["default-scheduler", "moorline"])
def test_both_policies_place_the_same_pods_whatever_their_profiles_are_called(history, first_name):
    cluster = diff(history(queue_of_three()), profile(schedulerName=first_name), profile(schedulerName="other"))
    assert (cluster["schedulerNames"], cluster["firstDifference"]) == (["default-scheduler"], None)
    assert [run["pods"]["total"] for run in cluster["runs"]] == [3, 3]


def test_pods_that_neither_policy_nor_the_history_served_stay_as_recorded(history):
    own, foreign = pod("own"), pod("foreign", schedulerName="another")
    cluster = diff(history({0: [node("n1"), own, foreign], 1: [bound_to("n1", foreign)], 9: []}), SPREAD, PACK)
    assert (cluster["schedulerNames"], cluster["runs"][0]["pods"]["total"]) == (["default-scheduler"], 1)


def test_a_new_pod_under_an_old_name_is_a_pod_of_its_own(history):
    old, new = (pod("a", metadata={"uid": uid}) for uid in "12")
    events = {0: [POLICY, node("n1"), node("n2"), old], 1: [bound_to("n1", old)], 9: [deleted(old), new]}
    file = history(events | {10: [bound_to("n1", new)], 20: []})
    assert placements(file, only_on("n2")) == [(0, "a", "n2"), (9, "a", "n2")]


def metrics_server(name, second, cpu):
    head = {"apiVersion": "metrics.k8s.io/v1beta1", "kind": "NodeMetrics", "metadata": {"name": name}}
    return head | {"timestamp": format_time(time_us(second)), "window": "10s", "usage": {"cpu": cpu, "memory": "0"}}


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        (
            [
                manifests.node_metric("n1", time_us(90), "7", pods={"default/a": {"cpu": "5"}}),
                manifests.node_metric("n2", time_us(90), "1"),
            ],
            {"n1": 2000, "n2": 6000},
        ),
        ([metrics_server("n1", 90, "8"), metrics_server("n2", 90, "1")], {"n1": 2000, "n2": 7000}),
    ],
    ids=["as listed", "by requests"],
)
def test_usage_moves_with_its_pod(history, reports, expected):
    a, small = pod("a", "3"), pod("small", "1", nodeName="n1")
    file = history({0: [POLICY, node("n1", "64"), node("n2"), small, a], 1: [bound_to("n1", a)], 90: reports})
    *_, (batch, _) = simulate(file, only_on("n2"))[1]
    moved = [event.object for event in batch.events if isinstance(event, Upsert) and isinstance(event.object, Report)]
    assert {report.name: report.usage["cpu"] for report in moved} == expected


@pytest.mark.parametrize("shadow", [False, True])
def test_a_history_may_begin_with_a_checkpoint(history, shadow):
    a, b = pod("a", "3"), pod("b", "3")
    replay, rows = Replay(pytest.fail, shadow=shadow), {}
    for cluster, batch in replay.read_batches([history({0: [POLICY, node("n1", "4"), bound_to("n1", a), b], 10: []})]):
        rows |= {(table, key): value for table, key, value in replay.step(cluster, batch).rows}
    stored = [[*name, json.loads(value)] for name, value in rows.items() if value]
    checkpoint = {"type": "CHECKPOINT", "part": 1, "parts": 1, "rows": stored}
    end = {"type": "TICK", "last": True}
    file = history({10: [checkpoint], 20: [node("n2", "4")], 21: [bound_to("n2", b)], 50: [deleted(a), end]})
    runs = diff(file, SPREAD, only_on("n1"))["runs"]
    assert [(run["pods"]["placed"], run["waitSeconds"]["max"]) for run in runs] == [(1, 20), (1, 50)]


@pytest.mark.parametrize("seed", [1, 4])
def test_a_simulation_predicts_what_the_other_policy_really_does(tmp_path, seed):
    """Long enough for every pod to end, so that the history shows each one's lifetime and usage."""

    def live(config):
        cluster = Cluster(seed, json.loads(config.json)).submit_workload()
        cluster.pods["urgent"]["spec"]["priority"] = 0  # an eviction would hide a lifetime
        return cluster.run(seconds=12_000)

    (tmp_path / "recorded").write_text("\n".join(live(SPREAD).history))
    real = [
        ((parse_time(record["time"]) - START_US) // SECOND_US, record["pod"]["name"], record["node"])
        for record in live(PACK).records
        if record.get("status") == "Scheduled"
    ]
    assert placements(str(tmp_path / "recorded"), PACK) == real


def test_a_pod_that_was_created_with_its_node_is_not_moved(history):
    pinned = pod("pinned", nodeName="n2", metadata={"creationTimestamp": format_time(time_us(5))})
    file = history({0: [POLICY | {"shadow": True}, node("n1"), node("n2")], 5: [pinned, pod("free")]})
    assert placements(file, only_on("n1")) == [(5, "free", "n1")]


def test_a_claim_follows_its_pod_to_another_node_and_not_the_history(history):
    a, b = (pod(name, volumes=storage.mounts(name)) for name in "ab")
    volumes = [storage.volume("one", "n1"), storage.volume("two", "n2"), storage.volume("three", "n2")]
    claims = [storage.storage_class(), storage.claim("a"), storage.claim("b")]
    file = history(
        {
            0: [POLICY, node("n1", "4"), node("n2", "4"), *volumes, *claims, a],
            1: [storage.volume("one", "n1", claimed_by="a"), storage.claim("a", bound_to="one"), bound_to("n1", a)],
            5: [b],
        }
    )
    simulation, steps = simulate(file, only_on("n2"))
    promises = [each.volumes[0] for _, step in steps for each in step.records if getattr(each, "node", None) == "n2"]
    assert [(each.claim, each.volume) for each in promises] == [("a", "three"), ("b", "two")]
    assert simulation.engine.why("default/a")["claims"][0]["volume"] == "three"
    assert simulation.cluster.objects["PersistentVolume"]["one"].claim_ref is None


def test_a_claim_keeps_its_volume_past_its_pod_and_frees_it_when_deleted(history):
    a, b = (pod(name, volumes=storage.mounts(name)) for name in "ab")
    volumes = [storage.volume("one", "n1"), storage.volume("two", "n2")]
    claims = [storage.storage_class(), storage.claim("a"), storage.claim("b")]
    file = history(
        {
            0: [POLICY, node("n1", "4"), node("n2", "4"), *volumes, *claims, a],
            1: [storage.volume("one", "n1", claimed_by="a"), storage.claim("a", bound_to="one"), bound_to("n1", a)],
            5: [deleted(a)],
            10: [b],
            15: [{"type": "SYNC", "phase": "begin", "kind": "PersistentVolume"}, *volumes],
            16: [{"type": "SYNC", "phase": "end", "kind": "PersistentVolume"}],
            20: [deleted(storage.claim("a"))],
            21: [],
        }
    )
    assert placements(file, only_on("n2")) == [(0, "a", "n2"), (21, "b", "n2")]


@pytest.mark.parametrize(("recorded_on", "later"), [("n1", []), (None, [(10, "second", "n1")])])
def test_a_provisioned_volume_reaches_as_far_as_the_recorded_ones(history, recorded_on, later):
    """The policy prefers n2, which is full by the time that the claim's second pod comes."""
    first, second = (pod(name, volumes=storage.mounts("a")) for name in ("first", "second"))
    pinned = pod("pinned", "4", nodeName="n2", schedulerName="another")
    made = [storage.volume("made", recorded_on, claimed_by="a"), storage.claim("a", bound_to="made")]
    file = history(
        {
            0: [POLICY, node("n1", "4"), node("n2", "4"), storage.storage_class("local", "csi"), storage.claim("a")],
            1: [first],
            2: [*made, bound_to("n1", first)],
            5: [deleted(first), pinned],
            10: [second],
        }
    )
    term = {"matchExpressions": [{"key": manifests.HOSTNAME, "operator": "In", "values": ["n2"]}]}
    added = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": term}]}
    prefers = profile(pluginConfig=[{"name": "NodeAffinity", "args": {"addedAffinity": added}}])
    assert placements(file, prefers) == [(1, "first", "n2"), *later]


def test_a_resource_claim_follows_its_pod_and_frees_its_device_when_that_pod_has_run_its_time(history):
    (claim, a), b = devices.claiming("a"), devices.claiming("b")
    result = {"request": "gpu", "driver": DRIVER, "pool": "n1", "device": "gpu-0"}
    written = claim | {"status": {"allocation": {"devices": {"results": [result]}}}}
    supply = [device_class(), *(it for name in ("n1", "n2") for it in (node(name), resource_slice(name, [GPU_0])))]
    file = history(
        {
            0: [POLICY, *supply, claim, a],
            1: [written, bound_to("n1", a)],
            5: b,
            10: [deleted(a), deleted(written)],
            11: [],
        }
    )
    assert placements(file, only_on("n2")) == [(0, "a", "n2"), (10, "b", "n2")]


def test_a_moved_pod_keeps_its_share_of_a_gpu_and_leaves_the_rest_to_others(history):
    a, b, c = (devices.sharing(name, percent) for name, percent in (("a", 60), ("b", 60), ("c", 40)))
    nodes = [each for name in ("n1", "n2") for each in devices.node_with_gpus(name, 1)]
    file = history({0: [POLICY, *nodes, a], 1: [bound_to("n1", a)], 5: [b, c], 10: [deleted(a)], 11: []})
    assert placements(file, only_on("n2")) == [(0, "a", "n2"), (5, "c", "n2"), (10, "b", "n2")]
