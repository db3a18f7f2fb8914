"""Input at each limit works. Input past it gets a dead letter or exit status 2, within a cap on memory and CPU time."""

import gzip
import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from streams.demo import manifests
from streams.model.base import limits
from streams.model.files.documents import UnreadableFile, read_documents
from tests.model.samples import KAFKA, REQUIRED, container, hyper_node, manifest, pod, pod_group, read, rejected
from tests.policy.configs import configuration, faults_of, policy_of, with_args

NODE = manifest("Node", metadata={"name": "n1"}, status={"allocatable": {"cpu": 1, "memory": "1Gi", "pods": 110}})
EXISTS = {"key": "a", "operator": "Exists"}


def moorline(*arguments, memory_bytes=1024 * limits.MIB):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [sys.executable, "-c", "from streams.cli.main import main; main()", *map(str, arguments)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread's buffers would count as memory
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, env=environment, timeout=120)
    assert "Traceback" not in done.stderr
    return done


def write(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def names(count, value="1", prefix="example.com/r"):
    return {f"{prefix}{index}": value for index in range(count)}


def asking(**requests):
    return pod(containers=[container(requests=requests)])


def of_size(size_bytes):
    return pod(padding="x" * (size_bytes - len(json.dumps(pod(padding="")))))


def node_affinity(terms):
    return pod(affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}})


def in_lists(depth):
    return {"kind": "List", "items": [in_lists(depth - 1)]} if depth else pod()


def ports(numbers):
    return container(ports=[{"hostPort": number + 1} for number in numbers])


def linked(count):
    return pod_group({"annotations": {"gang.scheduling.koordinator.sh/groups": json.dumps(list(names(count)))}})


def requirements(count):
    return node_affinity([{"matchExpressions": [EXISTS] * min(100, count - at)} for at in range(0, count, 100)])


def patterns(*texts):
    return hyper_node(*[("Node", {"regexMatch": {"pattern": text}}) for text in texts], tier=1)


# Each limit, with a builder of an event that has so many.
COUNTS = [
    (limits.MOST_NESTED_LISTS, in_lists),
    (limits.MOST_NAME_CHARACTERS, lambda count: pod({"name": "a" * count})),
    (limits.MOST_TEXT_CHARACTERS, lambda count: pod({"labels": {"a": "b" * count}})),
    (limits.MOST_TEXT_CHARACTERS, lambda count: asking(**{"a" * count: 1})),
    (limits.MOST_TEXT_CHARACTERS, lambda count: pod({"annotations": {"scheduling.k8s.io/group-name": "a" * count}})),
    (limits.MOST_QUANTITY_CHARACTERS, lambda count: asking(cpu="0." + "1" * (count - 2))),
    (limits.MOST_RESOURCE_NAMES, lambda count: manifest("Node", status={"allocatable": names(count)})),
    (
        limits.MOST_RESOURCE_NAMES,
        lambda count: pod(containers=[container(requests=names(count - 1)), container(requests={"cpu": 1})]),
    ),
    (limits.MOST_LABELS, lambda count: pod({"labels": names(count)})),
    (limits.MOST_LABELS, lambda count: manifest("Service", spec={"selector": names(count)})),
    (limits.MOST_CONTAINERS, lambda count: pod(containers=[container()] * count)),
    (limits.MOST_PORTS, lambda count: pod(containers=[ports([0]), ports(range(1, count))])),
    (
        limits.MOST_VOLUMES,
        lambda count: pod(volumes=[{"gcePersistentDisk": {"pdName": name}} for name in names(count)]),
    ),
    (limits.MOST_DECLARED_FEATURES, lambda count: manifest("Node", status={"declaredFeatures": list(names(count))})),
    (limits.MOST_RESTART_RULES, lambda count: pod(containers=[container(restartPolicyRules=[{}] * count)])),
    (limits.MOST_TOLERATIONS, lambda count: pod(tolerations=[{"key": name} for name in names(count)])),
    (limits.MOST_TAINTS, lambda count: manifest("Node", spec={"taints": [{"key": name} for name in names(count)]})),
    (limits.MOST_TERMS, lambda count: node_affinity([{"matchExpressions": [EXISTS] * count}])),
    (
        limits.MOST_TERMS,
        lambda count: pod(
            affinity={
                "podAntiAffinity": {REQUIRED: [{"topologyKey": key, "labelSelector": {}} for key in names(count)]}
            }
        ),
    ),
    (limits.MOST_TERMS, lambda count: pod_group(subGroupPolicy=[{"name": name} for name in names(count)])),
    (limits.MOST_NODE_SELECTOR_TERMS, lambda count: node_affinity([{"matchExpressions": [EXISTS]}] * count)),
    (limits.MOST_AFFINITY_REQUIREMENTS, requirements),
    (limits.MOST_MEMBERS, lambda count: hyper_node(*[("Node", {"exactMatch": {"name": "n1"}})] * count)),
    (limits.MOST_PATTERNS, lambda count: patterns(*names(count))),
    (limits.MOST_PATTERN_CHARACTERS, lambda count: patterns("a" * count)),
    (limits.MOST_GANG_LINKS, linked),
]


