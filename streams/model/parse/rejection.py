"""What is kept of an unreadable input: enough to find it, and none of its secrets."""

import re

import msgspec

from streams.model.events import Rejected, Subject
from streams.model.faults import Fault, without_secrets
from streams.model.parse.fields import DEFAULT_NAMESPACE
from streams.model.parse.kinds import Kind
from streams.model.records import Source
from streams.model.wire.decode import DECODE_ERRORS

LONGEST_PAYLOAD = 2000
_LONGEST_FIELD = 500
_LONGEST_NAME = 253
_DEEPEST_PAYLOAD = 32

_WITHHELD_KEYS = frozenset(
    {"env", "args", "command", "kubectl.kubernetes.io/last-applied-configuration", "managedFields"}
    | {"httpHeaders", "data", "stringData", "binaryData"}  # a probe's credentials; a Secret sent by mistake
)
# In broken JSON nothing tells where such a field ends, and the text may even start inside an `env`.
_WITHHELD_WORD = re.compile(r"\b(?:env|args|command|value|httpHeaders|data|stringData|binaryData)\b|last-applied|\\u00")

_PLAIN = msgspec.json.Decoder(float_hook=msgspec.Raw)


def reject(
    fault: Fault, raw: bytes | msgspec.Raw, source: Source, key: bytes | None, kind: Kind | None = None
) -> Rejected:
    """`kind` is that of the object in `raw`, where it is known."""
    try:
        value = _PLAIN.decode(raw)
        payload = msgspec.json.encode(_withhold(value, 0)).decode()
    except DECODE_ERRORS:
        payload = _before_secrets(bytes(raw))
    return Rejected(
        source=source,
        field=_cut(fault.field, _LONGEST_FIELD),
        message=fault.message,
        payload=_cut(payload, LONGEST_PAYLOAD),
        key=None if key is None else key.decode(errors="replace"),
        subject=_read_subject(kind, raw) if kind else None,
    )


def _withhold(value: object, depth: int) -> object:
    if depth > _DEEPEST_PAYLOAD:
        return "…"
    if isinstance(value, dict):
        return {key: _withhold(item, depth + 1) for key, item in value.items() if key not in _WITHHELD_KEYS}
    if isinstance(value, list):
        return [_withhold(item, depth + 1) for item in value[:LONGEST_PAYLOAD]]
    return without_secrets(value) if isinstance(value, str) else value


def _before_secrets(raw: bytes) -> str:
    text = raw[: 4 * LONGEST_PAYLOAD].replace(b"\0", b"").decode(errors="replace")  # zeros would hide words in UTF-16
    found = _WITHHELD_WORD.search(text)
    return text[: found.start()] + "…" if found else text


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _read_subject(kind: Kind, raw: bytes | msgspec.Raw) -> Subject | None:
    name = _find_text(raw, "metadata", "name")
    namespace = (_find_text(raw, "metadata", "namespace") or DEFAULT_NAMESPACE) if kind.namespaced else ""
    if not name or "/" in name + namespace or max(len(name), len(namespace)) > _LONGEST_NAME:
        return None  # no stored object has such a name, and no deletion could name it
    runs = kind.stored_as == "Pod" and _find_text(raw, "status", "phase") not in ("Succeeded", "Failed")
    node_name = _find_text(raw, "spec", "nodeName") if runs else ""
    return Subject(kind.stored_as, namespace, name, _find_text(raw, "metadata", "uid"), node_name)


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
