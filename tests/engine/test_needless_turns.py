"""A change gives turns only to the pods that it could help, and to all of those."""

import pytest

from streams.demo.manifests import hyper_node
from streams.engine.groups.attempt import Attempt
from tests.scenario import Restarting, Scenario, deleted, members, node, placements, pod, statuses, volcano_group
from tests.searches import record_searches

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
NOT_READY = [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]


@pytest.fixture(params=[Scenario, Restarting])
def scenario(request):
    return request.param(explain=False)


@pytest.fixture
def tried(monkeypatch):
    return record_searches(monkeypatch)


def away_from(selector, key=HOST, **fields):
    term = {"topologyKey": key, "labelSelector": selector, **fields}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def host(name, zone="a", **fields):
    return node(name, labels={HOST: name, ZONE: zone}, **fields)


def test_labels_that_no_selector_reads_do_not_give_each_pod_a_turn(scenario, tried):
    waiting = [pod(f"job-{index:02}", cpu="10", labels={"index": str(index)}) for index in range(20)]
    scenario.at(0, host("n1"), pod("db", cpu="10", nodeName="n1"), *waiting)
    assert tried == ["job-00"]
    assert placements(scenario.at(1, deleted(pod("db")))) == {"job-00": "n1"}
    assert tried[1:] == ["job-00", "job-01"]


def test_a_label_tells_waiting_pods_apart_once_a_selector_reads_it(scenario):
    waiting = [pod(f"job-{index}", cpu="5", labels={"index": str(index)}) for index in range(3)]
    scenario.at(0, host("n1"), pod("db", cpu="9", nodeName="n1"), *waiting)
    picky = away_from({"matchExpressions": [{"key": "index", "operator": "In", "values": ["0", "1"]}]})
    scenario.at(1, pod("picky", nodeName="n1", affinity=picky))
    assert placements(scenario.at(2, deleted(pod("db")))) == {"job-2": "n1"}


def test_pods_of_other_sizes_sleep_on_once_the_room_is_taken(scenario, tried):
    waiting = [pod(f"web-{index:02}", cpu=f"{6000 + index}m") for index in range(20)]
    scenario.at(0, host("n1"), pod("db", cpu="10", nodeName="n1"), *waiting)
    tried.clear()
    assert placements(scenario.at(1, deleted(pod("db")))) == {"web-00": "n1"}
    assert tried == ["web-00"]


def test_a_node_that_joins_is_no_news_until_it_is_ready(scenario, tried):
    scenario.at(0, host("n1"), pod("db", cpu="10", nodeName="n1"), pod("a", cpu="6"), pod("b", cpu="7"))
    tried.clear()
    assert scenario.at(1, host("n2", taints=NOT_READY)) == tried == []
    assert statuses(scenario.at(2, host("n2"))) == {"a": "Scheduled"}
    assert tried == ["a"]


def test_a_pod_that_tolerates_the_taint_takes_the_new_node(scenario):
    scenario.at(0, host("n1"), pod("db", cpu="10", nodeName="n1"), pod("agent", tolerations=[{"operator": "Exists"}]))
    assert placements(scenario.at(1, host("n2", taints=NOT_READY))) == {"agent": "n2"}


def test_the_status_follows_the_first_and_the_last_node_that_is_large_enough(scenario):
    assert statuses(scenario.at(0, host("n1"), pod("big", cpu="15"))) == {"big": "UnschedulableAndUnresolvable"}
    records = scenario.at(1, host("n2", cpu="20"), pod("db", cpu="20", nodeName="n2"))
    assert statuses(records) == {"big": "Unschedulable"}
    assert statuses(scenario.at(2, deleted(host("n2")))) == {"big": "UnschedulableAndUnresolvable"}


