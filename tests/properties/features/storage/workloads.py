"""Pods and gangs with claims of their own, or shared ones."""

from tests.properties.features.pods import instance, new_template, unbound
from tests.properties.features.storage.manifests import CLAIM, CLASSES, DRIVER, MANY, ONCE, VOLUME, manifest, new_claim
from tests.scenario import pod as new_pod
from tests.scenario import pod_group
from tests.twins.claims import claim_named, claims_of, is_open
from tests.twins.membership import KEYS
from tests.twins.node_volume_limits import IN_TREE, by_driver, volumes_of, volumes_of_all
from tests.twins.objects import annotation, key_of, name_of
from tests.twins.open_claims import SELECTED_NODE
from tests.twins.topology_spread import HOSTNAME

SHARED = ("db", "cache")
MOST_WAITING = 3


def mount(pod, name, source):
    others = [volume for volume in pod["spec"].get("volumes", []) if volume["name"] != name]
    pod["spec"]["volumes"] = [*others, {"name": name, **source}]


def mount_claim(pod, name, claim_name):
    mount(pod, name, {"persistentVolumeClaim": {"claimName": claim_name}})


def share_claim(story, pod):
    """It may have one claim twice."""
    for name in story.pick(["first"], ["first"], ["first", "second"]):
        mount_claim(pod, name, story.choice(SHARED))


def use_ephemeral_claim(story, pod):
    mount(pod, "scratch", {"ephemeral": {"volumeClaimTemplate": {"spec": {}}}})


def use_inline_disk(story, pod):
    kind = story.pick(*["awsElasticBlockStore"] * 5, *IN_TREE)
    old = {kind: {IN_TREE[kind][2]: story.pick("d", "e", "f")}}
    mount(pod, "inline", old if story.chance(0.9) else {"csi": {"driver": "ebs.csi.aws.com"}})


def make_missing_claims(story, **fields):
    for pod in list(story.world.pods.values()):
        for name, is_ephemeral in claims_of(pod):
            if not claim_named(story.world, pod, name):
                made = new_claim(story, pod.namespace, name, **fields)
                owner = {"apiVersion": "v1", "kind": "Pod", "name": name_of(pod.json), "uid": pod.uid}
                made["metadata"]["ownerReferences"] = [owner | {"controller": True}] if is_ephemeral else []
                yield made


def with_own_claims(story, template, count):
    made = instance(story, template)
    for number in range(count):
        mount_claim(made, f"own-{number}", f"{story.pick('data', 'wal')}-{number}-{name_of(made)}")
    return made


def withdraw_some(story):
    """The twins try every waiting pod after every cycle, so a long queue makes a history slow."""
    waiting = story.world.queue()
    for pod in story.sample(waiting, max(0, len(waiting) - MOST_WAITING)):
        yield story.deletion(pod.json)


def plain_template(story):
    return new_pod("template", cpu="100m", memory="10Mi", priority=story.pick(0, 0, 10, 300))


def small_template(story):
    """Mostly so plain that its volumes decide where it goes."""
    return plain_template(story) if story.chance(0.65) else new_template(story)


def add_stateful_set(story):
    yield from withdraw_some(story)
    template, count = small_template(story), story.pick(1, 1, 2)
    for _ in range(story.pick(1, 2, 3)):
        yield with_own_claims(story, template, count)
    yield from make_missing_claims(story, class_name=story.choice(CLASSES))


def submit_gang(story):
    """Its members have a claim each, or one for all."""
    yield from withdraw_some(story)
    name, size, template = f"job-{story.serial()}", story.pick(2, 2, 3), small_template(story)
    group = pod_group(name, size - story.pick(0, 0, 1))
    group["metadata"]["namespace"] = template["metadata"]["namespace"]
    template["metadata"]["labels"][KEYS[0][1]] = name
    template["spec"] |= story.some({"priority": 300}, 0.4)
    if is_shared := story.chance(0.5):
        mount_claim(template, "common", name)
        template["spec"]["containers"][0]["ports"] = story.some([{"containerPort": 80, "hostPort": 80}])
    yield story.revised(group)
    for _ in range(size):
        yield with_own_claims(story, template, 0 if is_shared else 1)
    mode = story.pick(MANY, MANY, ONCE) if is_shared else ONCE
    yield from make_missing_claims(story, mode=mode, class_name=story.choice(CLASSES))


def add_second_user(story):
    """Of a claim that is not bound yet, but most often has a promise or what a binder has written."""
    promised = [promise.claim for promise in story.world.promises()]
    written = [
        key_of(volume["spec"]["claimRef"])
        for volume in story.world.objects[VOLUME].values()
        if "claimRef" in volume["spec"]
    ]
    claims = story.world.objects[CLAIM]
    written += [key for key, claim in claims.items() if annotation(claim, SELECTED_NODE)]
    for key in story.one_of(
        each for each in promised + written * 2 if each in claims and is_open(story.world, claims[each])
    ):
        made = with_own_claims(story, plain_template(story), story.pick(0, 0, 1))
        made["metadata"]["namespace"] = claims[key]["metadata"]["namespace"]
        mount_claim(made, "common", name_of(claims[key]))
        yield made
        yield from make_missing_claims(story)


def press_for_a_slot(story):
    """A node's limit falls to what its pods use, and a pod that outranks them needs a volume there."""
    world = story.world
    for name in story.one_of(
        pod.node for pod in world.pods.values() if pod.node in world.nodes and volumes_of(world, pod)
    ):
        used = by_driver(volumes_of_all(world, world.pods_on(world.nodes[name])))
        drivers = [
            {"name": driver, "nodeID": name, "allocatable": {"count": count}} for driver, count in sorted(used.items())
        ]
        yield manifest(story, "CSINode", {"name": name}, spec={"drivers": drivers})
        made = with_own_claims(story, plain_template(story), story.pick(1, 1, 2))
        made["spec"] |= {"priority": 500, "nodeSelector": {HOSTNAME: name}}
        yield made
        yield from make_missing_claims(story, class_name="zonal" if DRIVER in used else "old")


def replace_victim(story):
    """Like a ReplicaSet, whose next pod has the same claims and comes while the victim is still there."""
    for victim in story.one_of(pod for pod in story.world.pods.values() if pod.eviction):
        yield instance(story, unbound(story, victim))


def recreate_claim(story):
    """The same name under a new UID, with or without word of the deletion. Now and then it has no size."""
    claims, promised = story.world.objects[CLAIM], [promise.claim for promise in story.world.promises()]
    for key in story.one_of([*claims, *promised * 3]):
        known = claims[key]
        if story.chance(0.5):
            yield story.deletion(known)
        made = new_claim(story, known["metadata"]["namespace"], name_of(known))
        made["metadata"]["ownerReferences"] = known["metadata"].get("ownerReferences", [])
        if story.chance(0.15):
            del made["spec"]["resources"]
        yield made


MOVES = {
    make_missing_claims: 8,
    add_second_user: 8,
    press_for_a_slot: 6,
    replace_victim: 5,
    add_stateful_set: 8,
    submit_gang: 5,
    recreate_claim: 4,
    withdraw_some: 4,
}
