"""Charts of two runs, as inline SVG. The page's style sheet colours the classes `A` and `B`."""

import math
from collections.abc import Callable, Iterator, Sequence
from xml.etree.ElementTree import Element

from streams.cli.output.comparison.markup import tag
from streams.cli.output.comparison.wording import LETTERS, Measure

_WIDTH, _HEIGHT = 480, 200
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 470, 10, 176
_BARS_LEFT, _LONGEST_BAR, _BAR_HEIGHT, _PAIR_HEIGHT = 150, 260, 12, 33


def line_chart(
    title: str, runs: Sequence[Sequence[float]], ends: Sequence[str], show: Callable[[float], str], least_top: float
) -> Element:
    """Each run's samples are evenly spaced between the two times in `ends`."""
    top = math.ceil(max(least_top, *map(max, runs)) / least_top) * least_top
    parts = []
    for value in (0, top / 2, top):
        y = _y(value / top)
        parts.append(tag("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y, class_="grid"))
        parts.append(tag("text", show(value), x=_LEFT - 6, y=y + 4, text_anchor="end"))
    parts.append(tag("text", ends[0], x=_LEFT, y=_HEIGHT - 6))
    parts.append(tag("text", ends[1], x=_RIGHT, y=_HEIGHT - 6, text_anchor="end"))
    for letter, samples in zip(LETTERS, runs, strict=True):
        parts.append(tag("polyline", points=" ".join(_steps([sample / top for sample in samples])), class_=letter))
    return _figure(title, _HEIGHT, parts)


def bar_chart(title: str, measures: Sequence[Measure]) -> Element:
    longest = max(value or 0 for measure in measures for value in measure.values) or 1
    parts = []
    for row, measure in enumerate(measures):
        top = 2 + row * _PAIR_HEIGHT
        parts.append(tag("text", measure.label, x=_BARS_LEFT - 8, y=top + _BAR_HEIGHT + 5, text_anchor="end"))
        for letter, y, value in zip(LETTERS, (top, top + _BAR_HEIGHT + 1), measure.values, strict=True):
            length = round(max(1, _LONGEST_BAR * (value or 0) / longest), 1)
            parts.append(tag("rect", x=_BARS_LEFT, y=y, width=length, height=_BAR_HEIGHT, class_=letter))
            parts.append(tag("text", f"{letter}: {measure.show(value or 0)}", x=_BARS_LEFT + length + 5, y=y + 10))
    return _figure(title, len(measures) * _PAIR_HEIGHT, parts)


def _y(ratio: float) -> float:
    return round(_BOTTOM - ratio * (_BOTTOM - _TOP), 1)


def _steps(ratios: Sequence[float]) -> Iterator[str]:
    width = (_RIGHT - _LEFT) / len(ratios)
    for index, ratio in enumerate(ratios):
        yield f"{_LEFT + index * width:.1f},{_y(ratio)} {_LEFT + (index + 1) * width:.1f},{_y(ratio)}"


def _figure(title: str, height: int, parts: Sequence[Element]) -> Element:
    chart = tag("svg", tag("title", title), *parts, viewBox=f"0 0 {_WIDTH} {height}", role="img")
    return tag("figure", tag("figcaption", title), chart)
