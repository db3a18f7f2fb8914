"""An answer of `moorline why`, as lines for people."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from streams.cli.messages import count

Json = dict[str, Any]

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
_PAUSES = {
    "shadow": "this is a shadow run, which places nothing",
    "switch": "an operator has paused the cluster",
    "policy": "the cluster has no policy yet",
    "list": "a list of the cluster's objects is not yet whole",
    "stale": "the feed's heartbeat is overdue",
    "gap": "inputs were lost",
    "fault": "the cluster is set aside, because of a fault in Moorline",
}


def describe(answer: Json) -> Iterator[str]:
    if answer["state"] == "unknown":
        yield from _unknown(answer)
        yield from _section("", list(_pauses(answer)))
        return
    yield _headline(answer)
    yield from _section("", list(_facts(answer)))
    if answer["state"] == "waiting":
        yield from _obstacles(answer)
    elif "placement" in answer:
        yield from _placement(answer["placement"], answer.get("node"))


def _key(answer: Json) -> str:
    return "{namespace}/{name}".format(**answer["pod"])


def _headline(answer: Json) -> str:
    subject = _key(answer) + ("" if answer["cluster"] == "default" else f" in cluster {answer['cluster']}")
    if answer["state"] != "waiting":
        leaving = ", and is on its way out" if answer.get("leaving") else ""
        return f"{subject} {_STATES[answer['state']].format(**answer)}{leaving}."
    return f"{subject} is waiting" + (f": {answer['status']}." if answer["status"] else ", and has not been tried yet.")


def _facts(answer: Json) -> Iterator[tuple[str, str]]:
    if answer.get("since"):
        yield "Since", f"{_time(answer['since'])} ({_age(answer['since'], answer['time'])})"
    if queue := answer.get("queue"):
        yield "Queue", f"place {queue['place']:,} of {queue['length']:,}, with priority {answer['priority']}"
    yield from _pauses(answer)
    if hold := answer.get("hold"):
        yield (
            "Holds",
            hold["node"] + (f", until these are gone: {', '.join(hold['victims'])}" if hold["victims"] else ""),
        )
    if "backoffUntil" in answer:
        yield "Retry", f"not before {_time(answer['backoffUntil'])}"
    if refused := answer.get("refusedBinds"):
        last = f", last with: {refused['message']}" if refused["message"] else ""
        yield "Binder", f"refused it {count(refused['count'], 'time')} in a row{last}"
    if "evictionsPutOff" in answer:
        yield "Victims", "none for any pod, until the worker has read the cluster's inputs to their end"
    if "sparesOtherSchedulers" in answer:
        yield "Victims", "no more of other schedulers' pods, since it has evicted too many without getting their room"
    if "earmarkedNodes" in answer:
        yield "Earmark", _earmark(answer)
    if "backfill" in answer:
        yield "Backfill", _backfill(answer["backfill"])
    if young := answer.get("minRunTime"):
        yield "Victims", f"minRunTime spares {count(young['pods'], 'pod')}, the first until {_time(young['until'])}"
    if "quota" in answer:
        yield "Quota", _quota(answer["quota"])
    if "lending" in answer:
        yield "Lending", _lending(answer["lending"])
    if "gang" in answer:
        yield "Gang", _gang(answer["gang"])
    if "rebalance" in answer:
        yield from _rebalance(answer["rebalance"])
    for claim in answer.get("claims", ()):
        yield "Claim", f"{claim['name']} {_claim(claim)}" + (f": {claim['problem']}" if "problem" in claim else "")
        if volumes := claim.get("volumesOfClass"):
            yield "", "volumes of its class: " + ", ".join(f"{many:,} {verdict}" for verdict, many in volumes.items())
    for claim in answer.get("resourceClaims", ()):
        devices = f": {', '.join(claim['devices'])}" if claim["devices"] else ""
        yield "Devices", f"claim {claim['name']} is {claim['state']}{devices}"
    for gpu in answer.get("gpus", ()):
        yield "GPU", f"minor {gpu['minor']}, with {gpu['core']}% of its core and {gpu['memoryRatio']}% of its memory"


def _rebalance(facts: Json) -> Iterator[tuple[str, str]]:
    if "replaces" in facts:
        yield "Move", f"it replaces {facts['replaces']}, which was moved off {facts['from']} to {facts['to']}"
    elif "to" in facts:
        yield "Move", f"{facts['message']}; that node is held for its replacement"
    else:
        yield "Hot node", "; ".join(facts["hot"])
        yield from (("Stays", reason) for reason in facts["stays"])
        if facts["couldMoveTo"]:
            yield "Move", f"{facts['couldMoveTo']} would take it, if it is among the first in order at a hot report"


def _pauses(answer: Json) -> Iterator[tuple[str, str]]:
    troubles = answer.get("troubles", {})
    for cause in dict.fromkeys([*answer.get("paused", ()), *troubles]):
        yield "Paused", _PAUSES.get(cause, cause) + (f": {troubles[cause]}" if cause in troubles else "")


def _quota(quota: Json) -> str:
    if "problem" in quota:
        return str(quota["problem"])
    amounts = []
    for resource, limit in quota["runtime"].items():
        bounds = ", ".join(f"{name} {quota[name][resource]}" for name in ("min", "max") if resource in quota[name])
        if not bounds and limit == quota["used"].get(resource, "0") == "0":
            continue  # a Queue governs all that the nodes list, and most of that nobody asks for
        amounts.append(f"{quota['used'].get(resource, 0)} of {limit} {resource}" + (f" ({bounds})" if bounds else ""))
    use = f"{quota['name']} uses {'; '.join(amounts) or 'nothing'}"
    use = use if quota["runtime"] else f"{quota['name']}, with no limit"
    return use + (f"; its past use is {int(quota['pastUse']):,} unit-seconds" if "pastUse" in quota else "")


def _lending(lending: Json) -> str:
    if lending["from"] is None:
        return "there is idle room, but the policy lends none"
    return ", but ".join([f"it may borrow idle room from {_time(lending['from'])}", *lending["obstacles"]])


def _gang(gang: Json) -> str:
    need = "has no PodGroup yet" if gang["minMember"] is None else f"needs {count(gang['minMember'], 'member')}"
    states = ", ".join(
        f"{gang[state]:,} {state}" for state in ("pending", "held", "running", "succeeded") if gang[state]
    )
    earmark = _earmark(gang) if "earmarkedNodes" in gang else ""
    short = f"its members are evicted if it is still short at {_time(gang['evictAt'])}" if "evictAt" in gang else ""
    return "; ".join(filter(None, (f"{gang['name']} {need}", states, earmark, short)))


def _backfill(backfill: Json) -> str:
    if backfill["mostSeconds"] is None:
        return "none, since the pods on the earmarked nodes do not say when they end"
    return f"an activeDeadlineSeconds of at most {backfill['mostSeconds']} would let it use the earmarked nodes now"


def _earmark(owner: Json) -> str:
    start = f", and it is expected to start by {_time(owner['expectedStart'])}" if "expectedStart" in owner else ""
    return f"{count(owner['earmarkedNodes'], 'node')} left to drain for it{start}"


def _claim(claim: Json) -> str:
    promised_volume = (claim["promise"] or {}).get("volume")
    if claim["volume"]:
        return f"has volume {claim['volume']}"
    if claim["selectedNode"]:
        return f"waits for its provisioner to make a volume for {claim['selectedNode']}"
    if claim["promise"]:
        return f"is promised volume {promised_volume}" if promised_volume else "is promised a new volume"
    return "has no volume yet"


def _obstacles(answer: Json) -> Iterator[str]:
    yield from _section("Held back by", [(each["plugin"], each["message"]) for each in answer["refusals"]])
    fitting = f"It fits {answer['feasibleNodes']:,} of {count(answer['nodeCount'], 'node')}"
    rejections = [(each["plugin"], count(each["nodes"], "node"), each["message"]) for each in answer["rejections"]]
    yield from _section(f"{fitting}. Rejected by", rejections) if rejections else ("", f"{fitting}.")
    misses = [
        (miss["node"], "; ".join(each["message"] for each in miss["obstacles"])) for miss in answer["nearestMisses"]
    ]
    yield from _section("Nearest misses", misses)


def _placement(placement: Json, node: str | None) -> Iterator[str]:
    yield ""
    if "missing" in placement:
        yield f"No scores: {placement['message']}."
        return
    best, fitting = placement["best"], f"{placement['feasibleNodes']:,} of {count(placement['nodeCount'], 'node')}"
    yield f"Moorline chose {placement['node']} at {_time(placement['time'])}" + (
        f", when it fit {fitting}." if best else "."
    )
    if node not in (None, placement["node"]):
        yield f"It was then bound to {node} instead."
    if best:
        yield from _section("", _scores(best), numbers=True)
        yield from ("", "A score runs from 0 to 100. The total counts each by its plugin's weight.")
        if any(other["total"] > best[0]["total"] for other in best):
            yield "A higher total lost, because closeness to the rest of the job comes first."
        elif any(other["total"] == best[0]["total"] for other in best[1:]):
            yield "Among equal totals, the node closest to the rest of a job wins, then the lowest name."


def _scores(best: list[Json]) -> list[tuple[str, ...]]:
    rows = [("", f"{best[0]['node']} (chosen)", *(each["node"] for each in best[1:]))]
    rows += [(plugin, *(str(each["scores"][plugin]) for each in best)) for plugin in best[0]["scores"]]
    return [*rows, ("Total", *(str(each["total"]) for each in best))]


def _unknown(answer: Json) -> Iterator[str]:
    cluster, clusters = answer["cluster"], answer["clusters"]
    if cluster in clusters:
        yield f"Cluster {cluster} has no pod {_key(answer)}. It may have been deleted, or not have arrived yet."
    else:
        named = ", ".join(clusters[:_MOST_CLUSTERS_NAMED]) + (", ..." if clusters[_MOST_CLUSTERS_NAMED:] else "")
        yield f"No event of cluster {cluster} has arrived." + (f" These clusters are known: {named}." if named else "")
    similar = [
        (each["pod"] + ("" if each["cluster"] == cluster else f" --cluster {each['cluster']}"),)
        for each in answer["similar"]
    ]
    yield from _section("Did you mean", similar)


def _section(title: str, rows: Sequence[Sequence[str]], *, numbers: bool = False) -> Iterator[str]:
    if not rows:
        return
    yield from ("", f"{title}:") if title else ("",)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    align = str.rjust if numbers else str.ljust
    for first, *others in rows:
        cells = [first.ljust(widths[0]), *map(align, others, widths[1:])]
        yield f"  {'  '.join(cells)}".rstrip()


def _time(text: str) -> str:
    return datetime.fromisoformat(text).strftime("%Y-%m-%d %H:%M:%S UTC")


def _age(since: str, now: str) -> str:
    """As kubectl writes ages, in the two largest units."""
    minutes, seconds = divmod(
        max(0, int((datetime.fromisoformat(now) - datetime.fromisoformat(since)).total_seconds())), 60
    )
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days or hours:
        return f"{days}d{hours}h" if days else f"{hours}h{minutes}m"
    return f"{minutes}m{seconds}s" if minutes else f"{seconds}s"
