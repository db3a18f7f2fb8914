"""Requests to the API server. Answers stay bytes: the client's generated models cost more than all else."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any
from urllib.parse import urlencode

import aiohttp
import orjson
from kubernetes_asyncio.client.rest import RESTClientObject

from streams.kube.backoff import Backoff
from streams.kube.credentials import Credentials, NoCredentials, load_credentials

log = logging.getLogger(__name__)

NO_ANSWER = 0
JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
PROTOBUF = "application/vnd.kubernetes.protobuf"

_TIMEOUT = aiohttp.ClientTimeout(total=70, sock_connect=5)  # the server itself gives up after 60 s
_LEAST_SECONDS_BETWEEN_LOGINS = 1
_LEAST_SECONDS_BETWEEN_WARNINGS = 60
_LONGEST_RETRY_AFTER_SECONDS = 300  # so that a proxy's mistake cannot stop the work for days


class ApiError(Exception):
    def __init__(self, status: int, message: str, causes: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.causes = causes or {}  # by reason
        self.retry_after_seconds = 0

    @property
    def is_throttling(self) -> bool:
        """A disruption budget and an admission webhook refuse with 429 too, but they have judged the request."""
        is_judged = "DisruptionBudget" in self.causes or str(self).startswith("admission webhook")
        return self.status == 429 and not is_judged

    @property
    def leaves_doubt(self) -> bool:
        """The request may still have been carried out."""
        return self.status == NO_ANSWER or self.status >= 500

    @property
    def may_pass(self) -> bool:
        return self.leaves_doubt or self.status in (401, 408, 429)


OnThrottled = Callable[[ApiError], None]


class ApiServer:
    def __init__(self, kubeconfig: str | None, context: str | None = None) -> None:
        self.address = ""
        self.context = context
        self._kubeconfig = kubeconfig
        self._clients: list[RESTClientObject] = []  # the newest, and the one before, on which a watch may still run
        self._transport: tuple[object, ...] = ()
        self._headers: dict[str, str] = {}
        self._renew_at = self._logged_in_at = self._warn_at = 0.0
        self._logging_in = asyncio.Lock()

    async def call(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, object] | None = None,
        on_throttled: OnThrottled | None = None,
    ) -> bytes:
        """Repeats the request for as long as it is throttled."""
        backoff = Backoff()
        while True:
            try:
                return await self.call_once(method, path, body, query=query)
            except ApiError as error:
                if not error.is_throttling:
                    raise
                if on_throttled:
                    on_throttled(error)
                await backoff.wait(error.retry_after_seconds)

    async def call_once(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, object] | None = None,
        content_type: str | None = None,
        accept: str = JSON,
    ) -> bytes:
        """A PATCH is a strategic merge patch, unless `content_type` says otherwise. Bytes are sent as they are."""
        with self._failures_as_api_errors():
            async with await self._request(method, path, body, query, content_type, accept) as response:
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
        self,
        method: str,
        path: str,
        body: object,
        query: Mapping[str, object] | None,
        content_type: str | None = None,
        accept: str = JSON,
    ) -> aiohttp.ClientResponse:
        if time.monotonic() >= self._renew_at:
            await self._renew_login()
        usual_type = "application/strategic-merge-patch+json" if method == "PATCH" else JSON
        headers = {"Content-Type": content_type or usual_type, "Accept": accept, "User-Agent": "moorline"}
        client = self._clients[-1]
        # The client's own `request` would encode every JSON body itself, and with spaces.
        response: aiohttp.ClientResponse = await client.pool_manager.request(
            method,
            self.address + path + (f"?{urlencode(query)}" if query else ""),
            headers=headers | self._headers,
            data=body if body is None or isinstance(body, bytes) else orjson.dumps(body),
            timeout=_TIMEOUT,
            proxy=client.proxy or None,
            proxy_headers=client.proxy_headers,
            server_hostname=client.server_hostname or None,
        )
        if response.status < 300:
            return response
        if response.status == 401:
            self._renew_at = min(self._renew_at, self._logged_in_at + _LEAST_SECONDS_BETWEEN_LOGINS)
        async with response:
            error = read_status(response.status, await response.read(), response.headers.get("Retry-After"))
        if error.is_throttling and time.monotonic() >= self._warn_at:
            self._warn_at = time.monotonic() + _LEAST_SECONDS_BETWEEN_WARNINGS
            log.warning("the API server is throttling requests, such as %s %s; they wait and go again", method, path)
        raise error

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


def read_status(code: int, body: bytes, retry_after: str | None = None) -> ApiError:
    """`body` is a Status, unless a proxy wrote it. Inside a watch there is no header, and the Status names the wait."""
    error = ApiError(code, f"status {code}: {' '.join(body[:200].decode(errors='replace').split())}")
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        status: dict[str, Any] = orjson.loads(body)
        details = status.get("details", {})
        causes = {cause.get("reason"): cause.get("message") for cause in details.get("causes", ())}
        error = ApiError(code, str(status["message"]), causes)
        retry_after = retry_after or str(details.get("retryAfterSeconds"))
    with suppress(ValueError):
        error.retry_after_seconds = max(0, min(int(retry_after or 0), _LONGEST_RETRY_AFTER_SECONDS))
    return error
