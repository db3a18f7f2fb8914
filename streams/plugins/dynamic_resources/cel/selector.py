"""Compiles an expression, and evaluates it once for all devices that agree in what it reads."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from streams.model.base.limits import KIB
from streams.model.kinds.dra.objects import Attribute, SliceDevice
from streams.plugins.dynamic_resources.cel import values
from streams.plugins.dynamic_resources.cel.analysis import Analysis, RefusedError
from streams.plugins.dynamic_resources.cel.environment import OWN_SUBSTRING, environment
from streams.plugins.dynamic_resources.cel.syntax import read_tree

_LONGEST_EXPRESSION_BYTES = 10 * KIB
_LONGEST_ERROR = 200
_MOST_SELECTORS = 512
_MOST_ANSWERS = 256  # of one selector

# Strings and comments are matched only so that what is inside them stays as it is.
_REWRITTEN = re.compile(
    r"""//.*|\b[bB]?[rR](?P<raw>'''|\"\"\"|'|")(?s:.*?)(?P=raw)|(?P<quote>'''|\"\"\"|'|")(?s:\\.|[^\\])*?(?P=quote)"""
    r"|(?P<substring>\bsubstring(?=\s*\())|\bin\s+device\.(?P<listed>attributes|capacity)\b(?!\s*[.\[])"
)
# An unknown domain is an empty map to a lookup, and yet it is not `in` the device. So `in` gets maps of its own.
_LISTED = "listed_"

_Domains = dict[str, dict[str, object]]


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
        reads_all = self._lists_domains or not analysis.reads_by_name
        self._reads = lru_cache(_MOST_ANSWERS)(lambda name: reads_all or name.partition("/")[2] in analysis.texts)
        self._answer = lru_cache(_MOST_ANSWERS)(self._evaluate)

    def selects(self, device: SliceDevice) -> bool | None:
        """None is a fault."""
        reads = self._reads
        return self._answer(
            device.id[0],
            tuple([item for item in device.attributes.items() if reads(item[0])]),
            tuple([item for item in device.capacity_nanos.items() if reads(item[0])]),
        )

    def _evaluate(
        self, driver: str, attributes: Iterable[tuple[str, Attribute]], capacity: Iterable[tuple[str, int]]
    ) -> bool | None:
        device: dict[str, object] = {"driver": driver, "allowMultipleAllocations": False}
        for field, named in (
            ("attributes", [(name, _as_value(attribute)) for name, attribute in attributes]),
            ("capacity", [(name, values.from_nanos(nanos)) for name, nanos in capacity]),
        ):
            domains = _by_domain(named)
            device[field] = {domain: {} for domain in self._analysis.domains} | domains
            if self._lists_domains:
                device[_LISTED + field] = domains
        try:
            result = self._program.eval(data={"device": device})
        except (RuntimeError, UnicodeError):
            return None
        return bool(result.value()) if result.type().name() == "BOOL" else None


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


def _first_line(error: Exception) -> str:
    line = str(error).partition("\n")[0]
    return re.sub(r"^[A-Z_]+: (ERROR: <input>:)?| \[[A-Z_]+\]$", "", line)[:_LONGEST_ERROR]


def _as_value(attribute: Attribute) -> object:
    """None for a malformed version, which then is a fault to read."""
    if attribute.type != "version":
        return attribute.value
    with suppress(ValueError):
        return values.semver(str(attribute.value))
    return None


def _by_domain(named: Iterable[tuple[str, object]]) -> _Domains:
    domains: _Domains = {}
    for qualified, value in named:
        if value is not None:
            domain, _, name = qualified.partition("/")
            domains.setdefault(domain, {})[name] = value
    return domains
