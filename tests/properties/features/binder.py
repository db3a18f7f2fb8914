"""A binder that is slow, refuses, repeats itself, and is now and then beaten by another scheduler."""

from tests.properties.features.nodes import NAMES
from tests.properties.features.pods import live_pods, set_condition
from tests.properties.story import Feature
from tests.scenario import bind_result


def held_pods(story):
    return [pod for pod in story.world.pods.values() if pod.held]


def bound_to(story, pod, node_name):
    changed = story.revised(pod.json)
    changed["spec"]["nodeName"] = node_name
    if story.chance(0.7):
        set_condition(story, changed, "PodScheduled")
    return changed


def bind(story):
    for pod in story.some(held_pods(story)):
        events = [bound_to(story, pod, pod.node), *story.some([bind_result(pod.decision, bound=True)])]
        story.shuffle(events)
        yield from events


def bind_elsewhere(story):
    for pod in story.one_of(pod for pod in live_pods(story) if not pod.bound):
        yield bound_to(story, pod, story.choice(NAMES))


def refuse(story):
    """Prefers a pod that was refused before, to reach the backoff."""
    held = held_pods(story)
    for pod in story.one_of([pod for pod in held if pod.refusals] or held):
        result = bind_result(pod.decision, bound=False, message="denied by a webhook")
        if story.chance(0.2):
            del result["decision"]
        yield result


def refuse_superseded(story):
    standing = [pod.decision for pod in held_pods(story)]
    for decision in story.one_of(
        each for each in story.decisions if each["status"] == "Scheduled" and each not in standing
    ):
        yield bind_result(decision, bound=False, message="too late")


FEATURE = Feature(moves={bind: 7, bind_elsewhere: 2, refuse: 7, refuse_superseded: 1})
