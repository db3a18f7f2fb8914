"""Configurations: several profiles, plugins switched and weighted, and each feature's arguments."""

from tests.properties.features.nodes import NAMES
from tests.properties.story import Feature
from tests.scenario import policy
from tests.twins.scheduler import TWINS

FOR_DEVICES = ("DynamicResources", "DeviceShare")
PLUGINS = [twin.NAME for twin in TWINS if twin.NAME not in FOR_DEVICES]
PREEMPTING = ("DefaultPreemption", "ElasticQuota")


def change_policy(story):
    names = story.pick(["default-scheduler"], ["default-scheduler", "batch"], ["batch", "default-scheduler", "spare"])
    backoff = story.pick({}, {}, {"podInitialBackoffSeconds": 5, "podMaxBackoffSeconds": 15})
    yield policy(*(new_profile(story, name) for name in names), **backoff)


def new_profile(story, name):
    plugins = {point: switches(story) for point in story.some(["multiPoint", "filter", "score"], 0.3)}
    plugins |= story.some({"preFilter": {"disabled": [{"name": story.pick("ElasticQuota", "Coscheduling")}]}}, 0.1)
    plugins["postFilter"] = {"disabled": [{"name": name} for name in story.some(PREEMPTING, 0.15)]}
    given = {"Coscheduling": {"holdRoomAfterSeconds": 0}}  # no twin earmarks
    for feature in story.features:
        for plugin, make in story.some(feature.arguments, 0.8).items():
            given[plugin] = given.get(plugin, {}) | make(story)
    return {
        "schedulerName": name,
        "plugins": plugins,
        "pluginConfig": [{"name": plugin, "args": args} for plugin, args in given.items()],
    }


def switches(story):
    has_gpus = any("DeviceShare" in feature.arguments for feature in story.features)
    names = [*PLUGINS, *(FOR_DEVICES if has_gpus else ())]
    return {
        "enabled": [{"name": name, "weight": story.pick(0, 1, 2, 7)} for name in story.some(names, 0.3)],
        "disabled": [{"name": name} for name in story.some(names, 0.12) + story.some(["*"], 0.05)],
    }


def name_a_scheduler(story, pod):
    pod["spec"]["schedulerName"] = story.pick("default-scheduler", "batch", "batch", "spare", "someone-else")
    pod["status"] |= story.some({"nominatedNodeName": story.choice(NAMES)})


def renominate(story):
    for known in story.one_of(pod for pod in story.world.pods.values() if "nominatedNodeName" in pod.json["status"]):
        changed = story.revised(known.json)
        changed["status"]["nominatedNodeName"] = story.pick("", *NAMES)
        yield changed


FEATURE = Feature(
    opening=(change_policy,), moves={change_policy: 1, renominate: 1}, pod_traits={name_a_scheduler: 0.25}
)
