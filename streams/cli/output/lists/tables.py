"""Each list as a table."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from streams.cli.messages import printable
from streams.cli.output.lists.words import Json, age, amount, key_of, percent
from streams.cli.output.outline import align, heading
from streams.replay.why.text.words import seconds_between

_OLD_READING_SECONDS = 60  # an idle cluster's clock moves twice as often
_MOST_LENDERS = 3

_Rows = Iterator[list[str]]


class _Table(NamedTuple):
    columns: tuple[str, ...]
    numeric: range  # the columns that are aligned to the right
    rows: Callable[[Json, str], _Rows]  # of one item, at this time
    if_empty: str


def _workload(item: Json, now: str) -> _Rows:
    cause = item["message"] or f"{item['reason']} ({', '.join(item['plugins'])})".removesuffix(" ()")
    yield [key_of(item), item["kind"], f"{item['pods']:,}", age(item["since"], now), cause]


def _quota(item: Json, _now: str) -> _Rows:
    name, problem = "  " * (item["depth"] - 1) + item["name"], item["problem"]
    # A Queue governs all that the nodes list, and most of that nobody asks for.
    shown = {resource: each for resource, each in item["resources"].items() if each["min"] or each["request"]}
    if not shown:
        yield [name, "-", "", "", "", "", problem or ""]
    for resource, each in shown.items():
        amounts = (amount(resource, each[field]) for field in ("min", "max", "request", "used"))
        yield [name, resource, *amounts, problem or _sharing(resource, each, item)]
        name, problem = "", None


def _sharing(resource: str, amounts: Json, quota: Json) -> str:
    def source(name: str | None) -> str:
        return "unpromised room" if name is None else f"what {name} borrows" if name == quota["parent"] else name

    lenders, notes = amounts["lenders"], []
    if lenders:
        loans = [f"{amount(resource, loan['amount'])} from {source(loan['quota'])}" for loan in lenders[:_MOST_LENDERS]]
        rest = amounts["borrowed"] - sum(loan["amount"] for loan in lenders[:_MOST_LENDERS])
        notes.append(f"borrows {', '.join(loans)}" + (f", {amount(resource, rest)} from others" if rest else ""))
    if amounts["lent"]:
        notes.append(f"lends {amount(resource, amounts['lent'])}")
    if amounts["guarantee"] < amounts["min"] and not (
        quota["problem"] or quota["builtIn"]
    ):  # those are promised nothing
        notes.append(f"only {amount(resource, amounts['guarantee'])} of its min can be kept")
    return "; ".join(notes)


def _gang(item: Json, now: str) -> _Rows:
    counts = (item["minMember"], item["pending"], item["held"] + item["running"], item["succeeded"])
    place = "-" if item["domain"] is None else "/".join(item["domain"]) or "(all nodes)"
    notes = [item["message"]] if item["message"] else []
    if item["earmarkedNodes"]:
        start = f", to start in {age(now, item['expectedStart'])}" if item["expectedStart"] else ""
        notes.insert(0, f"nodes left to drain for it: {item['earmarkedNodes']:,}{start}")
    numbers = ("-" if count is None else f"{count:,}" for count in counts)
    yield [key_of(item), *numbers, age(item["since"], now), place, "; ".join(notes)]


def _node(item: Json, now: str) -> _Rows:
    resources, shares = item["resources"], []
    for each in (resources["cpu"], resources["memory"]):
        shares += [percent(each["requested"], each["allocatable"])]
        shares += [percent(each[field], each["total"]) for field in ("reported", "estimated")]
    notes = [
        f"{name} {amount(name, each['requested'])}/{amount(name, each['allocatable'])}"
        for name, each in resources.items()
        if name not in ("cpu", "memory") and (each["requested"] or each["allocatable"])
    ]
    notes += [
        note for note, field in (("cordoned", "unschedulable"), ("report expired", "reportExpired")) if item[field]
    ]
    yield [item["name"], f"{item['pods']:,}", *shares, age(item["reportTime"], now), ", ".join(notes)]


def _eviction(item: Json, now: str) -> _Rows:
    victim, other = key_of(item["pod"]), key_of(item["for"])
    # A pod that is moved, or whose gang is short, makes room for nobody.
    beneficiary = "-" if other == victim else other
    yield [victim, age(item["time"], now), item["node"], item.get("to", "-"), item["reason"], beneficiary]


_EVICTION_COLUMNS = ("AGE", "NODE", "TO", "REASON", "FOR")
_PLANS = _Table(("WOULD BE EVICTED", *_EVICTION_COLUMNS), range(1, 2), _eviction, "")
TABLES = {
    "pending": _Table(("WORKLOAD", "KIND", "PODS", "WAITED", "CAUSE"), range(2, 4), _workload, "No pod waits"),
    "quotas": _Table(
        ("QUOTA", "RESOURCE", "MIN", "MAX", "REQUEST", "USED", "SHARING"), range(2, 6), _quota, "There is no quota"
    ),
    "gangs": _Table(
        ("GANG", "MIN", "PENDING", "PLACED", "DONE", "WAITED", "DOMAIN", "CAUSE"),
        range(1, 6),
        _gang,
        "There is no gang",
    ),
    "nodes": _Table(
        (
            "NODE",
            "PODS",
            "CPU REQUESTED",
            "REPORTED",
            "ESTIMATED",
            "MEMORY REQUESTED",
            "REPORTED",
            "ESTIMATED",
            "REPORT",
            "",
        ),
        range(1, 9),
        _node,
        "There is no node",
    ),
    "evictions": _Table(("EVICTED", *_EVICTION_COLUMNS), range(1, 2), _eviction, "No eviction is known"),
}


def table_of(name: str, items: list[Json], now: str, cluster: str = "default") -> list[str]:
    return _draw(TABLES[name], items, now, cluster)


def _draw(table: _Table, items: list[Json], now: str, cluster: str) -> list[str]:
    first, *others = table.columns
    rows = [row for item in items for row in table.rows(item, now)]
    return align([[heading(first, cluster), *others], *rows], table.numeric)


def describe_list(name: str, answer: Json, namespace: str | None, source_arguments: Sequence[str]) -> list[str]:
    items = answer["items"]
    if not items:
        where = f" in namespace {namespace}" if namespace and name != "nodes" else ""
        return [printable(f"{TABLES[name].if_empty}{where}."), *_planned(answer)]
    lines = [*table_of(name, items, answer["now"], answer["cluster"]), *_hidden(answer), *_planned(answer)]
    if name == "pending":
        cluster = [] if answer["cluster"] == "default" else ["--cluster", answer["cluster"]]
        why = shlex.join(["moorline", "why", items[0]["pod"], *source_arguments, *cluster])
        lines += ["", printable(f"For more on the first: {why}")]
    return lines


def _hidden(page: Json) -> Iterator[str]:
    if hidden := page["total"] - len(page["items"]):
        yield f"and {hidden:,} more; --limit 0 shows all"


def _planned(answer: Json) -> Iterator[str]:
    if (page := answer.get("planned")) and page["items"]:
        yield from ("", "A dry run planned these:")
        yield from _draw(_PLANS, page["items"], answer["now"], answer["cluster"])
        yield from _hidden(page)


def warnings_of(answer: Json) -> Iterator[str]:
    if answer["trouble"]:
        yield f"the worker is in trouble with Kafka, and places nothing: {answer['trouble']}"
    if seconds_between(answer["time"], answer["now"]) > _OLD_READING_SECONDS:
        yield f"this is how things stood {age(answer['time'], answer['now'])} ago"
