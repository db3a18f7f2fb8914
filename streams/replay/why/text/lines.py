"""The whole answer, part by part."""

from collections.abc import Iterator

from streams.replay.why.text.facts import fact_rows, pause_rows
from streams.replay.why.text.placement import placement_lines
from streams.replay.why.text.words import Json, count, key_of, section

_MOST_CLUSTERS_NAMED = 10
_STATES = {
    "finished": "has finished",
    "deleted": "has been deleted",
    "terminating": "is being deleted, so it will not be placed",
    "gated": "has a scheduling gate, and will not be tried until that is removed",
    "otherScheduler": "is not Moorline's to place: no profile is named {schedulerName!r}",
    "bound": "is bound to {node}",
    "placed": "is placed on {node}, and waits for the binder",
}


def describe(answer: Json) -> Iterator[str]:
    if answer["state"] == "unknown":
        yield from _unknown(answer)
        yield from section("", list(pause_rows(answer)))
        return
    yield _headline(answer)
    yield from section("", list(fact_rows(answer)))
    if answer["state"] == "waiting":
        yield from _obstacles(answer)
    elif "placement" in answer:
        yield from placement_lines(answer["placement"], answer.get("node"))


def _headline(answer: Json) -> str:
    subject = key_of(answer) + ("" if answer["cluster"] == "default" else f" in cluster {answer['cluster']}")
    if answer["state"] != "waiting":
        leaving = ", and is on its way out" if answer.get("leaving") else ""
        return f"{subject} {_STATES[answer['state']].format(**answer)}{leaving}."
    return f"{subject} is waiting" + (f": {answer['status']}." if answer["status"] else ", and has not been tried yet.")


def _obstacles(answer: Json) -> Iterator[str]:
    yield from section("Held back by", [(each["plugin"], each["message"]) for each in answer["refusals"]])
    fitting = f"It fits {answer['feasibleNodes']:,} of {count(answer['nodeCount'], 'node')}"
    rejections = [(each["plugin"], count(each["nodes"], "node"), each["message"]) for each in answer["rejections"]]
    yield from section(f"{fitting}. Rejected by", rejections) if rejections else ("", f"{fitting}.")
    misses = [
        (miss["node"], "; ".join(each["message"] for each in miss["obstacles"])) for miss in answer["nearestMisses"]
    ]
    yield from section("Nearest misses", misses)


def _unknown(answer: Json) -> Iterator[str]:
    cluster, clusters = answer["cluster"], answer["clusters"]
    if cluster in clusters:
        yield f"Cluster {cluster} has no pod {key_of(answer)}. It may have been deleted, or not have arrived yet."
    else:
        named = ", ".join(clusters[:_MOST_CLUSTERS_NAMED]) + (", ..." if clusters[_MOST_CLUSTERS_NAMED:] else "")
        yield f"No event of cluster {cluster} has arrived." + (f" These clusters are known: {named}." if named else "")
    similar = [
        (each["pod"] + ("" if each["cluster"] == cluster else f" --cluster {each['cluster']}"),)
        for each in answer["similar"]
    ]
    yield from section("Did you mean", similar)
