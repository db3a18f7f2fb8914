"""A feed that repeats itself and delivers late."""

from tests.properties.story import Feature
from tests.twins.objects import key_of, name_of
from tests.twins.world import UID_MEMORY_US


def send_again(story):
    """An earlier version, or the present one, of an object that is still known."""
    yield from story.one_of(event for event in story.sent if is_still_known(story.world, event))


def is_still_known(world, event):
    thing = event.get("object", event)
    if "metadata" not in thing:
        return False
    if thing["kind"] == "Pod":
        return key_of(thing["metadata"]) in world.pods
    if thing.get("kind") in ("ElasticQuota", "PodGroup"):
        return key_of(thing["metadata"]) in world.objects[thing["kind"]]
    return thing.get("kind") in ("Node", "PriorityClass") and name_of(thing) in world.objects[thing["kind"]]


def send_after_deletion(story):
    world = story.world
    remembered = {uid for uid, when_us in world.deleted_at_us.items() if world.now_us - when_us < UID_MEMORY_US}
    pods = [event for event in story.sent if event.get("kind") == "Pod" and "metadata" in event]
    yield from story.one_of(pod for pod in pods if pod["metadata"]["uid"] in remembered)


FEATURE = Feature(moves={send_again: 5, send_after_deletion: 2})
