"""Compiles an expression, and evaluates it once for all devices, and all pools, that agree in what it reads."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from streams.model.base.limits import KIB
from streams.model.kinds.dra.objects import Attribute
from streams.plugins.dynamic_resources.cel import values
from streams.plugins.dynamic_resources.cel.analysis import Analysis, RefusedError
from streams.plugins.dynamic_resources.cel.environment import OWN_SUBSTRING, environment
from streams.plugins.dynamic_resources.cel.syntax import read_tree
from streams.plugins.dynamic_resources.cel.table import Column, DeviceTable, Field, Reading

MOST_ANSWERS = 256  # that one selector keeps

_LONGEST_EXPRESSION_BYTES = 10 * KIB
_LONGEST_ERROR = 200
_MOST_SELECTORS = 512
_STEPS_TO_START = 400  # what the library takes for even the shortest expression

# Strings and comments are matched only so that what is inside them stays as it is.
_REWRITTEN = re.compile(
    r"""//.*|\b[bB]?[rR](?P<raw>'''|\"\"\"|'|")(?s:.*?)(?P=raw)|(?P<quote>'''|\"\"\"|'|")(?s:\\.|[^\\])*?(?P=quote)"""
    r"|(?P<substring>\bsubstring(?=\s*\())|\bin\s+device\.(?P<listed>attributes|capacity)\b(?!\s*[.\[])"
)
# An unknown domain is an empty map to a lookup, and yet it is not `in` the device. So `in` gets maps of its own.
_LISTED = "listed_"

_Domains = dict[str, dict[str, object]]


class Verdicts(NamedTuple):
    """Each has a bit for each device of a table."""

    selected: int
    faulty: int


class Selector:
    def __init__(self, expression: str) -> None:
        """Raises RefusedError."""
        if len(expression.encode()) > _LONGEST_EXPRESSION_BYTES:
            raise RefusedError(f"it is longer than {_LONGEST_EXPRESSION_BYTES // KIB} KiB")
        try:
            self._program = environment().compile(_REWRITTEN.sub(_rewrite, expression))
        except (RuntimeError, UnicodeError) as error:
            raise RefusedError(_first_line(error)) from None
        if (result := self._program.return_type().name()) not in ("BOOL", "DYN"):
            raise RefusedError(f"it must give a bool, not {result.lower()}")
        self._analysis = analysis = Analysis(read_tree(self._program.serialize()))
        self._lists_domains = any(text.startswith(_LISTED) for text in analysis.texts)
        self.steps = _STEPS_TO_START + analysis.steps  # at most, for one device
        self._stranger = Attribute("string", "?" * (1 + max(map(len, analysis.texts), default=0)))
        self._names_read = lru_cache(MOST_ANSWERS)(self._find_names_read)
        self._answers = lru_cache(MOST_ANSWERS)(self._evaluate_all)
        self._answer = lru_cache(MOST_ANSWERS)(self._evaluate)

    def over(self, table: DeviceTable) -> Verdicts:
        return self._answers(self.reading_of(table))

    def first_fault(self, table: DeviceTable) -> str:
        """In the library's words. Empty if there is none."""
        reading = self.reading_of(table)
        answers = (self._answer(reading.driver, reading.names, row) for row in reading.rows())
        return next((answer for answer in answers if isinstance(answer, str)), "")

    def reading_of(self, table: DeviceTable) -> Reading:
        names = self._names_read(table.names)
        columns = tuple([self._as_seen(name, table.column(name)) for name in names])
        return Reading(table.driver, len(table.devices), names, columns)

    def _as_seen(self, name: Field, column: Column) -> Column:
        """To a selector that names one UUID all others look alike, which spares it an evaluation for each device."""
        if not self._analysis.only_compares(name[1].partition("/")[2]):
            return column
        texts = self._analysis.texts
        return tuple(
            [
                self._stranger if isinstance(it, Attribute) and it.type == "string" and it.value not in texts else it
                for it in column
            ]
        )

    def _find_names_read(self, names: tuple[Field, ...]) -> tuple[Field, ...]:
        if self._lists_domains or not self._analysis.reads_by_name:
            return names
        return tuple(each for each in names if each[1].partition("/")[2] in self._analysis.texts)

    def _evaluate_all(self, reading: Reading) -> Verdicts:
        answers = [self._answer(reading.driver, reading.names, row) for row in reading.rows()]
        return Verdicts(
            sum(1 << row for row, answer in enumerate(answers) if answer is True),
            sum(1 << row for row, answer in enumerate(answers) if isinstance(answer, str)),
        )

    def _evaluate(self, driver: str, names: tuple[Field, ...], row: Column) -> bool | str:
        """Text is a fault."""
        listed: dict[str, _Domains] = {"attributes": {}, "capacity": {}}
        for (field, qualified), cell in zip(names, row, strict=True):
            if (value := _as_value(cell)) is not None:
                domain, _, name = qualified.partition("/")
                listed[field].setdefault(domain, {})[name] = value
        device: dict[str, object] = {"driver": driver, "allowMultipleAllocations": False}
        for field, domains in listed.items():
            device[field] = {domain: {} for domain in self._analysis.domains(driver)} | domains
            if self._lists_domains:
                device[_LISTED + field] = domains
        try:
            result = self._program.eval(data={"device": device})
        except (RuntimeError, UnicodeError) as error:
            return _first_line(error)
        if (type_name := result.type().name()) == "BOOL":
            return bool(result.value())
        return _first_line(result.value()) if type_name == "ERROR" else f"it gives {type_name.lower()}, not a bool"


@lru_cache(maxsize=_MOST_SELECTORS)
def compile_selector(expression: str) -> Selector | str:
    """The selector, or why there is none."""
    try:
        return Selector(expression)
    except RefusedError as error:
        return str(error)


def _rewrite(found: re.Match[str]) -> str:
    if found["listed"]:
        return f"in device.{_LISTED}{found['listed']}"
    return OWN_SUBSTRING if found["substring"] else found[0]


def _first_line(error: object) -> str:
    line = str(error).partition("\n")[0]
    return re.sub(r"^[A-Z_]+: (ERROR: <input>:)?| \[[A-Z_]+\]$", "", line)[:_LONGEST_ERROR]


def _as_value(cell: Attribute | int | None) -> object:
    """None also for a malformed version, which then is a fault to read."""
    if cell is None:
        return None
    if isinstance(cell, int):
        return values.from_nanos(cell)
    if cell.type != "version":
        return cell.value
    with suppress(ValueError):
        return values.semver(str(cell.value))
    return None
