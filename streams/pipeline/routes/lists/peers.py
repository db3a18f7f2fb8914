"""The other workers of the group."""

from collections.abc import Callable, Mapping, Sequence

import aiohttp

from streams.pipeline.routes.lists.query import Query, Refused
from streams.pipeline.settings import Settings

_CONNECT_SECONDS = 3


class Peers:
    def __init__(self, settings: Settings, partitions_by_worker: Callable[[], Mapping[str, Sequence[int]]]) -> None:
        self.own_url = settings.advertised_url
        self._token = settings.http_token
        self._partitions_by_worker = partitions_by_worker

    def urls(self) -> list[str]:
        own = self.own_url.lower().removesuffix(":80")  # as the group spells it
        return [url for url in self._partitions_by_worker() if url not in (own, self.own_url)]

    def owner_of(self, partition: int) -> str | None:
        """None if it is assigned to this worker, or to none."""
        assigned = self._partitions_by_worker()
        return next((url for url in self.urls() if partition in assigned[url]), None)

    async def ask(self, url: str, route: str, query: Query, patience_seconds: float) -> tuple[int, bytes]:
        """The status and the JSON, which is not parsed since it may be large."""
        timeout = aiohttp.ClientTimeout(patience_seconds, sock_connect=_CONNECT_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, headers=self._token.headers()) as session,
                session.get(url + route, params=query.for_worker(), allow_redirects=False) as response,
            ):
                body = await response.read()
        except (aiohttp.ClientError, TimeoutError):
            advice = (
                "ask again shortly, and if it lasts check that it runs, that Kafka is up, and its --advertise address"
            )
            raise Refused(503, f"the worker at {url} does not answer; {advice}") from None
        if response.status == 401:
            raise Refused(503, f"the worker at {url} refuses this worker's token; give all the same --http-token-file")
        if response.content_type != "application/json":
            raise Refused(503, f"what answers at {url} is not a worker of this release")
        return response.status, body
