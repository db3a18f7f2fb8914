"""The audit, as the JSON that `moorline audit --output json` prints."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import msgspec

from streams.engine.engine import Engine
from streams.engine.explain.unsupported import unsupported
from streams.engine.placement.placer import Placer
from streams.model.codec.reading import read_event
from streams.model.events import Batch, PolicyChange, Rejected, Upsert
from streams.model.files.documents import UnreadableFile
from streams.model.kinds.dra.objects import DeviceClass, ResourceClaim
from streams.model.kinds.registry import find_kind
from streams.model.records import Source
from streams.plugins.dynamic_resources.wants import alternatives_in
from streams.plugins.registry import PLUGINS
from streams.policy import Config, read_policy
from streams.replay.audit.claim_templates import ClaimTemplates
from streams.replay.audit.dump import Json, Name, name_of, part, read_dump
from streams.replay.audit.ignored import ignored_in
from streams.replay.audit.workloads import is_a_pod, pods_in

_SOURCE = Source(file="audit")


@dataclass(slots=True)
class _Findings:
    pods: int = 0
    blockers: set[str] = field(default_factory=set)
    ignored: set[str] = field(default_factory=set)

    def read(self, manifest: Json) -> Upsert | None:
        """None if it is unreadable, or of a kind that Moorline skips."""
        self.ignored.update(ignored_in(manifest))
        if find_kind(manifest["kind"], str(manifest.get("apiVersion") or "")) is None:
            return None
        for event in read_event(msgspec.json.encode(manifest), _SOURCE).events:
            if isinstance(event, Upsert):
                return event
            if isinstance(event, Rejected):
                self.blockers.add(": ".join(filter(None, ("it cannot be read", event.field, event.message))))
        return None


def audit(files: Iterable[str], config: Config | None, warn: Callable[[str], None]) -> Json:
    """Raises UnreadableFile."""
    files = list(files)
    dump = read_dump(files, warn)
    standing = {cluster: objects.standing() for cluster, objects in dump.objects.items()}
    clusters = [_audit(cluster, standing[cluster], config) for cluster in sorted(standing) if standing[cluster]]
    if not (clusters or dump.faults):
        raise UnreadableFile(f"{', '.join(files)}: nothing to audit")
    return {"clusters": clusters, "unreadable": dump.faults}


def _audit(cluster: str, objects: list[Json], config: Config | None) -> Json:
    workloads: defaultdict[Name, _Findings] = defaultdict(_Findings)
    others: defaultdict[Name, _Findings] = defaultdict(_Findings)
    templates = ClaimTemplates(objects)
    events = [
        others[name_of(each)].read(_as_new(each)) for each in (*objects, *templates.claims()) if not is_a_pod(each)
    ]
    findings_by_pod: dict[str, _Findings] = {}
    for workload, manifest, is_template in pods_in(objects):
        findings = workloads[workload]
        findings.pods += not is_template
        if event := findings.read(_as_new(templates.using_them(manifest))):
            events.append(event)
            findings_by_pod[event.object.key] = findings
    readable = list(filter(None, events))
    placer = _shadow_placer(cluster, [*_blank_device_classes(readable), *readable], config)
    for key, findings in findings_by_pod.items():
        pod = placer.cluster.pods[key]
        pod.profile = pod.profile or placer.cluster.policy.profiles[0]
        findings.blockers.update(each.message for each in unsupported(placer, pod))
    return {
        "cluster": cluster,
        "workloads": [_describe(name, each) | {"pods": each.pods} for name, each in sorted(workloads.items())],
        "objects": [_describe(name, each) for name, each in sorted(others.items()) if each.blockers or each.ignored],
    }


def _as_new(manifest: Json) -> Json:
    """What counts is whether Moorline could place the next such pod, and allocate the next such claim."""
    if manifest["kind"] == "ResourceClaim":
        return manifest | {"status": {}}
    if manifest["kind"] == "Pod" and "nodeName" in (spec := part(manifest, "spec")):
        return manifest | {"spec": spec | {"nodeName": ""}}
    return manifest


def _blank_device_classes(events: list[Upsert]) -> list[Upsert]:
    """A claim whose class the dump lacks would be refused for that, before anything else is looked at."""
    objects = [event.object for event in events]
    wanted = {
        each.class_name for claim in objects if isinstance(claim, ResourceClaim) for each in alternatives_in(claim)
    }
    lacking = wanted - {each.name for each in objects if isinstance(each, DeviceClass)}
    blanks = (_Findings().read({"kind": DeviceClass.kind, "metadata": {"name": name}}) for name in sorted(lacking))
    return list(filter(None, blanks))


def _shadow_placer(cluster: str, events: list[Upsert], config: Config | None) -> Placer:
    """A shadow run stores the objects, and places nothing."""
    engine = Engine(cluster, PLUGINS, read_policy)
    engine.step(Batch(0, [PolicyChange(config.json if config else None, shadow=True), *events]))
    return Placer(engine.cluster)


def _describe(name: Name, findings: _Findings) -> Json:
    return name._asdict() | {"blockers": sorted(findings.blockers), "ignored": sorted(findings.ignored)}
