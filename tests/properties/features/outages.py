"""Lists, heartbeats, pauses and dead letters, and gangs that soon earmark nodes. No twin decides under these."""

from tests.properties.features.nodes import NAMES
from tests.properties.features.pods import instance, new_template
from tests.properties.story import Feature
from tests.scenario import members, pod_group
from tests.twins.world import Unreadable

KINDS = ("Pod", "Pod", "Node", "ElasticQuota", "PodGroup", "PodDisruptionBudget", "PersistentVolumeClaim")
STORAGE_KINDS = ("PersistentVolume", "CSINode", "CSIStorageCapacity", "VolumeAttachment")
DEVICE_KINDS = ("ResourceSlice", "ResourceClaim", "Device")


def relist(story):
    """The list lacks a few objects, and may end only in a later batch."""
    world = story.world
    kind = story.pick(*KINDS, *(each for each in STORAGE_KINDS + DEVICE_KINDS if world.objects[each]))
    stored = [pod.json for pod in world.pods.values()] if kind == "Pod" else list(world.objects[kind].values())
    yield {"type": "SYNC", "phase": "begin", "kind": kind}
    yield from story.some(stored, 0.9)
    if story.chance(0.6):
        yield {"type": "SYNC", "phase": "end", "kind": kind}


def beat(story):
    yield {"type": "HEARTBEAT", "validSeconds": story.pick(30, 600, 3600)}


def pause(story):
    yield {"type": "PAUSE"}


def recover(story):
    yield from ({"type": "SYNC", "phase": "end", "kind": kind} for kind in list(story.world.listed))
    yield {"type": "RESUME"}
    yield from beat(story)


def submit_large_job(story):
    """It needs whole nodes, may not preempt, and outranks most pods: so it waits, and then earmarks."""
    name, size = f"large-{story.serial()}", story.pick(1, 2)
    yield story.revised(pod_group(name, size))
    for member in members(name, size, cpu="4", priority=story.pick(200, 9500), preemptionPolicy="Never"):
        yield instance(story, member)


def garble(story):
    """A new version of a known pod, or a pod that was never read and closes its node."""
    stranger = instance(story, new_template(story), "garbled")
    stranger["spec"]["nodeName"] = story.choice(NAMES)
    made = story.revised(story.pick(stranger, *(pod.json for pod in story.one_of(story.world.pods.values()))))
    made["spec"]["overhead"] = {"cpu": "plenty"}
    yield Unreadable(made)


def delete_garbled(story):
    for event in story.one_of(each for each in story.sent if isinstance(each, Unreadable)):
        made = story.revised(dict(event))
        del made["spec"]["overhead"]
        yield story.deletion(made)


FEATURE = Feature(
    opening=(submit_large_job,),
    moves={submit_large_job: 3, relist: 5, beat: 1, pause: 2, recover: 16, garble: 3, delete_garbled: 2},
    arguments={"Coscheduling": lambda story: {"holdRoomAfterSeconds": story.pick(5, 30, 60)}},
)
