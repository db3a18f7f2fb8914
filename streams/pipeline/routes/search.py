"""Looks for a name in a worker's own clusters."""

import asyncio
from weakref import WeakValueDictionary

from streams.pipeline.owner.owner import Owner
from streams.replay.why.answers import ask_engines
from streams.replay.why.question import Json, Question
from streams.replay.why.suggestions import most_similar

_BUSY_SECONDS = 1  # for a busy cluster's hints. That outlasts a scrape, but not a long cycle.


class Search:
    def __init__(self, owner: Owner, partition_count: int) -> None:
        self._owner = owner
        self._partitions = range(partition_count)
        # By cluster, so that at most one question stands before its next cycle.
        self._asking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def answer(self, question: Question, cluster: str) -> Json:
        return await self._ask(question, cluster, cluster) or ask_engines({}, question, cluster)

    async def hints(self, question: Question) -> Json:
        """The like names in every cluster that is free in time. `partitions` are those that were open throughout."""
        were_open = list(filter(self._owner.owns, self._partitions))
        hints, busy = [], []
        for cluster in self._owner.clusters():
            if cluster in self._owner.busy_clusters():
                busy.append(cluster)
            else:
                hints.append(await self._ask(question, cluster, ""))
        hints += await asyncio.gather(*(self._ask_busy(question, cluster) for cluster in busy))
        found = with_hints(ask_engines({}, question, ""), question, list(filter(None, hints)))
        return found | {"partitions": list(filter(self._owner.owns, were_open))}

    async def _ask_busy(self, question: Question, cluster: str) -> Json | None:
        try:
            async with asyncio.timeout(_BUSY_SECONDS):
                return await self._ask(question, cluster, "")
        except TimeoutError:
            return {"clusters": [cluster], "similar": [], "busy": [cluster]}

    async def _ask(self, question: Question, cluster: str, about: str) -> Json | None:
        """Asked about another cluster than its own, an engine gives only hints."""
        async with self._asking.setdefault(cluster, asyncio.Lock()):
            return await self._owner.read(cluster, lambda engine: ask_engines({cluster: engine}, question, about))


def with_hints(answer: Json, question: Question, hints: list[Json]) -> Json:
    """Each is what some engines say of a name that the asked cluster lacks."""
    hints = [answer, *hints]
    clusters = {name for each in hints for name in each["clusters"]}
    searched = {name for each in hints for name in each["clusters"] if name not in each.get("busy", ())}
    similar = most_similar(question, (other for each in hints for other in each["similar"]))
    return answer | {"clusters": sorted(clusters), "similar": similar, "busy": sorted(clusters - searched)}
