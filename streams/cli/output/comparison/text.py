"""A comparison as plain lines."""

from collections.abc import Iterator
from textwrap import wrap

from streams.cli.messages import printable
from streams.cli.output.comparison import wording
from streams.cli.output.comparison.wording import LETTERS, Json
from streams.cli.output.outline import align

_WIDTH = 100


def render_text(report: Json) -> str:
    lines = [f"{letter}: {name}" for letter, name in zip(LETTERS, report["policies"], strict=True)]
    for cluster in report["clusters"]:
        lines += _cluster(cluster)
    lines += ["", "Assumed:"]
    for assumption in report["assumptions"]:
        lines += wrap(assumption, _WIDTH, initial_indent="- ", subsequent_indent="  ")
    return "\n".join(map(printable, lines))


def _cluster(cluster: Json) -> Iterator[str]:
    rows = [["", *LETTERS, "B - A"], *(measure.cells() for measure in wording.measures(cluster))]
    yield from ("", wording.title(cluster), "", *align(rows, numeric=(1, 2, 3)))
    if caveats := list(wording.caveats(cluster)):
        yield from ("", *caveats)
    difference = cluster["firstDifference"]
    yield from ("", wording.headline(difference))
    if difference:
        yield from (
            f"  {letter} {wording.outcome(run)}" for letter, run in zip(LETTERS, difference["runs"], strict=True)
        )
        if scores := wording.scores(difference):
            yield from ("", *(f"  {line}" for line in align(scores, numeric=range(1, len(scores[0])))))
