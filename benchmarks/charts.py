"""Charts for the manual, as small SVG files that read well on light and dark pages."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import click

_WIDTH = 720
_MARGIN = 20
_BAR_HEIGHT = 18
_ROW_HEIGHT = 22
_GROUP_GAP = 14
_BARS_TOP = 76
_CHARACTER_WIDTH = 7.2  # a generous mean, since the reader's font is not known
_SUBJECT_COLOR = "#0b6bcb"
_BASELINE_COLORS = ("#9aa4af", "#e09f3e", "#5c6670")
_LINE_COLORS = ("#2a9d8f", "#e09f3e", _SUBJECT_COLOR, "#9aa4af")
_PLOT_LEFT, _PLOT_TOP, _PLOT_WIDTH, _PLOT_HEIGHT = 64, 80, 616, 220


@dataclass(frozen=True)
class BarChart:
    """Horizontal bars from zero, on one scale, each with its value. The last series is the subject, and stands out."""

    title: str
    series: Sequence[str]
    groups: Mapping[str, Sequence[float]]  # by label, one value for each series
    value_format: str = "{:g}"

    def write(self, path: Path) -> None:
        height = _BARS_TOP + len(self.groups) * self._group_height + 4
        _write(path, self.title, height, [*_legend(self.series, self._color), *self._bars()])

    @property
    def _group_height(self) -> int:
        return len(self.series) * _ROW_HEIGHT + _GROUP_GAP

    def _color(self, index: int) -> str:
        return _SUBJECT_COLOR if index == len(self.series) - 1 else _BASELINE_COLORS[index % len(_BASELINE_COLORS)]

    def _bars(self) -> Iterator[str]:
        largest = max(max(values) for values in self.groups.values())
        left = _MARGIN + max(map(_width_of, self.groups)) + 10
        room = _WIDTH - _MARGIN - left - _width_of(self.value_format.format(largest)) - 10
        for position, (label, values) in enumerate(self.groups.items()):
            top = _BARS_TOP + position * self._group_height
            yield _text(left - 10, top + len(self.series) * _ROW_HEIGHT / 2 + 3, label, ' text-anchor="end"')
            for index, value in enumerate(values):
                y, length = top + index * _ROW_HEIGHT, room * value / (largest or 1)
                yield _box(left, y, length, _BAR_HEIGHT, self._color(index))
                yield _text(left + length + 6, y + 14, self.value_format.format(value))


@dataclass(frozen=True)
class LineChart:
    """Percentages over time, with a value for each unit of time from 1 on."""

    title: str
    lines: Mapping[str, Sequence[float]]
    time_unit: str

    def write(self, path: Path) -> None:
        shapes = [*_legend(list(self.lines), _LINE_COLORS.__getitem__), *self._axes()]
        for values, color in zip(self.lines.values(), _LINE_COLORS, strict=False):
            points = " ".join(f"{self._x(time):.0f},{_y(value):.0f}" for time, value in enumerate(values, 1))
            shapes.append(f'<polyline points="{points}" fill="none" stroke="{color}" stroke-width="2"/>')
        _write(path, self.title, _PLOT_TOP + _PLOT_HEIGHT + 36, shapes)

    @property
    def _duration(self) -> int:
        return max(map(len, self.lines.values()))

    def _x(self, time: int) -> float:
        return _PLOT_LEFT + _PLOT_WIDTH * time / self._duration

    def _axes(self) -> Iterator[str]:
        for percent in range(0, 101, 25):
            yield _box(_PLOT_LEFT, _y(percent), _PLOT_WIDTH, 1, "#d8dee4")
            yield _text(_PLOT_LEFT - 8, _y(percent) + 4, f"{percent}%", ' text-anchor="end"')
        for time in sorted({self._duration * quarter // 4 for quarter in range(1, 5)}):
            yield _text(self._x(time), _y(0) + 22, f"{time} {self.time_unit}", ' text-anchor="middle"')


def _y(percent: float) -> float:
    return _PLOT_TOP + _PLOT_HEIGHT * (1 - percent / 100)


def _write(path: Path, title: str, height: int, shapes: Sequence[str]) -> None:
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}"'
        f' viewBox="0 0 {_WIDTH} {height}" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        _text(_MARGIN, 30, title, ' font-size="15" font-weight="bold"'),
        *shapes,
        "</svg>",
    ]
    try:
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    except OSError as error:
        raise click.ClickException(f"cannot write {path}: {error.strerror}") from error


def _legend(names: Sequence[str], color: Callable[[int], str]) -> Iterator[str]:
    x = float(_MARGIN)
    for index, name in enumerate(names):
        yield _box(x, 45, 12, 12, color(index))
        yield _text(x + 18, 56, name)
        x += 40 + _width_of(name)


def _width_of(words: str) -> float:
    return len(words) * _CHARACTER_WIDTH


def _box(x: float, y: float, width: float, height: float, color: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}" fill="{color}"/>'


def _text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(words)}</text>'
