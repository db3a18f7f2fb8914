"""The pods of a dump, and those that its controllers would make, each with the workload that a user knows it by."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from streams.model.base.fields import DEFAULT_NAMESPACE
from streams.replay.audit.dump import Json, Name, name_of, objects_in, part

_WITH_A_TEMPLATE = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", "CronJob")
_MOST_OWNERS = 8  # in a chain, which a hand-made file could close into a circle


class WorkloadPod(NamedTuple):
    workload: Name
    manifest: Json
    is_template: bool


def pods_in(objects: list[Json]) -> Iterator[WorkloadPod]:
    """A static pod is left out, since no scheduler places it."""
    by_name = {_in_a_namespace(each): each for each in objects}
    for name, manifest in by_name.items():
        if name.kind == "Pod" and (workload := _workload_of(name, by_name)).kind != "Node":
            yield WorkloadPod(workload, manifest, is_template=False)
        elif name.kind in _WITH_A_TEMPLATE and not _controller(manifest):
            for number, template in enumerate(_templates(manifest)):
                # No real pod has a colon in its name.
                names = {"namespace": name.namespace, "name": f"{name.kind}:{number}:{name.name[:200]}"}
                made = {"apiVersion": "v1", "kind": "Pod", "metadata": part(template, "metadata") | names}
                yield WorkloadPod(name, made | {"spec": template.get("spec")}, is_template=True)


def _in_a_namespace(manifest: Json) -> Name:
    name = name_of(manifest)
    generated = str(part(manifest, "metadata").get("generateName"))
    return Name(name.kind, name.namespace or DEFAULT_NAMESPACE, name.name or generated)


def _templates(manifest: Json) -> list[Json]:
    """Volcano's Job has one for each task."""
    spec = part(manifest, "spec")
    holders = [spec, part(spec, "jobTemplate", "spec"), *objects_in(spec.get("tasks"))]
    return [template for holder in holders if (template := part(holder, "template"))]


def _controller(manifest: Json) -> Json | None:
    owners = objects_in(part(manifest, "metadata").get("ownerReferences"))
    return next((owner for owner in owners if owner.get("controller") is True), None)


def _workload_of(pod: Name, by_name: Mapping[Name, Json]) -> Name:
    """The topmost controller. A Deployment that the dump lacks shows in the name of its ReplicaSet."""
    name = pod
    for _ in range(_MOST_OWNERS):
        if owner := _controller(by_name.get(name, {})):
            name = Name(str(owner.get("kind")), pod.namespace, str(owner.get("name")))
    suffix = f"-{part(by_name[pod], 'metadata', 'labels').get('pod-template-hash')}"
    if name.kind == "ReplicaSet" and name.name.endswith(suffix):
        return Name("Deployment", name.namespace, name.name.removesuffix(suffix))
    return name
