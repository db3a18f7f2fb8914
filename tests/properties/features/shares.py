"""A sound tree whose promises add up to about the whole cluster, so that quotas borrow and reclaim."""

from tests.properties.features.pods import instance, new_template
from tests.properties.features.quotas import LEAVES, PARENTS, keep_min, protect, weigh
from tests.properties.features.victims import fill_nodes
from tests.properties.story import Feature
from tests.scenario import elastic_quota
from tests.twins.quota.amounts import DOWN
from tests.twins.quota.tree import DEFAULT, PREFIX, SYSTEM


def new_share(story, name):
    least = {"cpu": str(story.pick(0, 2, 3, 4, 4, 6, 6) * (3 if name in PARENTS else 1))} | story.some(
        {"memory": "6Gi"}, 0.3
    )
    most = {"cpu": story.pick(least["cpu"], "18", "40", "40", "40")}
    most |= story.some({"memory": "60Gi"}, 1 if "memory" in least else 0.3)
    parent = {"org": None, "dept": story.pick("org", None)}.get(name, story.pick(*PARENTS, None))
    made = elastic_quota(name, min=least, max=most, parent=parent, is_parent=name in PARENTS)
    return story.revised(story.decorate(made, [{keep_min: 0.1, weigh: 0.3}]))


def first_shares(story):
    yield from (new_share(story, name) for name in PARENTS + LEAVES)


def change_share(story):
    yield new_share(story, story.choice(PARENTS + LEAVES))


def join_team(story, pod):
    """At first one team has most pods, and so borrows."""
    is_early = not story.decisions and story.chance(0.6)
    pod["metadata"]["labels"][PREFIX + "name"] = LEAVES[0] if is_early else story.pick(*LEAVES * 5, SYSTEM, DEFAULT)


def claim_share(story):
    """Refills the nodes with one team's pods, and then has another ask for room."""
    borrower, lender = story.sample(LEAVES, 2)
    for made in fill_nodes(story):
        made["metadata"]["labels"][PREFIX + "name"] = borrower
        yield made
    template = new_template(story)
    template["metadata"]["labels"][PREFIX + "name"] = lender
    for _ in range(story.pick(1, 1, 2)):
        yield instance(story, template)


def go_down(story, node):
    node["spec"]["taints"] = [{"key": story.choice(DOWN), "effect": "NoSchedule"}]


def reclaim_args(story):
    choices = {
        "monitorAllQuotas": True,
        "delayEvictTime": story.pick("0s", "30s"),
        "enableCheckParentQuota": True,
        "disableDefaultQuotaPreemption": False,
        "enableRuntimeQuota": story.chance(0.7),
        "enableMinQuotaScale": story.chance(0.5),
    }
    return story.some(choices, 0.4) | story.some({"lendIdleAfter": story.pick("0s", "10s", "1m")}, 0.7)


FEATURE = Feature(
    opening=(first_shares,),
    moves={change_share: 5, claim_share: 14},
    node_traits={go_down: 0.08},
    pod_traits={join_team: 0.97, protect: 0.1},
    arguments={"ElasticQuota": reclaim_args},
)
