"""What becomes of a Decision's volumes. The feed may show these writes in any order, and some never come."""

from tests.properties.features.storage import manifests
from tests.properties.features.storage.manifests import CLAIM, DRIVER, OLD_DRIVER, VOLUME
from tests.properties.features.storage.supply import node_names
from tests.twins.claims import class_name, known_claims, volume_of
from tests.twins.objects import annotation, labels_of, name_of, uid_of
from tests.twins.open_claims import SELECTED_NODE, refers_to
from tests.twins.topology_spread import ZONE
from tests.twins.volume_binding import BOUND


def annotated(story, claim, key, value):
    changed = story.revised(claim)
    changed["metadata"].setdefault("annotations", {})[key] = value
    return changed


def reserved(story, volume, claim):
    changed = story.revised(volume)
    changed["spec"]["claimRef"] = {"namespace": claim["metadata"]["namespace"], "name": name_of(claim)}
    changed["spec"]["claimRef"] |= story.some({"uid": uid_of(claim)}, 0.8)
    return changed


def bound(story, claim, volume_name):
    changed = annotated(story, claim, BOUND, "yes")
    changed["spec"]["volumeName"], changed["status"] = volume_name, {"phase": "Bound"}
    return changed


def unbound_claims(story):
    return [claim for claim in story.world.objects[CLAIM].values() if not claim["spec"].get("volumeName")]


def write(story, promise):
    """As the binder does, if nobody has come first."""
    claim, volume = story.world.objects[CLAIM][promise.claim], story.world.objects[VOLUME].get(promise.volume)
    if claim["spec"].get("volumeName"):
        return
    if volume and "claimRef" not in volume["spec"]:
        yield reserved(story, volume, claim)
    elif not promise.volume and not annotation(claim, SELECTED_NODE):
        yield annotated(story, claim, SELECTED_NODE, promise.node)


def complete(story, claim):
    """The events that bind a claim for which the binder has written."""
    volumes = [volume for volume in story.world.objects[VOLUME].values() if refers_to(volume, claim)]
    node = story.world.nodes.get(annotation(claim, SELECTED_NODE))
    if not volumes and node:
        volumes = [reserved(story, provisioned(story, claim, node), claim)]
    if not volumes:
        return []
    return [story.revised(volumes[0]) | {"status": {"phase": "Bound"}}, bound(story, claim, name_of(volumes[0]))]


def provisioned(story, claim, node):
    name = f"pvc-{story.serial()}"
    spec = {"storageClassName": class_name(claim), "capacity": {"storage": "5Gi"}, **manifests.disk(story, name)}
    if zone := labels_of(node).get(ZONE):
        spec["nodeAffinity"] = manifests.reachable_from(ZONE, zone)
    return manifests.manifest(story, VOLUME, {"name": name}, spec=spec)


def write_some(story):
    for promise in story.some(story.world.promises()):
        yield from write(story, promise)


def complete_some(story):
    for claim in story.some(unbound_claims(story)):
        events = complete(story, claim)
        story.shuffle(events)
        yield from story.some(events, 0.9)


def show_claim_first(story):
    """The claim is seen bound while its volume still looks free."""
    for promise in story.one_of(each for each in story.world.promises() if each.volume):
        yield bound(story, story.world.objects[CLAIM][promise.claim], promise.volume)


def give_up(story):
    for claim in story.one_of(each for each in unbound_claims(story) if annotation(each, SELECTED_NODE)):
        changed = story.revised(claim)
        del changed["metadata"]["annotations"][SELECTED_NODE]
        yield changed


def reset_claim_ref(story):
    for volume in story.one_of(each for each in story.world.objects[VOLUME].values() if "claimRef" in each["spec"]):
        changed = story.revised(volume) | {"status": {"phase": "Available"}}
        del changed["spec"]["claimRef"]
        yield changed


def interfere(story):
    """Somebody else selects a node for a claim, or reserves a volume for it, even one that is promised."""
    volumes, promised = story.world.objects[VOLUME], [promise.volume for promise in story.world.promises()]
    for claim in story.one_of(unbound_claims(story)):
        if story.chance(0.3):
            yield annotated(story, claim, SELECTED_NODE, story.choice(node_names(story)))
            return
        for name in story.one_of(each for each in [*volumes, *promised * 4] if each in volumes):
            yield reserved(story, volumes[name], claim)


def wanted_attachments(world):
    """Each is a volume's name and a node's."""
    claims = [
        (claim, pod.node) for pod in world.pods.values() if pod.bound and pod.node for claim in known_claims(world, pod)
    ]
    return sorted({(name_of(volume), node) for claim, node in claims if (volume := volume_of(world, claim))})


def attach(story):
    """Also a volume that no pod there uses, as one that is slow to detach."""
    stray = [(name, story.choice(node_names(story))) for name in story.one_of(story.world.objects[VOLUME])]
    for volume_name, node_name in story.some([*wanted_attachments(story.world), *stray], 0.7):
        yield manifests.new_attachment(story, volume_name, node_name, DRIVER if story.chance(0.9) else OLD_DRIVER)


def detach(story):
    for known in story.one_of(story.world.objects["VolumeAttachment"].values()):
        yield story.deletion(known)


MOVES = {
    write_some: 8,
    complete_some: 7,
    show_claim_first: 1,
    give_up: 2,
    reset_claim_ref: 2,
    interfere: 4,
    attach: 5,
    detach: 3,
}
