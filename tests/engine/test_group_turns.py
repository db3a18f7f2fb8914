from tests.scenario import (
    Scenario,
    deleted,
    elastic_quota,
    members,
    node,
    of_kind,
    placements,
    pod,
    pod_group,
    policy,
    profile,
    statuses,
)

IN_GANG = {"scheduling.x-k8s.io/pod-group": "g"}
GANGS_PREEMPT = policy(profile(Coscheduling={"enablePreemption": True}))


def test_a_member_may_use_room_that_only_a_higher_member_could_make():
    scenario = Scenario()
    scenario.at(0, GANGS_PREEMPT, node("n1"), pod("victim", cpu="10", nodeName="n1", priority=3))

    gang = [pod("lead", cpu="5", priority=5, labels=IN_GANG), pod("work", cpu="5", labels=IN_GANG)]

    assert statuses(scenario.at(1, pod_group("g", 2), *gang)) == {"lead": "Preempting", "work": "Preempting"}


def test_room_too_small_for_a_member_can_still_complete_a_preempting_gangs_min_resources():
    scenario, small = Scenario(), pod("small", cpu="4", nodeName="n2", priority=9)
    running = [pod("victim", cpu="10", nodeName="n1"), pod("large", cpu="6", nodeName="n2", priority=9), small]
    gang = [pod_group("g", 2, minResources={"cpu": "14"}), *members("g", 2, cpu="5", priority=5)]
    records = scenario.at(0, GANGS_PREEMPT, node("n1"), node("n2"), *running, *gang)
    assert set(statuses(records).values()) == {"Unschedulable"}

    assert statuses(scenario.at(1, deleted(small))) == {"g-0": "Preempting", "g-1": "Preempting"}


def test_a_member_missed_in_the_winning_rack_takes_other_room_within_the_limit_at_once():
    tiers = profile(NetworkTopology={"tiers": [{"nodeLabel": "rack"}, {"nodeLabel": "spine"}]})
    nodes = [node(name, cpu=cpu, labels={"rack": name, "spine": "s"}) for name, cpu in (("n0", "4"), ("n1", "3"))]
    job = pod_group("g", 2, networkTopology={"mode": "hard", "highestTierAllowed": 2})
    gang = [pod("a", cpu="3", priority=3, labels=IN_GANG), pod("b", cpu="3", labels=IN_GANG), pod("c", labels=IN_GANG)]

    assert placements(Scenario().at(0, policy(tiers), *nodes, job, *gang)).keys() == {"a", "b", "c"}


def test_a_whole_gangs_evictions_come_in_one_order_however_its_members_arrived():
    def evicted(order):
        gang = members("g", 3, cpu="3", nodeName="n1")
        claimant = pod("owner", cpu="9", labels={"quota.scheduling.koordinator.sh/name": "lender"})
        quotas = [elastic_quota("default"), elastic_quota("lender", min={"cpu": "10"})]
        records = Scenario().at(0, node("n1"), *quotas, pod_group("g", 3), *(gang[index] for index in order), claimant)
        return [each["pod"]["name"] for each in of_kind("Eviction", records)]

    assert evicted([0, 1, 2]) == evicted([2, 0, 1]) == ["g-0", "g-1", "g-2"]


def test_any_number_of_hosts_too_small_for_the_whole_gang_hide_none_that_fits_it():
    term = {"topologyKey": "host", "labelSelector": {"matchLabels": {"scheduling.x-k8s.io/pod-group": "job"}}}
    together = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    small = [node(f"a{i}", cpu="8", memory="100000Mi", labels={"host": f"a{i}"}) for i in range(40)]
    large = node("z", cpu="100", labels={"host": "z"}), pod("other", cpu="88", memory="7000Mi", nodeName="z")
    gang = members("job", 2, cpu="6", affinity=together)[0], members("job", 2, cpu="5", affinity=together)[1]

    assert placements(Scenario().at(0, *small, *large, pod_group("job", 2), *gang)) == {"job-0": "z", "job-1": "z"}