@pytest.mark.parametrize("change", [host("n1", "b"), node("n1"), deleted(host("n1"))])
def test_a_pod_stops_repelling_from_a_zone_that_its_node_has_left(scenario, change):
    picky = pod("picky", cpu="10", nodeName="n1", affinity=away_from({"matchLabels": {"app": "web"}}, ZONE))
    records = scenario.at(0, host("n1"), host("n2"), picky, pod("web", labels={"app": "web"}))
    assert statuses(records) == {"web": "Unschedulable"}
    assert placements(scenario.at(1, change)) == {"web": "n2"}


def test_a_pod_starts_repelling_when_its_node_gains_the_key(scenario):
    picky = pod("picky", cpu="10", nodeName="n1", affinity=away_from({"matchLabels": {"app": "web"}}, ZONE))
    scenario.at(0, node("n1"), host("n2"), picky)
    assert statuses(scenario.at(1, host("n1"), pod("web", labels={"app": "web"}))) == {"web": "Unschedulable"}


def test_tenants_keep_off_each_others_nodes_by_two_mismatching_keys(scenario):
    apart = away_from({}, mismatchLabelKeys=["tenant", "tier"])

    def tenant(name, **labels):
        return pod(name, labels=labels, affinity=apart)

    scenario.at(0, host("n1"), tenant("first", tenant="a", tier="web"))
    same = [tenant("same-tenant", tenant="a", tier="db"), tenant("same-both", tenant="a", tier="web")]
    assert placements(scenario.at(1, *same)) == {"same-tenant": "n1", "same-both": "n1"}
    others = [tenant("other", tenant="b", tier="web"), pod("plain"), pod("plain-a", labels={"tenant": "a"})]
    assert placements(scenario.at(2, *others)) == {"plain-a": "n1"}


@pytest.fixture
def racks_tried(monkeypatch):
    domains, run = set(), Attempt.run
    monkeypatch.setattr(Attempt, "run", lambda self, *rest: domains.add(self._domain) or run(self, *rest))
    return domains


def racks_and_a_gang(workers, launcher):
    names = [f"n{index}" for index in range(8)]
    racks = [hyper_node(f"rack-{first}", 1, names[first : first + 2]) for first in range(0, 8, 2)]
    group = volcano_group("job", 3, networkTopology={"mode": "hard", "highestTierAllowed": 1})
    launcher["metadata"] |= {"labels": workers[0]["metadata"]["labels"]}
    return [*map(host, names), *racks, group, *workers, launcher]


def test_a_gang_whose_launcher_fits_beside_no_worker_tries_one_rack(scenario, racks_tried):
    records = scenario.at(0, *racks_and_a_gang(members("job", 2, cpu="8"), pod("launcher", cpu="3")))
    assert set(statuses(records).values()) == {"Unschedulable"}
    assert len(racks_tried) == 1
    assert placements(scenario.at(1, host("n5", cpu="11"))).keys() == {"job-0", "job-1", "launcher"}


def test_a_gang_whose_launcher_needs_the_workers_port_tries_one_rack(scenario, racks_tried):
    workers, launcher = members("job", 2, cpu="8"), pod("launcher")
    for each in (*workers, launcher):
        each["spec"]["containers"][0]["ports"] = [{"containerPort": 22, "hostPort": 22}]
    assert set(statuses(scenario.at(0, *racks_and_a_gang(workers, launcher))).values()) == {"Unschedulable"}
    assert len(racks_tried) == 1


def test_a_gang_that_failed_in_every_rack_tries_again_only_where_a_pod_left(scenario, racks_tried):
    workers = members("job", 2, cpu="8")
    launcher = pod("launcher", affinity=away_from({"matchLabels": workers[0]["metadata"]["labels"]}))
    scenario.at(0, *racks_and_a_gang(workers, launcher), pod("small", nodeName="n0"))
    assert len(racks_tried) == 4
    racks_tried.clear()
    assert statuses(scenario.at(1, deleted(pod("small")))) == {}
    assert len(racks_tried) == 1
