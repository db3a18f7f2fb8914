"""How to say what is wrong with an input, without repeating the secrets that it may hold."""

import json
import re

from streams.model.base import limits

_QUOTE_LENGTH = 120

# A key that may hold a secret, inside text that is itself a document.
_EMBEDDED_SECRET = re.compile(
    r"""(?:\b|(?<=\\[nrt]))(?:env|args|command|data|stringData)\b[\\"']*\s*[:=]"""  # JSON, YAML, or Go's own printing
    r"""|/(?:env|args|command)[/\\"]"""  # a JSON patch
    r"|last-applied-configuration",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[\w ,.-]*")

WITHHELD = "…"
NESTED_TOO_DEEPLY = f"nested too deeply: the limit is {limits.MOST_NESTING} levels"


class Fault(ValueError):
    """One field cannot be read. `field` is its path, as in `spec.containers[0].resources.requests.cpu`."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.field = field
        self.message = message


def check_count(count: int, most: int, noun: str, field: str) -> None:
    if count > most:
        raise Fault(field, f"must have at most {most:,} {noun}, got {count:,}")


def check_event_size(size_bytes: int) -> None:
    if size_bytes > limits.MOST_EVENT_BYTES:
        most = limits.format_size(limits.MOST_EVENT_BYTES)
        raise Fault("", f"an event must be at most {most}, got {size_bytes:,} bytes")


def join_path(parent: str, child: str) -> str:
    return f"{parent}.{child}" if parent and child else parent or child


def without_secrets(text: str) -> str:
    """The text, up to where a document inside it starts to hold secrets."""
    found = _EMBEDDED_SECRET.search(text)
    return text[: found.start()] + WITHHELD if found else text


def leading_words(text: str) -> str:
    """Text in the place of an object or a list may be that whole object, so it is cut before any value begins."""
    words = found[0] if (found := _WORDS.match(text)) else ""
    return text if words == text else words + WITHHELD


def quote_misplaced(value: object) -> str:
    """A value that stands where an object or a list should."""
    return quote(leading_words(value) if isinstance(value, str) else value)


def quote(value: object) -> str:
    """A JSON value, short enough for a message."""
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, str):
        text = without_secrets(value[: 2 * _QUOTE_LENGTH])
        return json.dumps(text if len(text) <= _QUOTE_LENGTH else text[:_QUOTE_LENGTH] + "…", ensure_ascii=False)
    return (json.dumps(value) if value is None or isinstance(value, bool) else str(value))[:_QUOTE_LENGTH]
