"""What an expression may cost on one device, and what of the device it reads. The library has no limit of its own.

Costs are in steps of some 50 ns, and hold for the largest device that an API server accepts.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import re2

from streams.model.base.limits import MOST_PATTERN_BYTES
from streams.plugins.dynamic_resources.cel.environment import GIVING_BYTES, IN_PYTHON
from streams.plugins.dynamic_resources.cel.syntax import HAS, INDEX, Call, Collection, Constant, Expression, Loop, Name

MOST_STEPS = 10_000
_MOST_ADDITIONS = 4

_BYTES_PER_STEP = 16
_BYTES_PER_ELEMENT = 32
_STEPS_PER_PYTHON_CALL = 100
_STEPS_PER_PATTERN_INSTRUCTION = 10  # the library compiles a pattern anew for each use

# Each can make a text far longer than its arguments.
_GROWING = frozenset({"replace", "join", "format", "strings.quote"})
_LOOKUPS = frozenset({INDEX, "_[?_]", "_?._"})
_SEARCHES = frozenset({"contains", "indexOf", "lastIndexOf", "split"})
# The library would order quantities and versions as the bytes that they travel in, so that 9 came after 80.
_ORDERINGS = frozenset({"_<_", "_<=_", "_>_", "_>=_"})
_TESTS = frozenset(
    {"_==_", "_!=_", *_ORDERINGS, "_&&_", "_||_", "!_", "@in", "@not_strictly_false", "size"}
    | {"contains", "startsWith", "endsWith", "matches", "indexOf", "lastIndexOf", "hasValue", HAS}
)


class RefusedError(ValueError):
    """The expression is not evaluated, for the reason given."""


class _Value(NamedTuple):
    """Bounds on a value."""

    size_bytes: int = 0
    length: int = 0  # in elements
    element: _Value | None = None
    device_levels: int = 0  # how many lookups lead from it to one of the device's attributes


_ATTRIBUTE = _Value(64)
_DOMAIN = _Value(4096, 32, _ATTRIBUTE, 1)
_DOMAINS = _Value(4096, 4, _DOMAIN, 2)  # they share the 32 attributes, so a loop over each of more costs no more
_DEVICE = _Value(8192, 4, _DOMAINS, 3)

_DRIVER = Call(INDEX, [Name("device"), Constant("driver", len("driver"))])


class Analysis:
    def __init__(self, tree: Expression) -> None:
        """Raises RefusedError."""
        self.texts: set[str] = set()  # its string constants, and the names of the fields that it selects
        self.reads_by_name = True  # it reads only the attributes and capacities whose names are in `texts`
        self._domains: set[str] = set()
        self._reads_own_domain = False
        self._computes_domains = False
        self._additions = 0
        self._lookups: Counter[str | None] = Counter()  # by key
        self._comparisons: Counter[str | None] = Counter()  # those of them whose value is only compared with constants
        self.steps = self._walk(tree, {"device": _DEVICE})[0]
        if self.steps > MOST_STEPS:
            raise RefusedError(f"it could take more than {MOST_STEPS:,} steps for one device")
        if self._additions > _MOST_ADDITIONS:
            raise RefusedError(f"it has more than {_MOST_ADDITIONS} of the operator +")

    def domains(self, driver: str) -> set[str]:
        """Those that it may look up in a device of this driver."""
        if self._computes_domains:
            return self.texts | {driver}
        return self._domains | {driver} if self._reads_own_domain else self._domains

    def only_compares(self, name: str) -> bool:
        """Whether all values of this attribute, but those among its constants, are the same to it."""
        return self.reads_by_name and self._comparisons[name] == self._lookups[name]

    def _walk(self, tree: Expression, names: Mapping[str, _Value]) -> tuple[int, _Value]:
        """Its steps, and its value."""
        match tree:
            case Constant():
                self.texts.update(() if tree.text is None else (tree.text,))
                return 1, _Value(tree.size_bytes)
            case Name():
                return 1, names.get(tree.name, _Value())
            case Loop():
                return self._loop(tree, names)
        walked = [self._walk(each, names) for each in (tree.arguments if isinstance(tree, Call) else tree.elements)]
        steps, given = 1 + sum(steps for steps, _ in walked), [value for _, value in walked]
        if isinstance(tree, Collection):
            self._use_whole(given)
            size_bytes = sum(value.size_bytes + _BYTES_PER_ELEMENT for value in given)
            return steps + len(given), _Value(size_bytes, len(given), _widest(given))
        own_steps, value = self._call(tree, given)
        return steps + own_steps, value

    def _loop(self, loop: Loop, names: Mapping[str, _Value]) -> tuple[int, _Value]:
        (over_steps, over), (start_steps, start) = self._walk(loop.over, names), self._walk(loop.start, names)
        if isinstance(loop.start, Collection) and isinstance(loop.step, Call):
            raise RefusedError("map and filter are not supported, since a map's order differs from run to run")
        self._use_whole([over])
        names = {**names, loop.accumulator: start}
        variable = _ATTRIBUTE if over.device_levels and over.element in (_DOMAINS, _DOMAIN) else over.element
        inside = {**names, loop.variable: variable or _Value()}
        turn_steps = sum(self._walk(each, inside)[0] for each in (loop.condition, loop.step))
        result_steps, result = self._walk(loop.result, names)
        return over_steps + start_steps + over.length * turn_steps + result_steps, result

    def _call(self, call: Call, given: list[_Value]) -> tuple[int, _Value]:
        function = call.function
        if function in _GROWING:
            raise RefusedError(f"{function} is not supported")
        if function in _ORDERINGS and any(
            isinstance(it, Call) and it.function in GIVING_BYTES for it in call.arguments
        ):
            raise RefusedError(f"{function.strip('_')} takes no quantity or version: use compareTo")
        if function in _LOOKUPS:
            return 1 + given[1].size_bytes // _BYTES_PER_STEP, self._look_up(given[0], call.arguments[1])
        if function == "@in" and given[1].device_levels == 1 and isinstance(call.arguments[0], Constant):
            return 1, _Value()
        self._use_whole(given)
        self._comparisons[_name_compared(call)] += 1
        self._additions += function == "_+_"
        size_bytes = sum(value.size_bytes for value in given)
        steps = size_bytes // _BYTES_PER_STEP + _STEPS_PER_PYTHON_CALL * (function in IN_PYTHON)
        if function in _SEARCHES:
            steps += given[0].size_bytes * given[1].size_bytes // _BYTES_PER_STEP
        elif function == "matches":
            per_instruction = _STEPS_PER_PATTERN_INSTRUCTION + given[0].size_bytes // _BYTES_PER_STEP
            steps += _count_instructions(call.arguments[1]) * per_instruction
        if function in _TESTS:
            return steps, _Value()
        if function == "split":
            return steps, _Value(size_bytes * _BYTES_PER_ELEMENT, size_bytes, _Value(size_bytes))
        return steps, _widest(given)._replace(size_bytes=size_bytes, length=sum(value.length for value in given))

    def _look_up(self, within: _Value, key: Expression) -> _Value:
        text = key.text if isinstance(key, Constant) else None
        self._lookups[text] += 1
        if within == _DOMAINS and key == _DRIVER:
            self._reads_own_domain = True
        elif within.device_levels and text is None:
            self.reads_by_name = False
            self._computes_domains |= within.device_levels > 1
        elif within.device_levels > 1 and text is not None:
            if within == _DEVICE:
                return _ATTRIBUTE if text in ("driver", "allowMultipleAllocations") else _DOMAINS
            self._domains.add(text)
        return within.element or _Value()

    def _use_whole(self, used: Iterable[_Value]) -> None:
        self.reads_by_name &= not any(value.device_levels for value in used)


def _name_compared(call: Call) -> str | None:
    """`name`, for `x.name == "a"`, `"a" != x.name`, `x.name in ["a", "b"]` or `has(x.name)`."""
    match call:
        case Call("_==_" | "_!=_", [value, Constant()] | [Constant(), value]):
            return _name_looked_up(value)
        case Call("@in", [value, Collection(elements)]) if all(isinstance(each, Constant) for each in elements):
            return _name_looked_up(value)
        case Call(function, [value]) if function == HAS:
            return _name_looked_up(value)
    return None


def _name_looked_up(value: Expression) -> str | None:
    """`name`, for `x.name` or `x.?name.orValue("a")`."""
    match value:
        case Call(function, [_, Constant(name)]) if function == INDEX:
            return name
        case Call("orValue", [Call(function, [_, Constant(name)]), Constant()]) if function in _LOOKUPS:
            return name
    return None


def _widest(given: list[_Value]) -> _Value:
    elements = [value.element for value in given if value.element]
    return _Value(
        max((value.size_bytes for value in given), default=0),
        max((value.length for value in given), default=0),
        _widest(elements) if elements else None,
        max((value.device_levels for value in given), default=0),
    )


def _count_instructions(pattern: Expression) -> int:
    if not isinstance(pattern, Constant) or pattern.text is None:
        raise RefusedError("the pattern of matches must be a string constant")
    options = re2.Options()
    options.max_mem, options.log_errors = MOST_PATTERN_BYTES, False
    try:
        return int(re2.compile(pattern.text, options).programsize)
    except re2.error:
        raise RefusedError("the pattern of matches is malformed or too large") from None
