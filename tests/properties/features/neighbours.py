"""Pods that spread out, gather and avoid one another, across namespaces and Services that come and go."""

from tests.properties.story import Feature
from tests.twins.node_affinity import PREFERRED, REQUIRED
from tests.twins.pod_affinity import AFFINITY, ANTI_AFFINITY
from tests.twins.topology_spread import HOSTNAME, SPREAD_OWNERS, ZONE

APPS = ("web", "db")
NAMESPACES = ("default", "a", "a-b")
KEYS = (HOSTNAME, ZONE, "rack")
ACTIONS = ("DoNotSchedule", "ScheduleAnyway")


def locate(story, node):
    places = {
        HOSTNAME: node["metadata"]["name"],
        ZONE: story.pick("east", "west", "north"),
        "rack": story.pick("1", ""),
    }
    others = {key: value for key, value in node["metadata"]["labels"].items() if key not in KEYS}
    node["metadata"]["labels"] = others | story.some(places, 0.9)


def label(story, pod):
    pod["metadata"]["labels"] |= {"app": story.choice(APPS)} | story.some({"release": story.pick("1", "2")})


def be_owned(story, pod):
    version, kind = story.pick(*SPREAD_OWNERS, ("batch/v1", "Job"))
    owner = {"apiVersion": version, "kind": kind, "name": story.choice(APPS), "uid": "uid-owner"}
    pod["metadata"]["ownerReferences"] = [owner | {"controller": story.chance(0.9)}]


def selector(story):
    operator = story.pick("In", "NotIn", "Exists", "DoesNotExist")
    values = {"values": [story.choice(APPS)]} if operator.endswith("In") else {}
    by_expression = {"matchExpressions": [{"key": "app", "operator": operator, **values}]}
    return story.pick(*({"matchLabels": {"app": app}} for app in APPS * 2), by_expression, by_expression, {})


def constraints(story):
    policies = {field: story.pick("Honor", "Ignore") for field in ("nodeAffinityPolicy", "nodeTaintsPolicy")}
    return [
        {"topologyKey": key, "whenUnsatisfiable": action, "maxSkew": story.pick(1, 1, 2)} | story.some(policies, 0.3)
        for key, action in story.sample([(key, action) for key in KEYS for action in ACTIONS], story.pick(1, 1, 2, 3))
    ]


def spread(story, pod):
    pod["spec"]["topologySpreadConstraints"] = constraints(story)
    for constraint in pod["spec"]["topologySpreadConstraints"]:
        if story.chance(0.95):
            constraint |= {"labelSelector": selector(story)} | story.some({"matchLabelKeys": ["release"]}, 0.2)
        if constraint["whenUnsatisfiable"] == "DoNotSchedule":
            constraint |= story.some({"minDomains": story.pick(2, 3)}, 0.2)


def term(story):
    by_name = {"matchLabels": {"kubernetes.io/metadata.name": "a"}}
    reach = {"namespaceSelector": story.pick({}, {}, {"matchLabels": {"team": "x"}}, by_name)}
    made = (
        {"topologyKey": story.choice(KEYS)}
        | story.some(reach)
        | story.some({"namespaces": story.some(NAMESPACES)}, 0.3)
    )
    if story.chance(0.95):
        keys = {story.pick("matchLabelKeys", "mismatchLabelKeys"): ["release"]}
        made |= {"labelSelector": selector(story)} | story.some(keys, 0.2)
    return made


def rules(story):
    required = [term(story) for _ in range(story.pick(1, 1, 2))]
    preferred = [{"weight": story.randint(1, 100), "podAffinityTerm": term(story)} for _ in range(story.pick(1, 2))]
    return story.some({REQUIRED: required, PREFERRED: preferred}, 0.6)


def gather(story, pod):
    pod["spec"].setdefault("affinity", {})[AFFINITY] = rules(story)


def avoid(story, pod):
    pod["spec"].setdefault("affinity", {})[ANTI_AFFINITY] = rules(story)


def relabel(story):
    for known in story.one_of(story.world.pods.values()):
        changed = story.revised(known.json)
        label(story, changed)
        yield changed


def set_namespace(story):
    metadata = {"name": story.choice(NAMESPACES), "labels": {"team": story.pick("x", "x", "y")}}
    yield story.revised({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})


def delete_namespace(story):
    for known in story.one_of(story.world.objects["Namespace"].values()):
        yield story.deletion(known)


def set_service(story):
    metadata = {"namespace": story.pick("default", *NAMESPACES), "name": story.pick("front", "back", "canary")}
    selector = story.some({"app": story.choice(APPS)}, 0.8) | story.some({"release": story.pick("1", "2")}, 0.3)
    yield story.revised({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"selector": selector}})


def delete_service(story):
    for known in story.one_of(story.world.objects["Service"].values()):
        yield story.deletion(known)


def spread_args(story):
    return story.pick(
        {}, {"defaultingType": "List"}, {"defaultingType": "List", "defaultConstraints": constraints(story)}
    )


def affinity_args(story):
    return story.some({"hardPodAffinityWeight": story.pick(0, 40), "ignorePreferredTermsOfExistingPods": True}, 0.4)


FEATURE = Feature(
    opening=(set_namespace, set_service, set_service),
    moves={relabel: 4, set_namespace: 3, delete_namespace: 1, set_service: 3, delete_service: 1},
    node_traits={locate: 0.97},
    pod_traits={label: 0.85, be_owned: 0.4, spread: 0.3, gather: 0.2, avoid: 0.25},
    arguments={"PodTopologySpread": spread_args, "InterPodAffinity": affinity_args},
)
