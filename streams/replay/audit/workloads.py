"""The pods of a dump, and those that its controllers would make, each with the workload that a user knows it by."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

from streams.model.kinds.registry import find_kind
from streams.replay.audit.dump import Json, Name, in_a_namespace, name_of, objects_in, part, text_of

_MOST_TEMPLATE_DEPTH = 10
_WITH_A_TEMPLATE = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", "CronJob")
_MOST_OWNERS = 8  # in a chain, which a hand-made file could close into a circle


class WorkloadPod(NamedTuple):
    workload: Name
    manifest: Json
    is_template: bool


def is_a_pod(manifest: Json) -> bool:
    return manifest["kind"] == "Pod" and find_kind("Pod", text_of(manifest.get("apiVersion"))) is not None


def pods_in(objects: list[Json]) -> Iterator[WorkloadPod]:
    """A static pod is left out, since no scheduler places it."""
    by_name, numbers = {in_a_namespace(name_of(each)): each for each in objects}, count()
    for manifest in objects:
        if is_a_pod(manifest) and (workload := _workload_of(manifest, by_name)).kind != "Node":
            yield WorkloadPod(workload, manifest, is_template=False)
        elif manifest["kind"] not in ("Pod", "Reservation") and not _is_a_revision(manifest):
            workload = _workload_of(manifest, by_name)
            for template in _templates(part(manifest, "spec")):
                # No real pod has a colon in its name.
                names = {"namespace": workload.namespace, "name": f"template:{next(numbers)}"}
                made = {"apiVersion": "v1", "kind": "Pod", "metadata": part(template, "metadata") | names}
                yield WorkloadPod(workload, made | {"spec": template.get("spec")}, is_template=True)


def _is_a_revision(manifest: Json) -> bool:
    """Its template is a copy of its controller's, and may be outdated."""
    owner = _controller(manifest)
    return owner is not None and (manifest["kind"] == "ReplicaSet" or owner.get("kind") in _WITH_A_TEMPLATE)


def _templates(value: object, depth: int = 0) -> Iterator[Json]:
    """Each operator's kind keeps them in a place of its own, so whatever has a spec with containers is one."""
    if isinstance(value, dict) and isinstance(part(value, "spec").get("containers"), list):
        yield value
    elif isinstance(value, dict | list) and depth < _MOST_TEMPLATE_DEPTH:
        for member in value.values() if isinstance(value, dict) else value:
            yield from _templates(member, depth + 1)


def _controller(manifest: Json) -> Json | None:
    owners = objects_in(part(manifest, "metadata").get("ownerReferences"))
    return next((owner for owner in owners if owner.get("controller") is True), None)


def _workload_of(manifest: Json, by_name: Mapping[Name, Json]) -> Name:
    """The topmost controller. A Deployment that the dump lacks shows in the name of its ReplicaSet."""
    name, owner = in_a_namespace(name_of(manifest)), _controller(manifest)
    for _ in range(_MOST_OWNERS):
        if owner:
            name = Name(text_of(owner.get("kind")), name.namespace, text_of(owner.get("name")))
            owner = _controller(by_name.get(name, {}))
    suffix = "-" + text_of(part(manifest, "metadata", "labels").get("pod-template-hash"))
    if name.kind == "ReplicaSet" and name.name.endswith(suffix):
        return Name("Deployment", name.namespace, name.name.removesuffix(suffix))
    return name
