"""What is kept of an unreadable input: enough to find it, and none of its secrets."""

import re
from contextlib import suppress
from itertools import islice

import msgspec
from msgspec.structs import replace

from streams.model.base import limits
from streams.model.base.decode import DECODE_ERRORS
from streams.model.base.faults import Fault, without_secrets
from streams.model.base.fields import DEFAULT_NAMESPACE
from streams.model.base.objects import Object
from streams.model.events import Rejected, Subject
from streams.model.kinds.kind import SIG_SCHEDULING_VERSIONS, Kind
from streams.model.kinds.pod.objects import FINISHED_PHASES, Pod
from streams.model.kinds.quota.objects import PER_NAMESPACE_GROUP, ElasticQuota
from streams.model.records import Source

LONGEST_PAYLOAD = 2000
_LONGEST_FIELD = 500
_DEEPEST_PAYLOAD = 32

_WITHHELD_KEYS = frozenset(
    {"env", "args", "command", "kubectl.kubernetes.io/last-applied-configuration", "managedfields"}
    | {"httpheaders", "data", "stringdata", "binarydata"}  # a probe's credentials; a Secret sent by mistake
)
# In broken JSON nothing tells where such a field ends.
_WITHHELD_WORD = re.compile(
    r"(?:\b|(?<=\\[nrt]))(?:env|args|command|value|httpHeaders|data|stringData|binaryData)\b|last-applied|\\u00",
    re.IGNORECASE,
)
# What does not start as an event does may be a piece from the middle of one, such as a line of an `args` list.
_EVENT_KEYS = ("apiVersion", "kind", "metadata", "spec", "status", "items", "type", "object", "cluster", "time", "pod")
_EVENT_START = re.compile(
    rf"""[\s\ufeff\ufffd]*(?:\{{\s*["']?(?:{"|".join(_EVENT_KEYS)})\b|(?:---\s+)?(?:apiVersion|kind):)"""
)
_PLAIN_WORDS = re.compile(r"\{?[A-Za-z ]*\s*")  # as someone types to try a topic out
_WITHHELD = "…"

_PLAIN = msgspec.json.Decoder(float_hook=msgspec.Raw)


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
        payload=_cut(_make_payload(raw), LONGEST_PAYLOAD),
        key=None if key is None else _cut(key.decode(errors="replace"), limits.MOST_TEXT_CHARACTERS),
        subject=read_subject(kind, raw, api_version) if kind else None,
    )


def _make_payload(raw: bytes | msgspec.Raw) -> str:
    if len(raw) <= limits.MOST_EVENT_BYTES:
        with suppress(*DECODE_ERRORS):
            value = _PLAIN.decode(raw)
            return msgspec.json.encode(_withhold(value, 0)).decode() if _is_event(value) else _WITHHELD
    return _before_secrets(bytes(memoryview(raw)[: 4 * LONGEST_PAYLOAD]))


def _is_event(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_event, value))
    return isinstance(value, dict) and not (value and value.keys().isdisjoint(_EVENT_KEYS))


def _withhold(value: object, depth: int) -> object:
    if depth > _DEEPEST_PAYLOAD:
        return _WITHHELD
    if isinstance(value, dict):
        kept = (key for key in islice(value, LONGEST_PAYLOAD) if key.lower() not in _WITHHELD_KEYS)
        return {without_secrets(key): _withhold(value[key], depth + 1) for key in kept}
    if isinstance(value, list):
        return [_withhold(item, depth + 1) for item in value[:LONGEST_PAYLOAD]]
    return without_secrets(value) if isinstance(value, str) else value


def _before_secrets(raw: bytes) -> str:
    text = raw.replace(b"\0", b"").decode(errors="replace")  # zeros would hide words in UTF-16
    if not (_EVENT_START.match(text) or _PLAIN_WORDS.fullmatch(text)):
        return _WITHHELD
    found = _WITHHELD_WORD.search(text)
    return text[: found.start()] + _WITHHELD if found else text


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def read_subject(kind: Kind, raw: bytes | msgspec.Raw, api_version: str) -> Subject | None:
    name = _find_text(raw, "metadata", "name")
    namespace = (_find_text(raw, "metadata", "namespace") or DEFAULT_NAMESPACE) if kind.namespaced else ""
    if not name or "/" in name + namespace or max(len(name), len(namespace)) > limits.MOST_NAME_CHARACTERS:
        return None  # no stored object has such a name, and no deletion could name it
    node_name, phase = _find_text(raw, "spec", "nodeName"), _find_text(raw, "status", "phase")
    subject = _make_subject(kind.stored_as, namespace, name, _find_text(raw, "metadata", "uid"), node_name, phase)
    if kind.stored_as == ElasticQuota.kind:  # its API group says which pods it would have governed
        return replace(subject, api_version=api_version[: limits.MOST_TEXT_CHARACTERS])
    return subject


def subject_of(refused: Object) -> Subject:
    """For an object that could be read, and is refused all the same."""
    node_name, phase = (refused.node_name, refused.phase) if isinstance(refused, Pod) else ("", "")
    subject = _make_subject(refused.kind, refused.namespace, refused.name, refused.uid, node_name, phase)
    if isinstance(refused, ElasticQuota):
        return replace(subject, api_version=_api_version_of(refused))
    return subject


def _api_version_of(quota: ElasticQuota) -> str:
    return next(each for each in SIG_SCHEDULING_VERSIONS if each.startswith(PER_NAMESPACE_GROUP) == quota.per_namespace)


def _make_subject(kind: str, namespace: str, name: str, uid: str, node_name: str, phase: str) -> Subject:
    takes_up_room = kind == Pod.kind and phase not in FINISHED_PHASES
    most = limits.MOST_TEXT_CHARACTERS
    return Subject(kind, namespace, name, uid[:most], node_name[:most] if takes_up_room else "")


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
