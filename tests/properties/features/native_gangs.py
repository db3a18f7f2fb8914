"""Kubernetes' own gangs, in both forms, under names that other gangs use too."""

from tests.properties.features.gangs import NAMES, NAMESPACES
from tests.properties.features.pods import instance, new_template
from tests.properties.story import Feature
from tests.scenario import native_group, workload
from tests.twins.membership import native_name

ENTRIES = ("driver", "workers")
NOT_HONOURED = {
    "schedulingConstraints": {"topology": [{"key": "rack"}]},
    "parentCompositePodGroupName": "all",
    "resourceClaims": [{"name": "link"}],
}


def new_group(story, namespace, name, minimum):
    mode = {"disruptionMode": story.pick("PodGroup", {"all": {}}, "Pod", {"single": {}})}
    made = native_group(name, minimum, **story.some(mode, 0.7), **story.some(NOT_HONOURED, 0.04))
    made["apiVersion"] = "scheduling.k8s.io/" + story.pick("v1alpha2", "v1alpha3", "v1beta1")
    made["metadata"]["namespace"] = namespace
    return story.revised(made)


def new_workload(story, namespace, name, minimum):
    made = workload(name, **dict.fromkeys(story.some(ENTRIES, 0.9), minimum))
    made["metadata"]["namespace"] = namespace
    return story.revised(made)


def submit_job(story):
    name, namespace, size = story.choice(NAMES), story.choice(NAMESPACES), story.pick(2, 2, 3, 4)
    template, define = new_template(story), story.pick(new_group, new_workload)
    template["metadata"]["namespace"] = namespace
    if define is new_group:
        template["spec"]["schedulingGroup"] = {"podGroupName": name}
    else:
        replica = story.some({"podGroupReplicaKey": story.pick("0", "1")})
        template["spec"]["workloadRef"] = {"name": name, "podGroup": story.choice(ENTRIES), **replica}
    events = story.some([define(story, namespace, name, size + story.pick(0, 0, -1, -2, 1))], 0.9)
    events += [instance(story, template) for _ in range(size)]
    story.shuffle(events)
    yield from events


def redefine(story):
    define = story.pick(new_group, new_workload)
    yield define(story, story.choice(NAMESPACES), story.choice(NAMES), story.pick(0, 1, 2, 3))


def delete_definition(story):
    objects = story.world.objects
    for known in story.one_of([*objects["Workload"].values(), *objects["PodGroup"].values()]):
        yield story.deletion(known)


def end_job(story):
    members = [pod for pod in story.world.pods.values() if native_name(pod)]
    for chosen in story.one_of(members):
        yield from (story.deletion(pod.json) for pod in members if native_name(pod) == native_name(chosen))


FEATURE = Feature(opening=(submit_job,), moves={submit_job: 5, redefine: 2, delete_definition: 2, end_job: 3})