def replay_each(tmp_path, events):
    """Each event meets a node, in a cluster of its own."""
    history = [each | {"cluster": f"c{index}"} for index, event in enumerate(events) for each in (NODE, event)]
    done = moorline("replay", write(tmp_path / "events", history))
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def test_events_at_each_limit_are_scheduled(tmp_path):
    events = [build(most) for most, build in COUNTS] + [asking(memory=limits.LARGEST_AMOUNT), patterns("[a-z]{1000}")]
    status, records = replay_each(tmp_path, events)
    assert status == 0, records
    decided = {record["cluster"] for record in records if record.get("status") not in (None, "Error")}
    assert decided == {f"c{index}" for index, event in enumerate(events) if event["kind"] in ("Pod", "List")}


def test_events_past_each_limit_are_dead_letters_that_name_it(tmp_path):
    cases = {f"c{index}": (f"at most {most:,} ", build(most + 1)) for index, (most, build) in enumerate(COUNTS)}
    cases[f"c{len(cases)}"] = "limit is 1e+36", asking(memory=limits.LARGEST_AMOUNT + 1)
    cases[f"c{len(cases)}"] = "at most 256 KiB", patterns(r"\pL{100}")
    status, records = replay_each(tmp_path, [event for _, event in cases.values()])
    assert (status, sorted(record["cluster"] for record in records)) == (1, sorted(cases))
    for record in records:
        assert cases[record["cluster"]][0] in record["message"]


def test_the_size_and_nesting_of_an_event(tmp_path):
    nested = [
        json.dumps(pod(note="@")).replace('"@"', "[" * depth + "]" * depth) for depth in (limits.MOST_NESTING, 10**6)
    ]
    sized = [json.dumps(of_size(limits.MOST_EVENT_BYTES + extra)) for extra in (0, 1)]
    (tmp_path / "events").write_text("\n".join([*sized, *nested, "[" + "{}," * 10**7 + "{}]"]))
    records = map(json.loads, moorline("replay", tmp_path / "events").stdout.splitlines())
    messages = {record["source"]["line"]: record["message"] for record in records if record["kind"] == "DeadLetter"}
    assert list(messages) == [2, 4, 5]
    assert ("8 MiB" in messages[2], "100 levels" in messages[4], "1,000,000" in messages[5]) == (True, True, True)


def test_the_items_of_a_list(tmp_path):
    namespaces = [{"metadata": {"name": "a"}}] * limits.MOST_ITEMS_IN_A_RECORD
    assert len(read({"kind": "NamespaceList", "items": namespaces}, KAFKA).events) == len(namespaces)
    assert "at most 50,000" in rejected({"kind": "List", "items": [*namespaces, {}]}, KAFKA).message
    too_long = {"kind": "List", "items": [0] * (limits.MOST_ITEMS_IN_A_FILE_LIST + 1)}
    assert "at most 1,000,000" in moorline("replay", write(tmp_path / "events", [too_long])).stdout


def yaml_pod(note):
    return f"kind: Pod\nmetadata: {{name: a}}\n{note}\n".encode()


def nested(depth):
    return yaml_pod("note: " + "[" * (depth - 1) + "]" * (depth - 1))


def aliased(mebibytes):
    return (
        yaml_pod("").replace(b"kind: Pod", b"kind: Other")
        + f"a: &a {'x' * 1020}\nb: [{'*a,' * 1024 * mebibytes}]".encode()
    )


def doubled(times):
    return yaml_pod("a0: &a0 x\n" + "".join(f"a{at + 1}: &a{at + 1} [*a{at}, *a{at}]\n" for at in range(times)))


def packed(size_bytes):
    return gzip.compress(b" " * size_bytes)


def clusters(count):
    return b"".join(b'{"type": "PAUSE", "cluster": "c%d"}\n' % index for index in range(count))


@pytest.mark.parametrize(
    ("build", "within", "past", "message"),
    [
        (nested, limits.MOST_NESTING, limits.MOST_NESTING + 1, "100 levels"),
        (aliased, 16, 17, "16 MiB"),
        (doubled, 10, 100, "16 MiB"),
        (packed, limits.GZIP_RATIO_FROM_BYTES, limits.GZIP_RATIO_FROM_BYTES + 1, "250 times"),
        (clusters, limits.MOST_CLUSTERS, limits.MOST_CLUSTERS + 1, "1,024 clusters"),
    ],
)
def test_the_limits_of_a_file(tmp_path, build, within, past, message):
    (tmp_path / "within").write_bytes(build(within))
    (tmp_path / "past").write_bytes(build(past))
    assert moorline("replay", tmp_path / "within").returncode == 0
    refusal = moorline("replay", tmp_path / "past")
    assert (refusal.returncode, message in refusal.stderr) == (2, True)


