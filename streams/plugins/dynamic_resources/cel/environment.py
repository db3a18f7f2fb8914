"""What an expression may call: CEL's own functions, three of its extensions, and Kubernetes' additions."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from streams.plugins.dynamic_resources.cel import values

if TYPE_CHECKING:
    from cel_expr_python.cel import Env

OWN_SUBSTRING = "subString"  # the library's `substring` fails when the end is the string's size

_Function = Callable[..., Any]


def _parses(parse: _Function, *arguments: object) -> bool:
    try:
        parse(*arguments)
    except ValueError:
        return False
    return True


def _substring(text: str, start: int, end: int | None = None) -> str:
    if not 0 <= start <= (len(text) if end is None else end) <= len(text):
        raise ValueError("out of range")
    return text[start:end]


def _add(sign: int, left: bytes, right: bytes | int) -> bytes:
    return values.from_nanos(values.nanos_of(left) + sign * values.nanos_of(right))


# Each name with its result, the parameters of each overload, and its body. A method's first parameter is its receiver.
_FUNCTIONS: dict[str, tuple[str, list[str], _Function]] = {
    "quantity": ("BYTES", ["STRING"], values.quantity),
    "isQuantity": ("BOOL", ["STRING"], partial(_parses, values.quantity)),
    "semver": ("BYTES", ["STRING", "STRING BOOL"], values.semver),
    "isSemver": ("BOOL", ["STRING", "STRING BOOL"], partial(_parses, values.semver)),
}
_METHODS: dict[str, tuple[str, list[str], _Function]] = {
    "compareTo": ("INT", ["BYTES BYTES"], values.compare),
    "isGreaterThan": ("BOOL", ["BYTES BYTES"], lambda left, right: values.compare(left, right) > 0),
    "isLessThan": ("BOOL", ["BYTES BYTES"], lambda left, right: values.compare(left, right) < 0),
    "add": ("BYTES", ["BYTES BYTES", "BYTES INT"], partial(_add, 1)),
    "sub": ("BYTES", ["BYTES BYTES", "BYTES INT"], partial(_add, -1)),
    "sign": ("INT", ["BYTES"], lambda value: values.sign_of(values.nanos_of(value))),
    "isInteger": ("BOOL", ["BYTES"], values.is_integer),
    "asInteger": ("INT", ["BYTES"], values.as_integer),
    "asApproximateFloat": ("DOUBLE", ["BYTES"], values.as_float),
    "major": ("INT", ["BYTES"], partial(values.version_part, 0)),
    "minor": ("INT", ["BYTES"], partial(values.version_part, 1)),
    "patch": ("INT", ["BYTES"], partial(values.version_part, 2)),
    OWN_SUBSTRING: ("STRING", ["STRING INT", "STRING INT INT"], _substring),
}
IN_PYTHON = frozenset({*_FUNCTIONS, *_METHODS})
GIVING_BYTES = frozenset(name for name, (result, _, _) in (_FUNCTIONS | _METHODS).items() if result == "BYTES")


@cache
def environment() -> Env:
    # Here, so that a cluster without selectors never loads the library.
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings

    def overload(name: str, result: str, parameters: str, body: _Function, *, is_member: bool) -> cel.Overload:
        types = [getattr(cel.Type, each) for each in parameters.split()]
        return cel.Overload(f"{name} {parameters} {is_member}", getattr(cel.Type, result), types, is_member, body)

    overloads = {
        name: [overload(name, result, each, body, is_member=name in _METHODS) for each in signatures]
        for name, (result, signatures, body) in (_FUNCTIONS | _METHODS).items()
    }
    # Kubernetes documents this one as a method, and declares it as a function.
    overloads["sign"].append(overload("sign", "INT", "BYTES", _METHODS["sign"][2], is_member=False))
    return cel.NewEnv(
        variables={"device": cel.Type.Map(cel.Type.STRING, cel.Type.DYN)},
        extensions=[ext_bindings.ExtBindings(), ext_strings.ExtStrings(), ext_optional.ExtOptional()],
        functions=[cel.FunctionDecl(name, each) for name, each in overloads.items()],
    )
