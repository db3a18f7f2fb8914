"""The other workers of the group."""

from collections.abc import Callable, Mapping, Sequence

import aiohttp

from streams.pipeline.routes.refused import Refused
from streams.pipeline.settings import Settings

PartitionsByWorker = Callable[[], Mapping[str, Sequence[int]]]  # each worker's URL, and its journal partitions


class NoWorker(Refused):
    """Nothing answers at the address, or something that is not a worker."""


class Peers:
    def __init__(self, settings: Settings, partitions_by_worker: PartitionsByWorker) -> None:
        self.own_url = settings.advertised_url
        self._token = settings.http_token
        self.partitions_by_worker = partitions_by_worker

    def urls(self) -> list[str]:
        own = self.own_url.lower().removesuffix(":80")  # as the group spells it
        return [url for url in self.partitions_by_worker() if url not in (own, self.own_url)]

    def owner_of(self, partition: int) -> str | None:
        """None if it is assigned to this worker, or to none."""
        assigned = self.partitions_by_worker()
        return next((url for url in self.urls() if partition in assigned[url]), None)

    async def ask(
        self, url: str, route: str, query: Mapping[str, str], patience_seconds: float, connect_seconds: float = 3
    ) -> tuple[int, bytes]:
        """The status and the JSON, which is not parsed since it may be large."""
        timeout = aiohttp.ClientTimeout(patience_seconds, sock_connect=connect_seconds)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, headers=self._token.headers()) as session,
                session.get(url + route, params=query, allow_redirects=False) as response,
            ):
                body = await response.read()
        except (aiohttp.ClientError, TimeoutError):
            advice = (
                "ask again shortly, and if it lasts check that it runs, that Kafka is up, and its --advertise address"
            )
            raise NoWorker(503, f"the worker at {url} does not answer; {advice}") from None
        is_json = response.content_type == "application/json"
        if response.status == 401:
            message = f"the worker at {url} refuses this worker's token; give all the same --http-token-file"
            raise Refused(503, message) if is_json else NoWorker(503, message)
        if not is_json:
            raise NoWorker(503, f"what answers at {url} is not a worker of this release")
        return response.status, body
