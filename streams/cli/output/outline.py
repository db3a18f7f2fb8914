"""Trees and columns as plain lines, which read the same on a terminal and in a log."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import TypeVar

from streams.cli.messages import printable

Item = TypeVar("Item")


def walk(tops: Sequence[Item], children: Callable[[Item], Sequence[Item]]) -> Iterator[tuple[str, Item]]:
    """Each item before its children, with its indent. Users choose the depth, so this does not recurse."""
    stack = [("", top) for top in reversed(tops)]
    while stack:
        indent, item = stack.pop()
        yield indent, item
        stack += [(indent + "  ", child) for child in reversed(children(item))]


def align(rows: Iterable[Sequence[str]], numeric: Container[int] = ()) -> list[str]:
    """The columns whose index is in `numeric` are aligned to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def pad(index: int, cell: str) -> str:
        return cell.rjust(widths[index]) if index in numeric else cell.ljust(widths[index])

    return ["  ".join(pad(index, cell) for index, cell in enumerate(row)).rstrip() for row in cells]


def heading(title: str, cluster: str) -> str:
    return title if cluster == "default" else f"{title} ({cluster})"
