"""Makes readable the JSON that an API server passes on as it came, such as a ResourceClaim's opaque parameters.

Go takes more than Python's decoders do. Without this, one tenant's claim would make a whole list unreadable.
"""

import re

from streams.model.base.limits import MOST_NESTING

_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[\[\]{}]')
_ESCAPE = re.compile(rb"\\(?:ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?P<lone>ud[89a-f][0-9a-f]{2})|.)", re.IGNORECASE)


def mend(raw: bytes) -> bytes:
    """What is no character becomes U+FFFD, as it does in Go, and what is nested too deeply becomes null."""
    text = raw.decode(errors="replace").encode()
    return _cut_nesting(_ESCAPE.sub(lambda found: rb"\ufffd" if found["lone"] else found[0], text))


def _cut_nesting(text: bytes) -> bytes:
    kept, depth, start = [], 0, 0
    for found in _STRING_OR_BRACKET.finditer(text):
        if found[0] in (b"[", b"{"):
            depth += 1
            if depth == MOST_NESTING + 1:
                kept.append(text[start : found.start()])
        elif found[0] in (b"]", b"}"):
            depth -= 1
            if depth == MOST_NESTING:
                start = found.end()
    return b"null".join([*kept, text[start:]])
