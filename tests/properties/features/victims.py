"""A crowded cluster whose victims terminate, go, come back or stay, under budgets that change."""

from tests.properties.features.load import belong_to_daemon_set
from tests.properties.features.neighbours import APPS, NAMESPACES, label, selector
from tests.properties.features.pods import instance, new_template, terminate, unbound
from tests.properties.story import Feature
from tests.scenario import eviction_result
from tests.twins.objects import allocatable, name_of
from tests.twins.preemption.victims import PREEMPTABLE


def fill_nodes(story):
    for node in story.world.nodes.values():
        room_milli = allocatable(node).get("cpu", 0) - sum(pod.request["cpu"] for pod in story.world.pods_on(node))
        while room_milli >= 1000 and len(story.world.pods_on(node)) < 5:
            made, cores = instance(story, new_template(story)), story.randint(1, min(2, room_milli // 1000))
            made["spec"]["containers"][0]["resources"] = {"requests": {"cpu": str(cores), "memory": "1Gi"}}
            made["spec"]["nodeName"] = name_of(node)
            made["spec"].pop("schedulingGates", None)
            room_milli -= 1000 * cores
            yield made


def rank(story, pod):
    pod["spec"]["priority"] = story.pick(-5, 0, 0, 10, 10, 100, 200)


def have_started(story, pod):
    pod["status"]["startTime"] = story.ago(0, 60, 60, 900)


def never_preempt(story, pod):
    pod["spec"]["preemptionPolicy"] = story.pick("Never", "Never", "PreemptLowerPriority")


def resist(story, pod):
    pod["metadata"].setdefault(story.pick("labels", "annotations"), {})[PREEMPTABLE] = story.pick(
        "false", "false", "true"
    )


def victims(story):
    return [pod for pod in story.world.pods.values() if pod.victim_since_us]


def start_to_leave(story):
    for known in story.some(victims(story)):
        changed = story.revised(known.json)
        terminate(story, changed)
        yield changed
        if known.eviction:
            yield eviction_result({"id": known.eviction, "pod": reference(known)}, evicted=True)


def leave(story):
    for known in story.some(victims(story), 0.7):
        yield story.deletion(known.json)
        if story.chance(0.5):
            yield instance(story, unbound(story, known))


def refuse_eviction(story):
    for known in story.one_of(pod for pod in victims(story) if pod.eviction):
        eviction = {"id": "superseded" if story.chance(0.2) else known.eviction, "pod": reference(known)}
        yield eviction_result(eviction, evicted=False)


def reference(pod):
    return {"namespace": pod.namespace, "name": name_of(pod.json), "uid": pod.uid}


def set_budget(story):
    namespace = story.choice(NAMESPACES)
    names = [name_of(pod.json) for pod in story.world.pods.values() if pod.namespace == namespace]
    status = {
        "disruptionsAllowed": story.pick(0, 1, 1, 2),
        "disruptedPods": dict.fromkeys(story.some(names, 0.1), story.ago(0)),
    }
    fields = {"spec": story.some({"selector": selector(story)}, 0.95), "status": story.some(status, 0.9)}
    metadata = {"namespace": namespace, "name": story.choice(APPS)}
    yield story.revised({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, **fields})


def delete_budget(story):
    for known in story.one_of(story.world.objects["PodDisruptionBudget"].values()):
        yield story.deletion(known)


FEATURE = Feature(
    opening=(fill_nodes, set_budget, set_budget),
    moves={fill_nodes: 2, start_to_leave: 5, leave: 10, refuse_eviction: 4, set_budget: 4, delete_budget: 1},
    pod_traits={
        rank: 0.75,
        label: 0.7,
        have_started: 0.6,
        never_preempt: 0.07,
        resist: 0.05,
        belong_to_daemon_set: 0.08,
    },
    arguments={"Coscheduling": lambda story: story.some({"enablePreemption": True}, 0.7)},
)
