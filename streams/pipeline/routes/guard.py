"""Keeps the routes that name tenants' pods from callers without the token."""

import hmac
from collections.abc import Awaitable, Callable

from aiohttp import web

from streams.pipeline.http_token import HttpToken

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def guarded(token: HttpToken, handler: Handler) -> Handler:
    async def check(request: web.Request) -> web.StreamResponse:
        wanted = token.current()
        if wanted is not None and not hmac.compare_digest(_token_in(request), wanted.encode()):
            refusal = {"error": "this route wants the workers' token, as `Authorization: Bearer TOKEN`"}
            return web.json_response(refusal, status=401, headers={"WWW-Authenticate": "Bearer"})
        response = await handler(request)
        response.headers["Cache-Control"] = "no-store"
        return response

    return check


def _token_in(request: web.Request) -> bytes:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip().encode(errors="replace") if scheme.lower() == "bearer" else b""
