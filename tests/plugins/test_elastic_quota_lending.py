"""Two teams each ask for 6 of 8 idle CPUs."""

from tests.engine.test_holds import in_quota
from tests.scenario import QUOTA_PREFIX, Scenario, elastic_quota, node, placements, policy, profile, timestamp


def waiting(*others, lends=True, b_asks=True):
    a, b = (elastic_quota(name, min={"cpu": "4"}, max={"cpu": "8"}) for name in "ab")
    b["metadata"]["labels"][QUOTA_PREFIX + "allow-lent-resource"] = str(lends).lower()
    pods = [in_quota("a", "first", cpu="6"), *([in_quota("b", "second", cpu="6")] if b_asks else [])]
    scenario = Scenario()
    assert placements(scenario.at(0, *others, node("n1", cpu="8"), a, b, *pods)) == {}
    return scenario


def lending(scenario):
    return scenario.engine.why("default/first")["lending"]


def test_why_gives_the_time_at_which_the_first_is_placed():
    scenario = waiting()
    assert lending(scenario) == {"from": timestamp(300), "obstacles": []}

    seconds, records = scenario.idle_until_records()

    assert (seconds, placements(records)) == (300, {"first": "n1"})


def test_why_says_that_the_policy_lends_nothing():
    assert lending(waiting(policy(profile(ElasticQuota={"lendIdleAfter": "-1s"}))))["from"] is None


def test_why_names_a_min_that_is_not_lent():
    assert lending(waiting(lends=False, b_asks=False))["obstacles"] == ["the idle cpu is a min that is not lent"]


def test_pods_that_differ_only_in_labels_are_refused_together_and_lent_to_in_queue_order():
    scenario = waiting(lends=False, b_asks=False)
    indexed = [in_quota("a", f"a{index}", cpu="5") for index in range(4)]
    for index, each in enumerate(indexed):
        each["metadata"]["labels"]["index"] = str(index)
    scenario.at(0, *reversed(indexed))
    assert placements(scenario.at(300)) == {}

    keeps_less = elastic_quota("b", min={"cpu": "4"}, max={"cpu": "8"})

    assert placements(scenario.at(301, keeps_less)) == {"a0": "n1"}
