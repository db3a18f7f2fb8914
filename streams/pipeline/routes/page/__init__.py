"""The page at `/`: the plain files of `static/`, which read the JSON routes from the browser.

The files hold nothing of any cluster, so they need no token. Without them nobody could be asked for one.
"""

import hashlib
from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web

_FOLDER = Path(__file__).with_name("static")
_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    # The browser then runs only these files, talks only to this worker, and refuses to parse a string as markup.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # or a browser could mix the files of two releases
}


def page_routes() -> list[web.RouteDef]:
    """`/`, and `/page/...` for the files that it loads."""
    files = (file for file in sorted(_FOLDER.rglob("*")) if file.suffix in _CONTENT_TYPES)
    return [web.get(_path_of(file), _serving(file)) for file in files]


def _path_of(file: Path) -> str:
    name = file.relative_to(_FOLDER).as_posix()
    return "/" if name == "index.html" else f"/page/{name}"


def _serving(file: Path) -> Callable[[web.Request], Awaitable[web.Response]]:
    body = file.read_bytes()
    headers = _HEADERS | {"ETag": f'"{hashlib.sha256(body).hexdigest()[:16]}"'}

    async def get(request: web.Request) -> web.Response:
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return web.Response(status=304, headers=headers)
        return web.Response(body=body, headers=headers, content_type=_CONTENT_TYPES[file.suffix], charset="utf-8")

    return get
