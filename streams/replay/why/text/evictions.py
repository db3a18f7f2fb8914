"""Who took a pod's place and by what right, and why a waiting pod takes nobody's."""

from collections.abc import Iterator

from streams.replay.plurals import count
from streams.replay.why.question import Json
from streams.replay.why.text.words import clock_time, section


def victim_rows(answer: Json) -> Iterator[tuple[str, str]]:
    if eviction := answer.get("eviction"):
        yield "Eviction", _when_and_where(eviction)
        yield "", eviction["message"]
    if earlier := answer.get("earlierEviction"):
        yield "Before", f"an earlier pod of this name had an Eviction, {_when_and_where(earlier)}"
        yield "", earlier["message"]
    if spared := answer.get("spared"):
        cause = f", since {spared['message']}" if spared["message"] else ""
        yield "Spared", f"it is no victim until {clock_time(spared['until'])}{cause}"


def _when_and_where(eviction: Json) -> str:
    return f"{eviction['reason']}, from {eviction['node']} at {clock_time(eviction['time'])}"


def no_victims_lines(answer: Json) -> Iterator[str]:
    rows = [(each["plugin"] or "The pod", _obstacle(each)) for each in answer.get("noVictims", ())]
    yield from section("Nobody is evicted for it", rows)


def _obstacle(obstacle: Json) -> str:
    if "example" not in obstacle:
        return str(obstacle["message"])
    others = f" (and {count(obstacle['pods'] - 1, 'other')})" if obstacle["pods"] > 1 else ""
    return f"{obstacle['example']}{others}: {obstacle['message']}"
