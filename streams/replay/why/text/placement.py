"""Why a pod went where it did."""

from collections.abc import Iterator

from streams.replay.why.text.words import Json, clock_time, count, section


def placement_lines(placement: Json, node: str | None) -> Iterator[str]:
    yield ""
    if "missing" in placement:
        yield f"No scores: {placement['message']}."
        return
    best, fitting = placement["best"], f"{placement['feasibleNodes']:,} of {count(placement['nodeCount'], 'node')}"
    yield f"Moorline chose {placement['node']} at {clock_time(placement['time'])}" + (
        f", when it fit {fitting}." if best else "."
    )
    if node not in (None, placement["node"]):
        yield f"It was then bound to {node} instead."
    if best:
        yield from section("", _scores(best), numbers=True)
        yield from ("", "A score runs from 0 to 100. The total counts each by its plugin's weight.")
        if any(other["total"] > best[0]["total"] for other in best):
            yield "A higher total lost, because closeness to the rest of the job comes first."
        elif any(other["total"] == best[0]["total"] for other in best[1:]):
            yield "Among equal totals, the node closest to the rest of a job wins, then the lowest name."


def _scores(best: list[Json]) -> list[tuple[str, ...]]:
    rows = [("", f"{best[0]['node']} (chosen)", *(each["node"] for each in best[1:]))]
    rows += [(plugin, *(str(each["scores"][plugin]) for each in best)) for plugin in best[0]["scores"]]
    return [*rows, ("Total", *(str(each["total"]) for each in best))]
