"""The whole answer, part by part."""

from collections.abc import Iterator

from streams.replay.plurals import count
from streams.replay.why.question import Json, clusters_having, question_of
from streams.replay.why.text.evictions import no_victims_lines
from streams.replay.why.text.facts import fact_rows, pause_rows
from streams.replay.why.text.placement import placement_lines
from streams.replay.why.text.subjects import subject_lines
from streams.replay.why.text.words import section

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
    elif "subject" in answer:
        yield from subject_lines(answer, _name(answer))
        if answer["first"]:
            yield from ("", "The first in the queue:", "", *_pod_lines(answer["first"]))
    else:
        yield from _pod_lines(answer)
    if gaps := list(_not_searched(answer)):
        yield from ("", *gaps)


def _not_searched(answer: Json) -> Iterator[str]:
    for other in answer.get("busy", ()):
        yield f"Cluster {other} is in a long cycle, and was not searched: ask with --cluster {other}."
    if missing := answer.get("missingPartitions"):
        numbers = ", ".join(map(str, missing))
        yield f"Other clusters in these journal partitions were not searched, as no worker answered for them: {numbers}"


def _pod_lines(answer: Json) -> Iterator[str]:
    yield _headline(answer)
    yield from section("", list(fact_rows(answer)))
    if answer["state"] == "waiting":
        yield from _obstacles(answer)
    elif "placement" in answer:
        yield from placement_lines(answer["placement"], answer.get("node"))


def _name(answer: Json) -> str:
    return question_of(answer).name + ("" if answer["cluster"] == "default" else f" in cluster {answer['cluster']}")


def _headline(answer: Json) -> str:
    subject = _name(answer)
    if answer["state"] == "deleted" and answer.get("lastDecision", {}).get("status", "Scheduled") != "Scheduled":
        return f"{subject} was deleted while it waited."
    if answer["state"] != "waiting":
        leaving = ", and is on its way out" if answer.get("leaving") else ""
        return f"{subject} {_STATES[answer['state']].format(**answer)}{leaving}."
    return f"{subject} is waiting" + (f": {answer['status']}." if answer["status"] else ", and has not been tried yet.")


def _obstacles(answer: Json) -> Iterator[str]:
    yield from section("Held back by", [(each["plugin"], each["message"]) for each in answer["refusals"]])
    fitting = f"It fits {answer['feasibleNodes']:,} of {count(answer['nodeCount'], 'node')}"
    rejections = [(each["plugin"], count(each["nodes"], "node"), each["message"]) for each in answer["rejections"]]
    yield from section(f"{fitting}. Rejected by", rejections) if rejections else ("", f"{fitting}.")
    yield from no_victims_lines(answer)
    misses = [
        (miss["node"], "; ".join(each["message"] for each in miss["obstacles"])) for miss in answer["nearestMisses"]
    ]
    yield from section("Nearest misses", misses)


def _unknown(answer: Json) -> Iterator[str]:
    cluster, clusters = answer["cluster"], answer["clusters"]
    kind, name = question_of(answer)
    if "isGang" in answer:
        yield f"Cluster {cluster} has no pod {name}, but a gang of that name: ask with --gang {name}."
    elif len(having := clusters_having(answer)) > 1:
        yield f"The {kind} {name} is not in cluster {cluster}, but in {' and in '.join(having)}: ask with --cluster."
    elif cluster in clusters:
        yield f"Cluster {cluster} has no {kind} {name}. It may have been deleted, or not have arrived yet."
    else:
        named = ", ".join(clusters[:_MOST_CLUSTERS_NAMED]) + (", ..." if clusters[_MOST_CLUSTERS_NAMED:] else "")
        yield f"No event of cluster {cluster} has arrived." + (f" These clusters are known: {named}." if named else "")
    if "recordsUnread" in answer:
        yield f"Its records could not be looked for: {answer['recordsUnread']}."
    similar = [
        (each[kind] + ("" if each["cluster"] == cluster else f" --cluster {each['cluster']}"),)
        for each in answer["similar"]
    ]
    yield from section("Did you mean", similar)
