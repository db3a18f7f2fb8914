"""Requests to the API server. Answers stay bytes: the client's generated models cost more than all else."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import aiohttp
import orjson
from kubernetes_asyncio.client.rest import RESTClientObject

from streams.kube.credentials import Credentials, NoCredentials, load_credentials

NO_ANSWER = 0

_TIMEOUT = aiohttp.ClientTimeout(total=70, sock_connect=5)  # the server itself gives up after 60 s
_LEAST_SECONDS_BETWEEN_LOGINS = 1


class ApiError(Exception):
    """With the status NO_ANSWER, or one of 500 and above, the request may still have been carried out."""

    def __init__(self, status: int, message: str, causes: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.causes = causes or {}  # by reason

    @property
    def may_pass(self) -> bool:
        return self.status in (NO_ANSWER, 401, 408, 429) or self.status >= 500


class ApiServer:
    def __init__(self, kubeconfig: str | None, context: str | None = None) -> None:
        self.address = ""
        self.context = context
        self._kubeconfig = kubeconfig
        self._clients: list[RESTClientObject] = []  # the newest, and the one before, on which a watch may still run
        self._transport: tuple[object, ...] = ()
        self._headers: dict[str, str] = {}
        self._renew_at = self._logged_in_at = 0.0
        self._logging_in = asyncio.Lock()

    async def call(
        self, method: str, path: str, body: object = None, *, query: Mapping[str, object] | None = None
    ) -> bytes:
        with self._failures_as_api_errors():
            async with await self._request(method, path, body, query) as response:
                return await response.read()

    @asynccontextmanager
    async def stream(self, path: str, query: Mapping[str, object]) -> AsyncIterator[AsyncIterator[list[bytes]]]:
        """Each item is all the lines that have arrived since the last. The query must end it within a minute."""
        with self._failures_as_api_errors():
            response = await self._request("GET", path, None, query)
        async with response:
            yield self._lines(response)

    async def log_in(self) -> None:
        """The first login settles the context and the server, and later ones only renew. Raises NoCredentials."""
        credentials = await load_credentials(self._kubeconfig, self.context)
        address = credentials.configuration.host or ""
        if self.address not in ("", address):
            raise NoCredentials(
                f"the context {self.context!r} now names {address}, not {self.address}; change it back, or restart"
            )
        try:
            await self._connect(credentials)
        except OSError as error:
            raise NoCredentials(f"cannot use the certificates for the API server: {error}") from None
        self.address, self.context, self._headers = address, credentials.context, credentials.headers
        self._renew_at, self._logged_in_at = credentials.renew_at, time.monotonic()

    async def close(self) -> None:
        for client in self._clients:
            await client.close()

    async def _connect(self, credentials: Credentials) -> None:
        if (transport := credentials.transport) != self._transport:
            self._clients.append(RESTClientObject(credentials.configuration))
            self._transport = transport
            if len(self._clients) > 2:
                await self._clients.pop(0).close()

    async def _request(
        self, method: str, path: str, body: object, query: Mapping[str, object] | None
    ) -> aiohttp.ClientResponse:
        if time.monotonic() >= self._renew_at:
            await self._renew_login()
        content_type = "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Content-Type": content_type, "Accept": "application/json", "User-Agent": "moorline"}
        response: aiohttp.ClientResponse = await self._clients[-1].request(
            method,
            self.address + path,
            query_params=dict(query or {}),
            headers=headers | self._headers,
            body=body,
            _preload_content=False,
            _request_timeout=_TIMEOUT,
        )
        if response.status < 300:
            return response
        if response.status == 401:
            self._renew_at = min(self._renew_at, self._logged_in_at + _LEAST_SECONDS_BETWEEN_LOGINS)
        async with response:
            raise read_status(response.status, await response.read())

    async def _renew_login(self) -> None:
        async with self._logging_in:
            if time.monotonic() >= self._renew_at:
                await self.log_in()

    async def _lines(self, response: aiohttp.ClientResponse) -> AsyncIterator[list[bytes]]:
        rest = b""
        with self._failures_as_api_errors():
            async for chunk in response.content.iter_any():
                *lines, rest = (rest + chunk).split(b"\n")
                yield lines

    @contextmanager
    def _failures_as_api_errors(self) -> Iterator[None]:
        try:
            yield
        except NoCredentials as error:
            raise ApiError(NO_ANSWER, str(error)) from None
        except (aiohttp.ClientError, OSError) as error:
            raise ApiError(NO_ANSWER, f"no answer from {self.address} ({str(error) or 'timed out'})") from None


def read_status(code: int, body: bytes) -> ApiError:
    """`body` is a Status, unless a proxy wrote it."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        status: dict[str, Any] = orjson.loads(body)
        causes = {cause.get("reason"): cause.get("message") for cause in status.get("details", {}).get("causes", ())}
        return ApiError(code, str(status["message"]), causes)
    return ApiError(code, f"status {code}: {' '.join(body[:200].decode(errors='replace').split())}")
