"""Records and progress for people. Users' text goes through `printable` and into Text, never into markup."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from textwrap import wrap
from typing import Any, NamedTuple

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from streams.cli.messages import printable
from streams.cli.output.summary import Summary
from streams.cli.output.verdicts import describe_verdict, outcome_of
from streams.replay.plurals import count

__all__ = ["RecordTable", "Summary", "make_console", "progress"]

_Record = Mapping[str, Any]

_TIME_WIDTH = len("00:00:00  ")
_OUTCOME_WIDTH = len("Unschedulable  ")
_NODES_EXPLAINED = 5
_STATUSES = {
    "Scheduled": ("Scheduled", "green"),
    "Unschedulable": ("Unschedulable", "yellow"),
    "UnschedulableAndUnresolvable": ("Unresolvable", "dark_orange"),
    "Preempting": ("Preempting", "magenta"),
    "Error": ("Error", "bold red"),
}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # Rich would exit with 1, which here means dead letters.
        self.quiet = True
        raise BrokenPipeError


def make_console(*, stderr: bool = False) -> Console:
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def progress(console: Console, describe: Callable[[], str]) -> Iterator[None]:
    """Shows a spinner and what `describe` says, asked from another thread, until the block ends."""
    spinner = Spinner("dots", style="cyan")

    def render() -> Spinner:
        spinner.update(text=Text(printable(describe()), "dim"))
        return spinner

    with Live(console=console, get_renderable=render, transient=True, redirect_stdout=False, refresh_per_second=8):
        yield


class _Row(NamedTuple):
    outcome: str
    style: str
    subject: str
    node: str = ""
    detail: str = ""


class RecordTable:
    """Prints each record at once, so the columns cannot be measured first: a long cell pushes the rest along."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._width = console.width
        self._subject_width = max(24, min(44, self._width // 4))
        self._node_width = max(12, min(28, self._width // 7))
        self._day = ""

    def add(self, *records: _Record) -> None:
        """Several at once are much quicker to print."""
        if lines := [line for record in records for line in self._lines(record)]:
            self._console.print(Text("\n").join(lines), soft_wrap=True)

    def _lines(self, record: _Record) -> Iterator[Text]:
        day, _, clock = printable(record["time"]).partition("T")
        if not self._day:
            yield self._line("TIME", _Row("OUTCOME", "", "OBJECT", "NODE"), "bold").append("DETAIL")
        if day != self._day:
            self._day = day
            yield Text(f"{day} UTC ".ljust(self._width, "─"), "dim")
        row = _describe(record)
        if record["cluster"] != "default":
            row = row._replace(subject=f"{record['cluster']}:{row.subject}")
        line, detail = self._line(clock[:8], row), printable(row.detail)
        if line.cell_len + len(detail) <= self._width:
            line.append(detail).rstrip()
            yield line
        else:
            line.rstrip()
            yield line
            yield from self._indented(detail)
        for explanation in _explain(record):
            yield from self._indented(explanation, hang="  ")

    def _line(self, clock: str, row: _Row, style: str = "") -> Text:
        return Text.assemble(
            (clock.ljust(_TIME_WIDTH), style or "dim"),
            (printable(row.outcome).ljust(_OUTCOME_WIDTH), row.style),
            printable(row.subject).ljust(self._subject_width) + "  ",
            (printable(row.node).ljust(self._node_width) + "  ", style or "cyan"),
            style=style,
        )

    def _indented(self, text: str, hang: str = "") -> Iterator[Text]:
        indent = " " * (_TIME_WIDTH + 2)
        for line in wrap(printable(text), max(40, self._width), initial_indent=indent, subsequent_indent=indent + hang):
            yield Text(line, "dim")


def _describe(record: _Record) -> _Row:
    match record["kind"]:
        case "Decision":
            outcome, style = _STATUSES.get(record["status"], (record["status"], ""))
            detail = record.get("message") or _describe_gang(record.get("gang"))
            return _Row(outcome, style, _name(record["pod"]), record.get("node") or "", detail)
        case "Eviction" | "EvictionPlan":
            beneficiary = "" if record["for"] == record["pod"] else f"for {_name(record['for'])} "
            detail = f"{record['message']} " if "to" in record else beneficiary
            detail += f"({record['reason']})"
            return _Row(record["kind"], "magenta", _name(record["pod"]), record["node"], detail)
        case "Verdict":
            outcome, style = outcome_of(record)
            return _Row(outcome, style, _name(record["pod"]), record["actual"], describe_verdict(record))
        case "MetricCleanup":
            subject = f"{record['object']['kind']} {_name(record['object'])}"
            return _Row("MetricCleanup", "blue", subject)
        case "QuotaStatus":
            return _Row("QuotaStatus", "blue", record["name"], detail=_describe_quota(record))
        case "GangStatus":
            return _Row("GangStatus", "blue", record["name"], detail=_describe_gang_status(record))
        case "DeadLetter":
            detail = ": ".join(filter(None, (record["field"], record["message"])))
            return _Row("DeadLetter", "bold red", _describe_source(record["source"]), detail=detail)
    return _Row(record["kind"], "", "")


def _name(reference: _Record) -> str:
    return "/".join(filter(None, (reference.get("namespace"), reference["name"])))


def _describe_gang(gang: _Record | None) -> str:
    if not gang:
        return ""
    domain = f" in {gang['hyperNode']}" if gang.get("hyperNode") else ""
    return f"gang {gang['name']}, {gang['placed']} placed{domain}"


def _describe_quota(status: _Record) -> str:
    if status.get("deleted"):
        return "deleted"
    shares = (f"{name} {status['used'].get(name, '0')} of {amount}" for name, amount in status["runtime"].items())
    return status.get("problem") or ", ".join(shares)


def _describe_gang_status(status: _Record) -> str:
    if status.get("deleted"):
        return "deleted"
    parts = [status["phase"]]
    parts += [f"{status[state]} {state}" for state in ("running", "succeeded", "failed") if status.get(state)]
    if status.get("expectedStart"):
        parts.append(f"expected to start at {status['expectedStart']}")
    if status.get("reason"):
        parts.append(": ".join(filter(None, (status["reason"], status.get("message")))))
    return ", ".join(parts)


def _describe_source(source: _Record) -> str:
    """The engine's own letters, such as for a refused REMOVE, have no source."""
    forms = {"topic": "{}", "partition": "[{}]", "offset": "@{}", "file": "{}", "line": ":{}"}
    return "".join(form.format(source[part]) for part, form in forms.items() if source.get(part) is not None) or "-"


def _explain(record: _Record) -> Iterator[str]:
    """The best nodes first, then the rejected ones."""
    nodes = sorted(
        (record.get("nodes") or {}).items(),
        key=lambda item: ("rejectedBy" in item[1], -item[1].get("total", 0), item[0]),
    )
    for name, node in nodes[:_NODES_EXPLAINED]:
        if "rejectedBy" in node:
            yield f"{name}: rejected by {', '.join(node['rejectedBy'])}"
        else:
            scores = ", ".join(f"{plugin} {score}" for plugin, score in node["scores"].items())
            yield f"{name}: total {node['total']} ({scores})"
    if len(nodes) > _NODES_EXPLAINED:
        yield f"and {count(len(nodes) - _NODES_EXPLAINED, 'more node')}; --output jsonl has them all"
