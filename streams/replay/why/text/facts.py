"""The table under the headline: each row is a label and what the engine or a plugin knows."""

from collections.abc import Iterator

from streams.replay.plurals import count
from streams.replay.why.question import Json
from streams.replay.why.text.evictions import victim_rows
from streams.replay.why.text.words import age, amount, clock_time

_PAUSES = {
    "shadow": "this is a shadow run, which places nothing",
    "switch": "an operator has paused the cluster",
    "policy": "the cluster has no policy yet",
    "list": "a list of the cluster's objects is not yet whole",
    "stale": "the feed's heartbeat is overdue",
    "gap": "inputs were lost",
    "fault": "the cluster is set aside, because of a fault in Moorline",
}


def fact_rows(answer: Json) -> Iterator[tuple[str, str]]:
    if answer.get("since"):
        yield "Since", f"{clock_time(answer['since'])} ({age(answer['since'], answer['time'])})"
    if queue := answer.get("queue"):
        yield "Queue", f"place {queue['place']:,} of {queue['length']:,}, with priority {answer['priority']}"
    yield from pause_rows(answer)
    if (last := answer.get("lastDecision")) and last["status"] != "Scheduled":
        yield "Last told", f"{last['status']}, at {clock_time(last['time'])}: {last['message']}"
    yield from victim_rows(answer)
    if hold := answer.get("hold"):
        yield (
            "Holds",
            hold["node"] + (f", until these are gone: {', '.join(hold['victims'])}" if hold["victims"] else ""),
        )
    if "backoffUntil" in answer:
        yield "Retry", f"not before {clock_time(answer['backoffUntil'])}"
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
        yield (
            "Victims",
            f"minRunTime spares {count(young['pods'], 'pod')}, the first until {clock_time(young['until'])}",
        )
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
        yield "Move", f"{facts['to']} is held for its replacement"
    else:
        yield "Hot node", "; ".join(facts["hot"])
        yield from (("Stays", reason) for reason in facts["stays"])
        if facts["couldMoveTo"]:
            yield "Move", f"{facts['couldMoveTo']} would take it, if it is among the first in order at a hot report"


def pause_rows(answer: Json) -> Iterator[tuple[str, str]]:
    troubles = answer.get("troubles", {})
    for cause in dict.fromkeys([*answer.get("paused", ()), *troubles]):
        yield "Paused", _PAUSES.get(cause, cause) + (f": {troubles[cause]}" if cause in troubles else "")


def _quota(quota: Json) -> str:
    if "problem" in quota:
        return str(quota["problem"])
    amounts = []
    for resource, limit in quota["runtime"].items():
        bounds = ", ".join(
            f"{name} {amount(resource, quota[name][resource])}" for name in ("min", "max") if resource in quota[name]
        )
        if not bounds and limit == quota["used"].get(resource, "0") == "0":
            continue  # a Queue governs all that the nodes list, and most of that nobody asks for
        used = amount(resource, quota["used"].get(resource, "0"))
        amounts.append(f"{used} of {amount(resource, limit)} {resource}" + (f" ({bounds})" if bounds else ""))
    use = f"{quota['name']} uses {'; '.join(amounts) or 'nothing'}"
    use = use if quota["runtime"] else f"{quota['name']}, with no limit"
    return use + (f"; its past use is {int(quota['pastUse']):,} unit-seconds" if "pastUse" in quota else "")


def _lending(lending: Json) -> str:
    if lending["from"] is None:
        return "there is idle room, but the policy lends none"
    return ", but ".join([f"it may borrow idle room from {clock_time(lending['from'])}", *lending["obstacles"]])


def _gang(gang: Json) -> str:
    need = "has no PodGroup yet" if gang["minMember"] is None else f"needs {count(gang['minMember'], 'member')}"
    states = ", ".join(
        f"{gang[state]:,} {state}" for state in ("pending", "held", "running", "succeeded") if gang[state]
    )
    earmark = _earmark(gang) if "earmarkedNodes" in gang else ""
    short = (
        f"its members are evicted if it is still short at {clock_time(gang['evictAt'])}" if "evictAt" in gang else ""
    )
    return "; ".join(filter(None, (f"{gang['name']} {need}", states, earmark, short)))


def _backfill(backfill: Json) -> str:
    if backfill["mostSeconds"] is None:
        return "none, since the pods on the earmarked nodes do not say when they end"
    return f"an activeDeadlineSeconds of at most {backfill['mostSeconds']} would let it use the earmarked nodes now"


def _earmark(owner: Json) -> str:
    start = f", and it is expected to start by {clock_time(owner['expectedStart'])}" if "expectedStart" in owner else ""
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
