"""A comparison as one HTML page that has no script and loads nothing."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from streams.cli.output.comparison import wording
from streams.cli.output.comparison.charts import bar_chart, line_chart
from streams.cli.output.comparison.markup import tag
from streams.cli.output.comparison.wording import LETTERS, Json

_LOAD_NOTHING = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def render_page(report: Json) -> str:
    style = tag("style")
    style.text = Path(__file__).with_suffix(".css").read_text()
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_LOAD_NOTHING),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("link", rel="icon", href="data:,"),  # or the browser asks a server for one
        tag("title", f"Moorline: {' against '.join(report['policies'])}"),
        style,
    )
    body = tag(
        "body",
        tag("h1", "One workload under two policies"),
        *(tag("p", f"{each}: {name}", class_=each) for each, name in zip(LETTERS, report["policies"], strict=True)),
        *map(_cluster, report["clusters"]),
        tag("h2", "What is assumed"),
        tag("ul", *(tag("li", assumption) for assumption in report["assumptions"])),
    )
    return f"<!DOCTYPE html>\n{tostring(tag('html', head, body, lang='en'), encoding='unicode', method='html')}\n"


def _cluster(cluster: Json) -> Element:
    table = _table([["", *LETTERS, "B - A"], *(measure.cells() for measure in wording.measures(cluster))])
    numbers = tag("div", table, *(tag("p", caveat, class_="note") for caveat in wording.caveats(cluster)))
    beside = tag(
        "div", *_difference(cluster["firstDifference"]), bar_chart("Wait until placed", wording.waits(cluster))
    )
    return tag(
        "section",
        tag("h2", wording.title(cluster)),
        tag("div", numbers, beside, class_="columns"),
        tag("div", *_charts(cluster), class_="columns"),
    )


def _difference(difference: Json | None) -> Iterator[Element]:
    yield tag("h3", wording.headline(difference))
    if difference:
        for letter, run in zip(LETTERS, difference["runs"], strict=True):
            yield tag("p", f"{letter} {wording.outcome(run)}", class_=letter)
        if scores := wording.scores(difference):
            yield _table(scores)


def _charts(cluster: Json) -> Iterator[Element]:
    series = [run["series"] for run in cluster["runs"]]
    ends = [cluster[end][: len("2026-01-01T00:00")].replace("T", " ") for end in ("from", "until")]
    yield line_chart("Pods waiting", [each["waiting"] for each in series], ends, wording.number, least_top=2)
    for resource in wording.resources(cluster):
        ratios = [each["allocation"][resource] for each in series]
        yield line_chart(f"{resource} allocated", ratios, ends, "{:.0%}".format, least_top=0.2)
    if tiers := wording.tiers(cluster):
        yield bar_chart("Gangs by the lowest network tier that holds them", tiers)


def _table(rows: Sequence[Sequence[str]]) -> Element:
    heading, *body = rows
    return tag(
        "table",
        tag("thead", tag("tr", *(tag("th", cell) for cell in heading))),
        tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in body)),
    )
