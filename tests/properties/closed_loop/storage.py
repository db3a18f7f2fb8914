"""Volumes for a closed loop, and the controllers that meet its claims and attach them."""

from tests.properties.features.storage import controllers, manifests, supply, workloads
from tests.twins.claims import claims_of
from tests.twins.objects import name_of
from tests.twins.open_claims import refers_to


def give_claims(story, template):
    """A claim for each replica, one for all of them, or none."""
    if story.chance(0.75):
        workloads.use_ephemeral_claim(story, template)
    if story.chance(0.35):
        workloads.mount_claim(template, "common", template["metadata"]["labels"]["app"])


def meet_claims(story):
    """One step a round: the volumes of the last round's writes are bound before the next are written."""
    for claim in controllers.unbound_claims(story):
        yield from controllers.complete(story, claim)
    for promise in story.world.promises():
        yield from controllers.write(story, promise)


def collect_garbage(story):
    """An ephemeral claim goes with its pod. Its static volume is then wiped and offered again."""
    world = story.world
    used = {f"{pod.namespace}/{name}" for pod in world.pods.values() for name, _ in claims_of(pod)}
    for claim in [each for key, each in world.objects[manifests.CLAIM].items() if key not in used]:
        yield story.deletion(claim)
        for volume in [each for each in world.objects[manifests.VOLUME].values() if refers_to(each, claim)]:
            yield story.deletion(volume)
            if name_of(volume) in supply.VOLUMES:
                yield manifests.new_volume(story, name_of(volume), list(world.nodes))


def keep_attachments(story):
    wanted = {f"{volume}-{node}": (volume, node) for volume, node in controllers.wanted_attachments(story.world)}
    known = dict(story.world.objects["VolumeAttachment"])
    yield from (story.deletion(each) for name, each in known.items() if name not in wanted)
    yield from (manifests.new_attachment(story, *place) for name, place in wanted.items() if name not in known)


def first_moves(story):
    """Attachments come first, so that they outlast a pod by a round. With them, evictions free few slots."""
    return [*story.some([keep_attachments]), meet_claims]


LAST_MOVES = (collect_garbage, workloads.make_missing_claims)
