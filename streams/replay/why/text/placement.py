"""Why a pod went where it did."""

from collections.abc import Iterator

from streams.replay.plurals import count
from streams.replay.why.question import Json
from streams.replay.why.text.words import clock_time, section


def placement_lines(placement: Json, node: str | None) -> Iterator[str]:
    yield ""
    if "missing" in placement:
        yield f"No scores: {placement['message']}."
        return
    best = [] if placement.get("held") else placement["best"]
    chosen = f"Moorline chose {placement['node']} at {clock_time(placement['time'])}"
    fitting = f"{placement['feasibleNodes']:,} of {count(placement['nodeCount'], 'node')}"
    yield f"{chosen}, when it fit {fitting}." if best else f"{chosen}."
    yield from _before_scores(placement)
    if node not in (None, placement["node"]):
        yield f"It was then bound to {node} instead."
    if best:
        yield from section("", _scores(best), numbers=True)
        yield from ("", f"A score runs from 0 to 100. The total counts {_weights(placement)}.")
        yield from _beside_scores(placement)


def _weights(placement: Json) -> str:
    if "weights" not in placement:  # the worker is of the first release
        return "each by its plugin's weight"
    heavier = [f"{plugin} {weight} times" for plugin, weight in placement["weights"].items() if weight != 1]
    if not heavier:
        return "each once"
    return ", ".join(heavier) + (" and the others once" if len(heavier) < len(placement["weights"]) else "")


def _before_scores(placement: Json) -> Iterator[str]:
    if move := placement.get("move"):
        yield f"It replaces {move['replaces'] or 'a pod'}, which was moved off {move['from']}."
    if placement.get("held"):
        cause = "as the target of that move" if move else "when it preempted"
        yield f"{placement['node']} was held for it {cause}, so scores played no part."


def _beside_scores(placement: Json) -> Iterator[str]:
    chosen, *others = placement["best"]
    went_last = dict.fromkeys(placement.get("failedNodes", ()), "it had just failed a pod")
    if move := placement.get("move"):
        went_last[move["from"]] = "the move began there"
    rivals = [other for other in others if other["total"] >= chosen["total"]]
    for name in (other["node"] for other in rivals if other["node"] in went_last):
        yield f"{name} went last, because {went_last[name]}."
    totals = [other["total"] for other in rivals if other["node"] not in went_last]
    if any(total > chosen["total"] for total in totals):
        yield "A higher total lost, because closeness to the rest of the job comes first."
    elif totals:
        yield "Among equal totals, the node closest to the rest of a job wins, then the lowest name."


def _scores(best: list[Json]) -> list[tuple[str, ...]]:
    rows = [("", f"{best[0]['node']} (chosen)", *(each["node"] for each in best[1:]))]
    rows += [(plugin, *(str(each["scores"][plugin]) for each in best)) for plugin in best[0]["scores"]]
    return [*rows, ("Total", *(str(each["total"]) for each in best))]
