"""Labels, taints, declared features, host ports and images."""

from tests.properties.features.nodes import NAMES
from tests.properties.story import Feature
from tests.twins.node_affinity import PREFERRED, REQUIRED
from tests.twins.node_declared_features import RESTART_ALL, USER_NAMESPACES

LABELS = {"pool": ("a", "b"), "disk": ("ssd", "hdd"), "generation": ("3", "12", "new")}
EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule", "PreferNoSchedule")
TAINT_KEYS = ("dedicated", "spot", "node.kubernetes.io/unschedulable")
IMAGES = {"app:latest": 900_000_000, "db:1": 1_700_000_000, "registry:5000/tool:latest": 300_000_000}


def labels(story, probability):
    return {key: story.choice(values) for key, values in story.some(LABELS, probability).items()}


def label(story, node):
    node["metadata"]["labels"] |= labels(story, 0.8)


def taint(story, node):
    node["spec"]["taints"] = [
        {"key": key, "effect": story.choice(EFFECTS)} | story.some({"value": story.pick("x", "y", "5", "12")})
        for key in story.some(TAINT_KEYS)
    ]


def toggle_cordon(story, node):
    node["spec"]["unschedulable"] = not node["spec"].get("unschedulable")


def hold_images(story, node):
    images = story.some(IMAGES).items()
    node["status"]["images"] = [{"names": [name], "sizeBytes": size // story.pick(1, 1, 3)} for name, size in images]


def tolerate(story, pod):
    pod["spec"]["tolerations"] = [
        toleration(story, key) | story.some({"effect": story.choice(EFFECTS)}) for key in story.some(TAINT_KEYS)
    ]


def toleration(story, key):
    comparing = {"key": key, "operator": story.pick("Gt", "Lt"), "value": story.pick("-1", "5", "7", "12", "x")}
    by_key = {"key": key, "operator": "Exists"}
    return story.pick(by_key, {"key": key, "value": "x"}, {"key": key}, {"operator": "Exists"}, comparing)


def declare_features(story, node):
    node["status"]["declaredFeatures"] = story.some([RESTART_ALL, USER_NAMESPACES, "SomethingElse"], 0.7)


def use_features(story, pod):
    if story.chance(0.5):
        container = story.choice(pod["spec"]["containers"] + pod["spec"].get("initContainers", []))
        container["restartPolicyRules"] = [{"action": story.pick("RestartAllContainers", "Restart")}]
    pod["spec"] |= story.some({"hostNetwork": True, "hostUsers": story.chance(0.2)}, 0.7)


def select_nodes(story, pod):
    pod["spec"]["nodeSelector"] = labels(story, 0.3)


def have_node_affinity(story, pod):
    pod["spec"].setdefault("affinity", {})["nodeAffinity"] = node_affinity(story)


def node_affinity(story):
    required = {"nodeSelectorTerms": [term(story) for _ in range(story.randint(1, 3))]}
    preferred = [{"weight": story.randint(1, 100), "preference": term(story)} for _ in range(story.randint(1, 3))]
    return story.some({REQUIRED: required, PREFERRED: preferred}, 0.6)


def term(story):
    by_name = {"key": "metadata.name", "operator": story.pick("In", "NotIn"), "values": [story.choice(NAMES)]}
    expressions = [expression(story) for _ in range(story.pick(1, 1, 2))]
    return story.some({"matchExpressions": expressions}, 0.85) | story.some({"matchFields": [by_name]}, 0.2)


def expression(story):
    key, operator = story.pick(*LABELS), story.pick("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
    if operator in ("Gt", "Lt"):
        return {"key": "generation", "operator": operator, "values": [story.pick("3", "5", "12")]}
    values = {"values": story.sample(LABELS[key], story.randint(1, 2))} if operator in ("In", "NotIn") else {}
    return {"key": key, "operator": operator, **values}


def use_host_port(story, pod):
    port = {"containerPort": 80} | story.some({"hostPort": story.pick(80, 443)}, 0.8)
    port |= story.some({"protocol": story.pick("TCP", "UDP"), "hostIP": story.pick("0.0.0.0", "10.0.0.1", "10.0.0.2")})
    story.choice(pod["spec"]["containers"] + pod["spec"].get("initContainers", []))["ports"] = [port]
    pod["spec"]["hostNetwork"] = story.chance(0.3)


def use_another_image(story, pod):
    pod["spec"]["containers"][0]["image"] = story.pick("db:1", "db", "registry:5000/tool", "app:latest")


FEATURE = Feature(
    node_traits={label: 0.9, taint: 0.4, toggle_cordon: 0.1, hold_images: 0.6, declare_features: 0.7},
    pod_traits={
        tolerate: 0.4,
        select_nodes: 0.2,
        have_node_affinity: 0.3,
        use_host_port: 0.25,
        use_another_image: 0.4,
        use_features: 0.1,
    },
    arguments={"NodeAffinity": lambda story: story.some({"addedAffinity": node_affinity(story)}, 0.4)},
)
