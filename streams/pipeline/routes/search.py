"""Looks for a name in a worker's own clusters."""

import asyncio

from streams.pipeline.owner.owner import Owner
from streams.replay.why.answers import ask_engines
from streams.replay.why.question import Json, Question
from streams.replay.why.suggestions import most_similar

_BUSY_SECONDS = 1  # for all the busy clusters together. That outlasts a scrape, but not a long cycle.


class Search:
    def __init__(self, owner: Owner, partition_count: int) -> None:
        self._owner = owner
        self._partitions = range(partition_count)
        # So that few questions stand before the next cycle. Those for a busy cluster have the second to themselves.
        self._asking = asyncio.Lock(), asyncio.Lock()

    async def answer(self, question: Question, cluster: str) -> Json:
        return await self._ask(question, cluster, cluster) or ask_engines({}, question, cluster)

    async def hints(self, question: Question) -> Json:
        """The like names in every cluster that is free in time. `partitions` are those that are open here."""
        hints, deadline = [], asyncio.get_running_loop().time() + _BUSY_SECONDS
        for cluster in self._owner.clusters():
            try:
                async with asyncio.timeout_at(deadline if cluster in self._owner.busy_clusters() else None):
                    hint = await self._ask(question, cluster, "")
            except TimeoutError:
                hint = {"clusters": [cluster], "similar": [], "busy": [cluster]}
            if hint:
                hints.append(hint)
        partitions = list(filter(self._owner.owns, self._partitions))
        return with_hints(ask_engines({}, question, ""), question, hints) | {"partitions": partitions}

    async def _ask(self, question: Question, cluster: str, about: str) -> Json | None:
        """Asked about another cluster than its own, an engine gives only hints."""
        async with self._asking[cluster in self._owner.busy_clusters()]:
            return await self._owner.read(cluster, lambda engine: ask_engines({cluster: engine}, question, about))


def with_hints(answer: Json, question: Question, hints: list[Json]) -> Json:
    """Each is what some engines say of a name that the asked cluster lacks."""
    hints = [answer, *hints]
    clusters = {name for each in hints for name in each["clusters"]}
    searched = {name for each in hints for name in each["clusters"] if name not in each.get("busy", ())}
    similar = most_similar(question, (other for each in hints for other in each["similar"]))
    return answer | {"clusters": sorted(clusters), "similar": similar, "busy": sorted(clusters - searched)}
