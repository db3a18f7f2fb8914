"""Pods and gangs with ResourceClaims, and a binder and a controller, each step of which may come late or never."""

from streams.demo.device_manifests import request, resource_claim, selectors
from tests.properties.features.devices.slices import ROOT, TAINT, opaque
from tests.properties.features.pods import instance
from tests.properties.features.storage.workloads import small_template, withdraw_some
from tests.scenario import pod_group
from tests.twins.dynamic_resources.claims import claim_names, known_claims, promised
from tests.twins.dynamic_resources.devices import MEANINGS, NOT_COMPILING
from tests.twins.membership import KEYS
from tests.twins.objects import dig, name_of

KIND = "ResourceClaim"


def new_alternative(story):
    expressions = story.some(list(MEANINGS)[2:], 0.12) + story.some([NOT_COMPILING], 0.01)
    fields = {"deviceClassName": story.pick("gpu", "gpu", "nic"), "selectors": selectors(*expressions)}
    fields |= story.pick({}, {}, {}, {}, {"count": 2}, {"allocationMode": "All"})
    fields |= story.some({"tolerations": [{"key": TAINT["key"], "operator": "Exists"}]}, 0.3)
    return fields | story.some({"capacity": {"requests": {"memory": "1Gi"}}}, 0.01)


def new_request(story, name):
    if story.chance(0.25):
        return {"name": name, "firstAvailable": [{"name": each, **new_alternative(story)} for each in "xy"]}
    return request(name=name) | {"exactly": new_alternative(story) | story.some({"adminAccess": True}, 0.07)}


def new_claim(story, namespace, name):
    requests = [new_request(story, each) for each in story.pick("g", "g", "gn")]
    constraint = {"matchAttribute": ROOT} | story.some({"requests": story.pick(["g"], ["g/x", "n"])}, 0.3)
    config = opaque(story) | story.some({"requests": [story.pick("g", "g/y")]})
    made = resource_claim(name, *requests, **story.some({"constraints": [constraint], "config": [config]}, 0.3))
    made["metadata"] |= {"namespace": namespace, "uid": f"claim-{story.serial()}"}
    return story.revised(made)


def use(pod, name, **source):
    others = [entry for entry in pod["spec"].get("resourceClaims", []) if entry["name"] != name]
    pod["spec"]["resourceClaims"] = [*others, {"name": name, **source}]


def share_claim(story, pod):
    """It may have one claim twice."""
    for name in story.pick(["first"], ["first"], ["first", "second"]):
        use(pod, name, resourceClaimName=story.pick("common", "other"))


def with_own_claim(story, template):
    made = instance(story, template)
    use(made, "own", **story.pick({"resourceClaimName": f"of-{name_of(made)}"}, {"resourceClaimTemplateName": "t"}))
    return made


def make_missing_claims(story):
    for pod in list(story.world.pods.values()):
        if None in claim_names(pod):
            changed, named = story.revised(pod.json), {"resourceClaimName": f"made-for-{pod.uid}"}
            changed["status"]["resourceClaimStatuses"] = [{"name": "own", **story.some(named, 0.95)}]
            yield changed
        for name, is_own in claim_names(pod).items():
            if name and name not in map(name_of, known_claims(story.world, pod)):
                made = new_claim(story, pod.namespace, name)
                owner = {"apiVersion": "v1", "kind": "Pod", "name": name_of(pod.json), "uid": pod.uid}
                made["metadata"]["ownerReferences"] = story.some([owner | {"controller": True}] * is_own, 0.95)
                yield made


def add_workload(story):
    yield from withdraw_some(story)
    template = small_template(story)
    for _ in range(story.pick(1, 2, 3)):
        yield with_own_claim(story, template)
    if story.chance(0.8):
        yield from make_missing_claims(story)


def submit_gang(story):
    """Its members have a claim each, or one for all."""
    yield from withdraw_some(story)
    name, size, template, is_shared = (
        f"job-{story.serial()}",
        story.pick(2, 3),
        small_template(story),
        story.chance(0.5),
    )
    group = pod_group(name, size - story.pick(0, 0, 1))
    group["metadata"]["namespace"] = template["metadata"]["namespace"]
    template["metadata"]["labels"][KEYS[0][1]] = name
    if is_shared:
        use(template, "link", resourceClaimName=name)
    yield story.revised(group)
    for _ in range(size):
        yield instance(story, template) if is_shared else with_own_claim(story, template)
    yield from make_missing_claims(story)


def with_status(story, claim, allocation, uids):
    users = [{"resource": "pods", "name": f"pod-{uid}", "uid": uid} for uid in uids]
    return story.revised(claim) | {"status": {"allocation": allocation, "reservedFor": users} if allocation else {}}


def write_allocations(story):
    """Now and then the reservation is lost, which strands the claim if the bind is refused."""
    claims = story.world.objects[KIND]
    for pod in story.some([pod for pod in story.world.pods.values() if pod.claim_promises], 0.7):
        for key, allocation in pod.claim_promises:
            if not dig(claims[key], "status", "allocation"):
                yield with_status(story, claims[key], allocation, story.some([pod.uid], 0.8))


def allocate_behind_its_back(story):
    """Another scheduler gives a claim devices that Moorline has promised."""
    for _, allocation in story.one_of(promised(story.world)):
        waiting = [claim for pod in story.world.queue() for claim in known_claims(story.world, pod)]
        for claim in story.one_of(waiting or story.world.objects[KIND].values()):
            yield with_status(story, claim, allocation, story.pick([], [], ["stranger"], map(str, range(256))))


def free_claims(story):
    """Those that no pod uses any more, and those that a Decision gives up."""
    pods = story.world.pods.values()
    kept = [
        claim
        for pod in pods
        if pod.node or not (pod.finished or (pod.decision or {}).get("resourceClaims"))
        for claim in known_claims(story.world, pod)
    ]
    for claim in story.some([claim for claim in story.world.objects[KIND].values() if claim not in kept], 0.7):
        yield story.pick(story.deletion(claim), with_status(story, claim, None, []))


def disturb_claim(story):
    for claim in story.one_of(story.world.objects[KIND].values()):
        ending = story.revised(claim)
        ending["metadata"]["deletionTimestamp"] = story.ago(0)
        namesake = new_claim(story, claim["metadata"]["namespace"], name_of(claim))
        yield story.pick(story.deletion(claim), ending, namesake, namesake)


MOVES = {
    add_workload: 14,
    submit_gang: 4,
    make_missing_claims: 8,
    write_allocations: 12,
    allocate_behind_its_back: 4,
    free_claims: 10,
    disturb_claim: 3,
    withdraw_some: 4,
}
