"""Looks for a name in a worker's clusters, and joins what several workers found."""

import asyncio
from contextlib import suppress

from streams.pipeline.owner.owner import Owner
from streams.replay.why.answers import ask_engines
from streams.replay.why.question import Json, Question
from streams.replay.why.suggestions import most_similar

_BUSY_SECONDS = 1  # for all the busy clusters together. That outlasts a scrape, but not a long cycle.


async def search(owner: Owner, partition_count: int, question: Question, cluster: str) -> Json:
    """The cluster's answer. If it lacks the name, the worker's other clusters add hints."""

    async def ask(name: str) -> Json | None:
        return await owner.read(name, lambda engine: ask_engines({name: engine}, question, cluster))

    answer = await ask(cluster) or ask_engines({}, question, cluster)
    if answer["state"] != "unknown":
        return answer
    missing = [partition for partition in range(partition_count) if not owner.owns(partition)]
    hints, deadline = [], asyncio.get_running_loop().time() + _BUSY_SECONDS
    for name in owner.clusters() - {cluster}:
        hint = None
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline if name in owner.busy_clusters() else None):
                hint = await ask(name)
        hints.append(hint or {"clusters": [name], "similar": [], "busy": [name]})
    return with_hints(answer, question, hints) | {"missingPartitions": missing}


def with_hints(answer: Json, question: Question, hints: list[Json]) -> Json:
    """Each is what some engines say of a name that the asked cluster lacks. An older worker's names no gaps."""
    hints = [answer, *hints]
    clusters = {name for each in hints for name in each["clusters"]}
    searched = {name for each in hints for name in each["clusters"] if name not in each.get("busy", ())}
    return answer | {
        "clusters": sorted(clusters),
        "similar": most_similar(question, (other for each in hints for other in each["similar"])),
        "busy": sorted(clusters - searched),
        "missingPartitions": sorted(set.intersection(*(set(each.get("missingPartitions", ())) for each in hints))),
    }
