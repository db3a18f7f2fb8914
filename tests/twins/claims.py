"""Reading claims, volumes and classes."""

from tests.twins.objects import annotation, dig, labels_of, name_of
from tests.twins.selectors import requirement_holds

OLD_CLASS = "volume.beta.kubernetes.io/storage-class"


def claims_of(pod):
    """Each claim's name, and whether it is ephemeral."""
    for volume in dig(pod.json, "spec", "volumes", default=[]):
        if "persistentVolumeClaim" in volume:
            yield volume["persistentVolumeClaim"]["claimName"], False
        elif "ephemeral" in volume:
            yield f"{name_of(pod.json)}-{volume['name']}", True


def claim_named(world, pod, name):
    return world.objects["PersistentVolumeClaim"].get(f"{pod.namespace}/{name}")


def known_claims(world, pod):
    """Each once, by name."""
    return [claim for name in sorted(dict(claims_of(pod))) if (claim := claim_named(world, pod, name))]


def volume_of(world, claim):
    return world.objects["PersistentVolume"].get(claim["spec"].get("volumeName"))


def class_name(claim_or_volume):
    old = annotation(claim_or_volume, OLD_CLASS)
    return claim_or_volume["spec"].get("storageClassName", "") if old is None else old


def class_of(world, claim):
    return world.objects["StorageClass"].get(class_name(claim), {})


def is_open(world, claim):
    waits = class_of(world, claim).get("volumeBindingMode") == "WaitForFirstConsumer"
    return waits and not claim["spec"].get("volumeName")


def affinity_holds(volume, node):
    required = dig(volume, "spec", "nodeAffinity", "required")
    return required is None or any(
        term and all(requirement_holds(each, labels_of(node)) for each in term.get("matchExpressions", []))
        for term in required["nodeSelectorTerms"]
    )
