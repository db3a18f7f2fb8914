"""The fields and markings of an object that ask a scheduler for something, and that Moorline does not read.

A field is found by holding the JSON against the model's own wire type, so a misspelt or newer one shows too.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import inspect

from streams.model.base.decode import describe
from streams.model.base.markings import ignored_keys, is_a_schedulers
from streams.model.kinds.kind import Kind
from streams.model.kinds.registry import find_kind
from streams.replay.audit.dump import Json, part

# The whole spec of these is meant for a scheduler.
_FOR_SCHEDULERS = ("PodGroup", "Workload", "Queue", "ElasticQuota", "HyperNode", "DeviceClass")
# Kinds that bear on placement, outside the schedulers' own API groups.
_OTHER_UNREAD_KINDS = ("DeviceTaintRule", "NodeResourceTopology")
_FOR_CONTROLLERS = ("Job", "CronJob")  # Volcano's, which its controller turns into PodGroups and pods
# In a pod's spec: the parts that are all about placement, and the fields that are no scheduler's business.
_PLACEMENT_PARTS = ("affinity", "topologySpreadConstraints", "schedulingGroup", "workloadRef")
_FOR_THE_KUBELET = frozenset(
    (
        *(
            "automountServiceAccountToken",
            "serviceAccount",
            "serviceAccountName",
            "imagePullSecrets",
            "securityContext",
        ),
        *("dnsConfig", "dnsPolicy", "enableServiceLinks", "hostAliases", "hostIPC", "hostPID", "shareProcessNamespace"),
        *("hostname", "hostnameOverride", "setHostnameAsFQDN", "subdomain", "ephemeralContainers", "readinessGates"),
        *("os", "restartPolicy", "terminationGracePeriodSeconds"),
        "runtimeClassName",  # its overhead, selector and tolerations are put into the pod on admission
    )
)
_EMPTY: tuple[Any, ...] = (None, "", [], {})


def ignored_in(manifest: Json) -> list[str]:
    name, api_version = manifest["kind"], str(manifest.get("apiVersion") or "")
    kind = find_kind(name, api_version)
    if kind is None:
        is_meant = name in _OTHER_UNREAD_KINDS or is_a_schedulers(api_version.partition("/")[0])
        return [f"the whole object ({api_version})"] if is_meant and name not in _FOR_CONTROLLERS else []
    metadata = part(manifest, "metadata")
    return [
        *(f"label {key}" for key in ignored_keys(part(metadata, "labels"), kind.labels)),
        *(f"annotation {key}" for key in ignored_keys(part(metadata, "annotations"), kind.annotations)),
        *(f"field {path}" for path in sorted(set(_unread_fields(kind, name, part(manifest, "spec"))))),
    ]


def _unread_fields(kind: Kind, name: str, spec: Json) -> Iterator[str]:
    if name in _FOR_SCHEDULERS:
        yield from _unread({"spec": spec}, describe(kind.wire_type), "")
    elif name == "Pod":
        for key, value in spec.items():
            if key not in _FOR_THE_KUBELET:
                emptied = value if key in _PLACEMENT_PARTS or value in _EMPTY else True  # only its name is checked
                yield from _unread({"spec": {key: emptied}}, describe(kind.wire_type), "")


def _unread(value: Any, read: inspect.Type, path: str) -> Iterator[str]:
    match read, value:
        case inspect.Metadata(type=inner), _:
            yield from _unread(value, inner, path)
        case inspect.UnionType(types=members), _:
            yield from _unread(value, members[0], path)
        case inspect.VarTupleType(item_type=inner), list(items):
            for item in items:
                yield from _unread(item, inner, f"{path}[]")
        case inspect.StructType(fields=fields), dict(given) if fields:  # of one with none, only the presence is read
            known = {field.encode_name: field.type for field in fields}
            for key, member in given.items():
                inner_path = f"{path}.{key}".removeprefix(".")
                if key in known:
                    yield from _unread(member, known[key], inner_path)
                elif member not in _EMPTY:
                    yield inner_path
