from streams.demo.manifests import POD_GROUP, deleted, hyper_node, node, pod, pod_group
from tests.cli.test_replay import replay
from tests.replay.histories import write

NETWORK = [
    *(node(f"n{number}", cpu="1") for number in range(5)),
    hyper_node("r0", 1, ["n0", "n1"]),
    hyper_node("r1", 1, ["n2", "n3"]),
    hyper_node("spine", 2, ["r0", "r1"]),
]


def drawn(tmp_path, *events):
    return replay("--topology", write(tmp_path / "events.jsonl", *events)).stderr.splitlines()[3:]


def job(name, size, cpu="1", **spec):
    members = [pod(f"{name}-{number}", cpu, labels={POD_GROUP: name}, **spec) for number in range(size)]
    return [pod_group(name, size, networkTopology={"mode": "soft"}), *members]


def test_each_member_stands_in_the_lowest_domain_of_its_node(tmp_path):
    assert drawn(tmp_path, *NETWORK, *job("a", 3), *job("b", 1, nodeName="n4")) == [
        "DOMAIN       TIER  NODES  JOB        MEMBERS",
        "(all nodes)            5  default/b  b-0 on n4",
        "  spine         2      4",
        "    r0          1      2  default/a  a-0 on n0, a-1 on n1",
        "    r1          1      2  default/a  a-2 on n2",
    ]


def test_jobs_that_share_a_domain_get_a_line_each_and_a_long_list_is_cut(tmp_path):
    lines = drawn(tmp_path, *NETWORK, *job("a", 6, "1m", nodeName="n0"), *job("b", 1, "1m", nodeName="n1"))
    assert lines[3].endswith("a-3 on n0 and 2 more")
    assert lines[4].split() == ["default/b", "b-0", "on", "n1"]


def test_members_on_a_deleted_node_are_left_out_and_a_cluster_needs_no_domain(tmp_path):
    lines = drawn(tmp_path, node("n0"), *job("a", 1, nodeName="n0"), deleted(node("n0")))
    assert [line.split() for line in lines[1:]] == [["(all", "nodes)", "0"]]
