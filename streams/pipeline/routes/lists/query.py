"""What a caller asks for, and the form of an answer."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from aiohttp import web

from streams.kafka.topics import MAX_CLUSTER_BYTES
from streams.model.base.limits import MOST_NAME_CHARACTERS
from streams.pipeline.routes.refused import Refused

_DEFAULT_LIMIT = 100
_MOST_ITEMS = 5000


class Query(NamedTuple):
    cluster: str | None
    namespace: str | None
    offset: int
    limit: int
    at: str | None
    is_from_worker: bool  # it is then never passed on

    def for_worker(self) -> dict[str, str]:
        fields = {name: getattr(self, name) for name in ("cluster", "namespace", "offset", "limit", "at")}
        return {name: str(value) for name, value in fields.items() if value is not None} | {"own": "1"}


def read_query(given: Mapping[str, str], most_items: int = _MOST_ITEMS) -> Query:
    return Query(
        cluster=_text(given, "cluster", MAX_CLUSTER_BYTES),
        namespace=_text(given, "namespace", MOST_NAME_CHARACTERS),
        offset=_number(given, "offset", default=0, least=0),
        limit=min(_number(given, "limit", default=_DEFAULT_LIMIT, least=1), most_items),
        at=_text(given, "at", MOST_NAME_CHARACTERS),
        is_from_worker="own" in given,
    )


def json_response(answer: Mapping[str, Any], status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(answer), status=status, content_type="application/json")


def _text(given: Mapping[str, str], name: str, most_characters: int) -> str | None:
    text = given.get(name, "")
    if len(text) > most_characters or text != text.encode(errors="ignore").decode():
        raise Refused(400, f"{name}: must be UTF-8 text of at most {most_characters} characters")
    return text or None


def _number(given: Mapping[str, str], name: str, *, default: int, least: int) -> int:
    text = given.get(name) or str(default)
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) < least:
        raise Refused(400, f"{name}: must be a whole number from {least} to 999999999")
    return int(text)
