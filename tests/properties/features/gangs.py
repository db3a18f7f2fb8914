"""Jobs that declare their gang in every way, arrive in parts, and link up with others."""

from tests.properties.features.load import annotate
from tests.properties.features.pods import instance, live_pods, new_template, resize, unbound
from tests.properties.features.priorities import CLASSES
from tests.properties.story import Feature
from tests.twins.gang.attempt import INDEX_KEYS
from tests.twins.gang.definition import COUNTED, INLINE_KEYS, KEYS, OLD_PREFIX, PREFIX, TASK, key_used

NAMES = ("train", "eval", "ps")
NAMESPACES = ("a", "a", "a", "default")
TASKS = ("chief", "worker")
VERSIONS = ("scheduling.sigs.k8s.io/v1alpha1", "scheduling.x-k8s.io/v1alpha1", "scheduling.volcano.sh/v1beta1")


def mark(thing, where, key, value):
    thing["metadata"].setdefault(where, {})[key] = value


def choose_policy(story, definer):
    annotate(definer, story.pick(PREFIX, OLD_PREFIX) + "match-policy", story.pick(*COUNTED, *COUNTED, "other"))


def link(story, definer):
    malformed = story.pick("[", '["train"]', '{"a/ps": 1}', "[1]", "")
    listed = [f"a/{name}" for name in story.some(NAMES)]
    annotate(definer, PREFIX + "groups", malformed if story.chance(0.15) else listed)


def new_group(story, namespace, name, minimum):
    resources = {"cpu": story.pick("2", "9"), "memory": "6Gi", "pods": "4", "count/pods": "999", "limits.cpu": "999"}
    spec = story.some({"minMember": minimum}, 0.95)
    spec |= story.some({"minTaskMember": {task: story.pick(1, 1, 2) for task in story.some(TASKS, 0.7)}}, 0.3)
    spec |= story.some({"minResources": story.some(resources)}, 0.3)
    metadata = {"namespace": namespace, "name": name}
    spec |= story.some({"priorityClassName": story.choice(CLASSES)}, 0.4)
    made = {"apiVersion": story.choice(VERSIONS), "kind": "PodGroup", "metadata": metadata, "spec": spec}
    return story.revised(story.decorate(made, [{choose_policy: 0.5, link: 0.2}]))


def join(story, pod, name, minimum):
    key = story.choice(KEYS)
    mark(pod, *key, name)
    if key in INLINE_KEYS or story.chance(0.1):
        where = story.pick(("labels", OLD_PREFIX + "min-available"), ("annotations", PREFIX + "min-available"))
        mark(pod, *where, story.pick("two", "-1", str(2**31)) if story.chance(0.1) else str(minimum))
        story.decorate(pod, [{choose_policy: 0.5, link: 0.2}])
    return key


def take_task(story, pod):
    mark(pod, story.pick("annotations", "labels"), TASK, story.choice(TASKS))


def take_index(story, pod):
    annotate(pod, story.choice(INDEX_KEYS), story.pick("0", "2", "10", "last"))


def take_priority(story, pod):
    pod["spec"]["priority"] = story.pick(-5, 100)


def submit_job(story):
    name, namespace, size = story.choice(NAMES), story.choice(NAMESPACES), story.pick(2, 2, 3, 4, 5)
    minimum, template = size + story.pick(0, 0, 0, -1, -2, 1), new_template(story)
    template["metadata"]["namespace"] = namespace
    needs_group = join(story, template, name, minimum) not in INLINE_KEYS
    events = story.some([new_group(story, namespace, name, minimum)], 0.85 if needs_group else 0.1)
    variety = story.pick({}, {resize: 0.6}, {resize: 0.4, take_priority: 0.3})
    traits = [{take_task: 0.7, take_index: 0.4}, variety]
    events += [story.decorate(instance(story, template), traits) for _ in range(size)]
    story.shuffle(events)
    yield from events


def members(story):
    return [pod for pod in story.world.pods.values() if key_used(pod)]


def add_member(story):
    for known in story.one_of(members(story)):
        yield story.decorate(instance(story, unbound(story, known)), [{take_task: 0.5}])


def end_job(story):
    """Makes room, and lets a later job of the same name start from nothing."""
    for chosen in story.one_of(members(story)):
        where, key = key_used(chosen)
        name = chosen.json["metadata"][where][key]
        for known in members(story):
            if known.json["metadata"].get(where, {}).get(key) == name:
                yield story.deletion(known.json)


def move_pod(story):
    for known in story.one_of(live_pods(story)):
        changed = story.revised(known.json)
        join(story, changed, story.pick(*NAMES, ""), story.pick(1, 2, 3))
        yield changed


def set_group(story):
    yield new_group(story, story.choice(NAMESPACES), story.choice(NAMES), story.pick(0, 1, 2, 3))


def delete_group(story):
    for known in story.one_of(story.world.objects["PodGroup"].values()):
        yield story.deletion(known)


def gang_args(story):
    return story.some({"defaultMatchPolicy": story.pick(*COUNTED)}) | story.some({"gangAwareVictims": False}, 0.15)


FEATURE = Feature(
    opening=(submit_job,),
    moves={submit_job: 8, add_member: 4, end_job: 5, move_pod: 2, set_group: 4, delete_group: 2},
    arguments={"Coscheduling": gang_args},
)
