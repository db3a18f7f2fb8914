"""A gang or a quota: its own facts, and its waiting pods by cause."""

from collections.abc import Iterator

from streams.replay.plurals import count
from streams.replay.why.question import Json
from streams.replay.why.text.facts import fact_rows
from streams.replay.why.text.words import amounts, section


def subject_lines(answer: Json, name: str) -> Iterator[str]:
    waiting = count(answer["waitingPods"], "waiting pod") if answer["waitingPods"] else "no waiting pod"
    yield f"{answer['subject']['kind'].capitalize()} {name} has {waiting}."
    own_rows = _gang_rows(answer["gang"]) if "gang" in answer else _quota_rows(answer["quota"])
    yield from section("", [*fact_rows(answer), *own_rows])
    yield from section("Waiting", [_cause(each) for each in answer["causes"]])


def _gang_rows(gang: Json) -> Iterator[tuple[str, str]]:
    if gang["nodes"]:
        yield "Placed", f"on {count(gang['nodes'], 'node')}"
    if gang["linked"]:
        yield "Linked", f"it starts only with {', '.join(gang['linked'])}"


def _quota_rows(quota: Json) -> Iterator[tuple[str, str]]:
    if "stopped" in quota:
        yield "Stopped", quota["stopped"]
    if quota["parent"]:
        yield "Parent", quota["parent"]
    for label, field in (("Asks for", "request"), ("Guaranteed", "guarantee"), ("Borrows", "borrowed")):
        if some := {resource: quantity for resource, quantity in quota[field].items() if quantity != "0"}:
            yield label, amounts(some)
    for borrower in quota["borrowers"]:
        yield "Lends", f"beside it, {borrower['name']} borrows {amounts(borrower['borrowed'])}"


def _cause(cause: Json) -> tuple[str, ...]:
    told = "Preempting" if cause["status"] == "Preempting" else cause["waitReason"] or cause["status"]
    return count(cause["pods"], "pod"), told or "not tried yet", ", ".join(cause["plugins"]), f"first {cause['first']}"
