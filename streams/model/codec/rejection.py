"""What is kept of an unreadable input: enough to find it, and none of its secrets."""

import msgspec

from streams.model.base import limits
from streams.model.base.decode import DECODE_ERRORS
from streams.model.base.faults import Fault
from streams.model.base.fields import DEFAULT_NAMESPACE
from streams.model.base.objects import Object
from streams.model.codec.payload import make_payload
from streams.model.events import Rejected, Subject
from streams.model.kinds.kind import Kind
from streams.model.kinds.pod.objects import FINISHED_PHASES, Pod
from streams.model.kinds.quota.objects import ElasticQuota
from streams.model.records import Source

LONGEST_PAYLOAD = 2000
_LONGEST_FIELD = 500


def reject(
    fault: Fault,
    raw: bytes | msgspec.Raw,
    source: Source,
    key: bytes | None,
    kind: Kind | None = None,
    api_version: str = "",
) -> Rejected:
    """`kind` is that of the object in `raw`, where it is known. `api_version` is its own, or else its list's."""
    return Rejected(
        source=source,
        field=_cut(fault.field, _LONGEST_FIELD),
        message=fault.message,
        payload=_cut(make_payload(raw, kind), LONGEST_PAYLOAD),
        key=None if key is None else _cut(key.decode(errors="replace"), limits.MOST_TEXT_CHARACTERS),
        subject=read_subject(kind, raw, api_version) if kind else None,
    )


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def read_subject(kind: Kind, raw: bytes | msgspec.Raw, api_version: str) -> Subject | None:
    name = _find_text(raw, "metadata", "name")
    namespace = (_find_text(raw, "metadata", "namespace") or DEFAULT_NAMESPACE) if kind.namespaced else ""
    if not name or "/" in name + namespace or max(len(name), len(namespace)) > limits.MOST_NAME_CHARACTERS:
        return None  # no stored object has such a name, and no deletion could name it
    node_name, phase = _find_text(raw, "spec", "nodeName"), _find_text(raw, "status", "phase")
    uid = _find_text(raw, "metadata", "uid")
    return _make_subject(kind.stored_as, namespace, name, uid, node_name, phase, api_version)


def subject_of(refused: Object) -> Subject:
    """For an object that could be read, and is refused all the same."""
    node_name, phase = (refused.node_name, refused.phase) if isinstance(refused, Pod) else ("", "")
    api_version = refused.api_version if isinstance(refused, ElasticQuota) else ""
    return _make_subject(refused.kind, refused.namespace, refused.name, refused.uid, node_name, phase, api_version)


def _make_subject(
    kind: str, namespace: str, name: str, uid: str, node_name: str, phase: str, api_version: str
) -> Subject:
    most = limits.MOST_TEXT_CHARACTERS
    node_name = node_name[:most] if kind == Pod.kind and phase not in FINISHED_PHASES else ""
    # A quota's API group says which pods it would have governed.
    api_version = api_version[:most] if kind == ElasticQuota.kind else ""
    return Subject(kind, namespace, name, uid[:most], node_name, api_version)


def _find_text(raw: bytes | msgspec.Raw, *path: str) -> str:
    """Decodes nothing but the way to this field, for the fault may lie anywhere else."""
    try:
        for key in path:
            raw = msgspec.json.decode(raw, type=dict[str, msgspec.Raw])[key]
        value = msgspec.json.decode(raw)
    except (KeyError, *DECODE_ERRORS):
        return ""
    if isinstance(value, str):
        return value
    return bytes(raw).decode() if isinstance(value, int | float) else ""
