"""How long pods run at least and at most, and gangs that lose members once they run."""

from tests.properties.features.binder import bound_to, held_pods
from tests.properties.features.victims import have_started, refuse_eviction
from tests.properties.story import Feature
from tests.twins.membership import named_gang


def set_deadline(story, pod):
    pod["spec"]["activeDeadlineSeconds"] = story.pick(10, 30, 120, 600, 1200)


def start_gangs(story):
    yield from [bound_to(story, pod, pod.node) for pod in held_pods(story) if named_gang(pod)]


def report_start(story):
    for known in story.one_of(pod for pod in story.world.pods.values() if pod.bound and pod.node):
        changed = story.revised(known.json)
        have_started(story, changed)
        yield changed


def end_members(story):
    running = [pod for pod in story.world.pods.values() if pod.bound and pod.node and named_gang(pod)]
    for known in story.some(running, story.pick(0.3, 0.3, 1)):
        changed = story.revised(known.json)
        changed["status"]["phase"] = story.pick("Failed", "Failed", "Succeeded")
        yield changed


FEATURE = Feature(
    moves={start_gangs: 8, report_start: 2, end_members: 4, refuse_eviction: 1},
    pod_traits={set_deadline: 0.7},
    arguments={
        "DefaultPreemption": lambda story: {"minRunTime": story.pick("0s", "10s", "30s", "2m")},
        "Coscheduling": lambda story: {"evictShortGangAfterSeconds": story.pick(0, 1, 10, 60)},
    },
)