def test_a_line_without_end_and_too_little_memory():
    refusal = moorline("check", "/dev/zero", memory_bytes=256 * limits.MIB)
    assert (refusal.returncode, "too large for the memory" in refusal.stderr) == (2, True)


@pytest.mark.parametrize("line", [b" ", b"a: 1234\n"])
def test_the_size_of_what_is_read_in_one_piece(tmp_path, monkeypatch, line):
    monkeypatch.setattr(limits, "MOST_DOCUMENT_BYTES", limits.KIB)  # the real one takes gigabytes to reach
    path = tmp_path / "events"
    path.write_bytes(line * (limits.KIB // len(line)))
    assert len(list(read_documents(str(path)))) == bool(line.strip())
    path.write_bytes(path.read_bytes() + line)
    with pytest.raises(UnreadableFile, match="at most 1 KiB"):
        list(read_documents(str(path)))


def deep(depth):
    return configuration(leaderElection=json.loads("[" * (depth - 1) + "]" * (depth - 1)))


def tiers(count):
    return with_args("NetworkTopology", {"tiers": [{"nodeLabel": name} for name in names(count)]})


@pytest.mark.parametrize(
    ("build", "within", "past", "message"),
    [
        (deep, limits.MOST_NESTING, limits.MOST_NESTING + 1, "100 levels"),
        (tiers, limits.MOST_TIERS, limits.MOST_TIERS + 1, "at most 64"),
        (
            lambda size: configuration(leaderElection="x" * size),
            limits.MOST_CONFIG_BYTES - 200,
            limits.MOST_CONFIG_BYTES,
            "256 KiB",
        ),
        (lambda count: with_args("LoadAwareScheduling", {"usageThresholds": names(count, 1)}), 256, 257, "at most 256"),
    ],
)
def test_the_limits_of_a_configuration(tmp_path, build, within, past, message):
    assert policy_of(build(within)).profiles
    assert len(faults_of(build(past))) == 1
    refusal = moorline("check", write(tmp_path / "config", [build(past)]))
    assert (refusal.returncode, message in refusal.stderr) == (2, True)


def replay_together(tmp_path, events):
    done = moorline("replay", write(tmp_path / "events", events))
    records = map(json.loads, done.stdout.splitlines())
    return {record["pod"]["name"]: record for record in records if record["kind"] == "Decision"}, done.stderr


def test_the_depth_of_the_quota_tree(tmp_path):
    most, room = limits.MOST_QUOTA_LEVELS, {"cpu": "1"}
    parents = [
        manifests.quota(f"q{level}", room, room, parent=f"q{level - 1}" if level > 1 else "", is_parent=True)
        for level in range(1, 40 * most)
    ]
    levels = {"within": most, "past": most + 1, "far": 40 * most}
    leaves = [manifests.quota(name, room, room, parent=f"q{level - 1}") for name, level in levels.items()]
    pods = [manifests.pod(name, "100m", "0", labels={manifests.QUOTA_NAME: name}) for name in levels]
    decisions, _ = replay_together(tmp_path, [NODE, *parents, *leaves, *pods])
    assert decisions["within"]["status"] == "Scheduled"
    assert all("more than 64 levels deep" in decisions[name]["message"] for name in ("past", "far"))


@pytest.mark.parametrize("count", [limits.MOST_TIERS, limits.MOST_TIERS + 1, 40 * limits.MOST_TIERS])
def test_the_depth_of_the_network(tmp_path, count):
    chain = [manifests.hyper_node(f"n{tier + 1}", tier, [f"n{tier}"]) for tier in range(1, count + 1)]
    job = manifests.pod_group("job", 1, networkTopology={"mode": "hard", "highestTierAllowed": count})
    member = manifests.pod("member", labels={manifests.POD_GROUP: "job"})
    decisions, warnings = replay_together(tmp_path, [NODE, *chain, job, member])
    assert decisions["member"]["gang"]["hyperNode"] == "n2"
    assert ("64 tiers at most" in warnings) == (count > limits.MOST_TIERS)


def test_the_manual_has_the_value_of_every_limit():
    page = (Path(__file__).parents[1] / "docs/events.md").read_text().split("\n## Limits\n")[1]
    for name, value in vars(limits).items():
        if name.startswith("MOST_"):
            assert (limits.format_size(value) if name.endswith("_BYTES") else f"{value:,}") in page, name
