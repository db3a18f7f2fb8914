"""The tree of a compiled expression, which the library hands out only as a protocol buffer (cel.expr.CheckedExpr)."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple


class Constant(NamedTuple):
    text: str | None  # None unless it is a string
    size_bytes: int


class Name(NamedTuple):
    name: str


class Call(NamedTuple):
    """An operator too. A method's receiver is the first argument, and `a.b` is `a["b"]`."""

    function: str
    arguments: list[Expression]


class Collection(NamedTuple):
    """A list, or a map's keys and values."""

    elements: list[Expression]


class Loop(NamedTuple):
    """What a macro such as `all` becomes. `cel.bind` is one with no turn, whose accumulator is the bound name."""

    variable: str
    over: Expression
    accumulator: str
    start: Expression
    condition: Expression
    step: Expression
    result: Expression


Expression = Constant | Name | Call | Collection | Loop

INDEX = "_[_]"
HAS = "has"  # its argument is the lookup


def read_tree(serialized: bytes) -> Expression:
    checked = _fields(serialized)[2][0]  # within a google.protobuf.Any
    return _read(_fields(checked)[4][0])


def _read(message: bytes) -> Expression:
    """The numbers are those of the fields in cel/expr/syntax.proto."""
    kind, [body] = max(_fields(message).items())  # the other field is its id
    fields = _fields(body)
    match kind:
        case 3:
            return Constant(fields[6][0].decode() if 6 in fields else None, len(body))
        case 4:
            return Name(fields[1][0].decode())
        case 5:
            lookup = Call(INDEX, [_read(fields[1][0]), Constant(fields[2][0].decode(), len(fields[2][0]))])
            return Call(HAS, [lookup]) if 3 in fields else lookup
        case 6:
            return Call(fields[2][0].decode(), [_read(each) for each in fields[1] + fields[3]])
        case 7:
            return Collection([_read(each) for each in fields[1]])
        case 8:
            return Collection([_read(each) for entry in map(_fields, fields[2]) for each in entry[3] + entry[4]])
    over, start, condition, step, result = (_read(fields[number][0]) for number in (2, 4, 5, 6, 7))
    return Loop(fields[1][0].decode(), over, fields[3][0].decode(), start, condition, step, result)


def _fields(message: bytes) -> defaultdict[int, list[bytes]]:
    """Texts and messages, by number. An integer or a flag is only noted, as an empty text."""
    fields: defaultdict[int, list[bytes]] = defaultdict(list)
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        number, wire_type = divmod(key, 8)
        if wire_type == 1:  # a double
            at += 8
            continue
        size, at = _varint(message, at)
        end = at + size if wire_type == 2 else at
        fields[number].append(message[at:end])
        at = end
    return fields


def _varint(message: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value, shift = value | (message[at] & 0x7F) << shift, shift + 7
        at += 1
        if message[at - 1] < 0x80:
            return value, at
