"""Grouped bar charts for the manual, as small SVG files that read well on light and dark pages."""

from collections.abc import Iterator, Mapping, Sequence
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


@dataclass(frozen=True)
class BarChart:
    """Horizontal bars from zero, on one scale, each with its value. The last series is the subject, and stands out."""

    title: str
    series: Sequence[str]
    groups: Mapping[str, Sequence[float]]  # by label, one value for each series
    value_format: str = "{:g}"

    def write(self, path: Path) -> None:
        try:
            path.write_text(self.svg(), encoding="utf-8")
        except OSError as error:
            raise click.ClickException(f"cannot write {path}: {error.strerror}") from error

    def svg(self) -> str:
        height = _BARS_TOP + len(self.groups) * self._group_height + 4
        lines = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}"'
            f' viewBox="0 0 {_WIDTH} {height}" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">',
            f"<title>{escape(self.title)}</title>",
            '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
            _text(_MARGIN, 30, self.title, ' font-size="15" font-weight="bold"'),
            *self._legend(),
            *self._bars(),
            "</svg>",
        ]
        return "\n".join(lines) + "\n"

    @property
    def _group_height(self) -> int:
        return len(self.series) * _ROW_HEIGHT + _GROUP_GAP

    def _color(self, index: int) -> str:
        return _SUBJECT_COLOR if index == len(self.series) - 1 else _BASELINE_COLORS[index % len(_BASELINE_COLORS)]

    def _legend(self) -> Iterator[str]:
        x = float(_MARGIN)
        for index, name in enumerate(self.series):
            yield _box(x, 45, 12, 12, self._color(index))
            yield _text(x + 18, 56, name)
            x += 40 + _width_of(name)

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


def _width_of(words: str) -> float:
    return len(words) * _CHARACTER_WIDTH


def _box(x: float, y: float, width: float, height: float, color: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}" fill="{color}"/>'


def _text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(words)}</text>'
