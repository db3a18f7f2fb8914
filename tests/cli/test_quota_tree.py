from streams.demo.manifests import QUOTA_NAME, deleted, node, pod, quota
from tests.cli.test_replay import records, replay
from tests.replay.histories import added, at, write
from tests.schema_check import validate_record


def tree(tmp_path, *events):
    result = replay(write(tmp_path / "events.jsonl", *events))
    for record in records(result):
        validate_record(record)
    return result.stderr.splitlines()[3:]


def cpu_quota(name, minimum="2", **place):
    return quota(name, {"cpu": minimum}, {"cpu": "8"}, **place)


def test_children_stand_under_their_parent_with_min_runtime_and_used(tmp_path):
    quotas = cpu_quota("vision", parent="org"), cpu_quota("speech", parent="org"), cpu_quota("org", "4", is_parent=True)
    assert tree(tmp_path, node("n1"), *quotas, pod("a", "3", labels={QUOTA_NAME: "vision"})) == [
        "QUOTA     RESOURCE  MIN  RUNTIME  USED",
        "org       cpu         4        3     3",
        "  speech  cpu         2        0     0",
        "  vision  cpu         2        3     3",
    ]


def test_a_deleted_quota_is_left_out_and_with_none_left_there_is_no_table(tmp_path):
    history = [added(cpu_quota("a"), 1), cpu_quota("b"), deleted(cpu_quota("a")) | {"time": at(2)}]
    assert [line.split()[0] for line in tree(tmp_path, *history)] == ["QUOTA", "b"]
    assert tree(tmp_path, *history, deleted(cpu_quota("b"))) == []


def test_the_quotas_of_a_cycle_are_shown_with_their_problem(tmp_path):
    _, *lines = tree(tmp_path, cpu_quota("a", parent="b", is_parent=True), cpu_quota("b", parent="a", is_parent=True))
    assert [line[0] for line in lines] == ["a", "b"]
    assert all("cycle" in line for line in lines)


def test_a_built_in_quota_is_shown_while_it_is_used_and_bytes_get_a_unit(tmp_path):
    lines = tree(tmp_path, node("n1"), quota("idle", {}, {}), pod("a", "1500m", "1536Mi"))
    assert [line.split() for line in lines[1:]] == [
        ["idle", "-"],
        ["koordinator-default-quota", "cpu", "0", "unlimited", "1500m"],
        ["memory", "0", "unlimited", "1.5Gi"],
    ]


def test_each_cluster_has_its_own_table_and_a_long_one_is_cut(tmp_path):
    many = [added(cpu_quota(f"q{number:02}"), cluster="east") for number in range(53)]
    lines = tree(tmp_path, cpu_quota("solo"), *many)
    assert lines[1].startswith("solo") and lines[3].startswith("QUOTA (east)")
    assert lines[-2].startswith("q49") and lines[-1].startswith("and 3 more quotas")
