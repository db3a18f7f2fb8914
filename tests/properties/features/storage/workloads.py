"""Pods and gangs with claims of their own, or shared ones."""

from tests.properties.features.pods import instance, new_template
from tests.properties.features.storage.manifests import CLAIM, CLASSES, MANY, ONCE, new_claim
from tests.scenario import pod_group
from tests.twins.claims import claim_named, claims_of
from tests.twins.membership import KEYS
from tests.twins.node_volume_limits import IN_TREE
from tests.twins.objects import name_of

SHARED = ("db", "cache")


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


def add_stateful_set(story):
    template, count = new_template(story), story.pick(1, 1, 2)
    template["spec"] |= story.some({"priority": story.pick(10, 300)}, 0.4)
    for _ in range(story.pick(1, 2, 3)):
        yield with_own_claims(story, template, count)
    yield from make_missing_claims(story, class_name=story.choice(CLASSES))


def submit_gang(story):
    """Its members have a claim each, or one for all."""
    name, size, template = f"job-{story.serial()}", story.pick(2, 2, 3), new_template(story)
    group = pod_group(name, size - story.pick(0, 0, 1))
    group["metadata"]["namespace"] = template["metadata"]["namespace"]
    template["metadata"]["labels"][KEYS[0][1]] = name
    template["spec"] |= story.some({"priority": 300}, 0.4)
    if is_shared := story.chance(0.5):
        mount_claim(template, "common", name)
    yield story.revised(group)
    for _ in range(size):
        yield with_own_claims(story, template, 0 if is_shared else 1)
    mode = story.pick(MANY, MANY, ONCE) if is_shared else ONCE
    yield from make_missing_claims(story, mode=mode, class_name=story.choice(CLASSES))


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


MOVES = {make_missing_claims: 14, add_stateful_set: 9, submit_gang: 6, recreate_claim: 4}
