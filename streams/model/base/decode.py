"""JSON becomes a wire type.

msgspec decodes well-formed input in one pass. What it refuses is walked here, field by field, to forgive what people
write by hand (a null, an unquoted number in a label) or else to name the fault with its full path.
"""

from functools import cache
from typing import Generic, TypeVar, cast

import msgspec
from msgspec import inspect

from streams.model.base.faults import (
    NESTED_TOO_DEEPLY,
    Fault,
    check_count,
    check_event_size,
    join_path,
    quote,
    quote_misplaced,
)

T = TypeVar("T")

# All that msgspec raises for bytes that are not what was asked for.
DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class _Fractional:
    """A JSON number with a fraction or an exponent, as it was written."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


_PLAIN = msgspec.json.Decoder(float_hook=_Fractional)
_encode_plain = msgspec.json.Encoder(enc_hook=lambda fractional: msgspec.Raw(str(fractional))).encode


class Decoder(Generic[T]):
    def __init__(self, wire_type: type[T]) -> None:
        self._type = wire_type
        self._decode = msgspec.json.Decoder(wire_type, float_hook=str).decode

    def decode(self, raw: bytes | msgspec.Raw) -> T:
        check_event_size(len(raw))
        try:
            return self._decode(raw)
        except DECODE_ERRORS:
            return convert(decode_plain(raw), self._type)


def decode_plain(raw: bytes | msgspec.Raw) -> object:
    check_event_size(len(raw))
    try:
        return _PLAIN.decode(raw)
    except DECODE_ERRORS as error:
        raise syntax_fault(error) from None


def syntax_fault(error: Exception) -> Fault:
    if isinstance(error, RecursionError):
        return Fault("", NESTED_TOO_DEEPLY)
    if isinstance(error, UnicodeDecodeError):
        return Fault("", "not valid JSON: not UTF-8 text")
    return Fault("", f"not valid JSON: {str(error).removeprefix('JSON is malformed: ')}")


def convert(value: object, wire_type: type[T]) -> T:
    """Turns a plain JSON value into a wire type, or raises a Fault."""
    return cast(T, _convert(value, describe(cast(type, wire_type)), ""))


@cache
def describe(wire_type: type) -> inspect.Type:
    return inspect.type_info(wire_type)


def member_for(value: object, union: inspect.UnionType) -> inspect.Type:
    """A wire type's union is `something | None`, or else `object | something | None`."""
    first, second, *_ = union.types
    return first if isinstance(value, dict) or isinstance(second, inspect.NoneType) else second


def _convert(value: object, wanted: inspect.Type, path: str) -> object:
    match wanted:
        case inspect.Metadata():
            return _convert(value, wanted.type, path)
        case inspect.UnionType():
            return None if value is None else _convert(value, member_for(value, wanted), path)
        case inspect.StructType() if isinstance(value, dict):
            return _convert_struct(value, wanted, path)
        case inspect.DictType() if isinstance(value, dict):
            check_count(len(value), wanted.max_length or len(value), "entries", path)
            return {
                _convert(key, wanted.key_type, path): _convert(item, wanted.value_type, join_path(path, key))
                for key, item in value.items()
                if item is not None
            }
        case inspect.VarTupleType() if isinstance(value, list):
            check_count(len(value), wanted.max_length or len(value), "items", path)
            return tuple(
                _convert(item, wanted.item_type, f"{path}[{index}]")
                for index, item in enumerate(value)
                if item is not None
            )
        case inspect.RawType():
            return msgspec.Raw(_encode_plain(value))
        case inspect.StructType() | inspect.DictType():
            raise Fault(path, f"must be an object, got {quote_misplaced(value)}")
        case inspect.VarTupleType():
            raise Fault(path, f"must be a list, got {quote_misplaced(value)}")
    try:
        return _convert_scalar(value, wanted)
    except ValueError as error:
        raise Fault(path, f"must {error}, got {quote(value)}") from None


def _convert_struct(value: dict[str, object], wanted: inspect.StructType, path: str) -> object:
    fields = {}
    for field in wanted.fields:
        if (item := value.get(field.encode_name)) is not None:
            fields[field.name] = _convert(item, field.type, join_path(path, field.encode_name))
        elif field.required:
            raise Fault(join_path(path, field.encode_name), "is required")
    try:
        return wanted.cls(**fields)
    except Fault as fault:
        raise Fault(join_path(path, fault.field), fault.message) from None


def _convert_scalar(value: object, wanted: inspect.Type) -> object:
    """Raises a ValueError that continues the sentence "It must …"."""
    match wanted:
        case inspect.AnyType() if isinstance(value, dict | list):
            return type(value)()  # no quantity, so only its type matters, for the message
        case inspect.AnyType():
            return str(value) if isinstance(value, _Fractional) else value
        case inspect.StrType():
            return _convert_text(value, wanted)
        case inspect.IntType() | inspect.FloatType():
            return _convert_number(value, wanted)
        case inspect.BoolType():
            if not isinstance(value, bool):
                raise ValueError("be true or false")
        case inspect.LiteralType():
            if value not in wanted.values:
                raise ValueError(f"be one of {', '.join(str(choice) for choice in wanted.values if choice)}")
        case _:
            raise TypeError(f"no wire type may have a field of {wanted}")
    return value


def _convert_text(value: object, wanted: inspect.StrType) -> str:
    if isinstance(value, dict | list):
        raise ValueError("be text")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if wanted.min_length and not text:
        raise ValueError("not be empty")
    if wanted.max_length and len(text) > wanted.max_length:
        raise ValueError(f"have at most {wanted.max_length:,} characters")
    return text


def _convert_number(value: object, wanted: inspect.IntType | inspect.FloatType) -> float:
    whole = isinstance(wanted, inspect.IntType)
    number = float(str(value)) if isinstance(value, _Fractional) else value
    if isinstance(number, bool) or not isinstance(number, int | float) or (whole and number % 1):
        raise ValueError("be an integer" if whole else "be a number")
    if wanted.ge is not None and wanted.le is not None and not wanted.ge <= number <= wanted.le:
        raise ValueError(f"be from {wanted.ge} to {wanted.le}")
    if wanted.ge is not None and number < wanted.ge:
        raise ValueError(f"be at least {wanted.ge}")
    return int(number) if whole else number
