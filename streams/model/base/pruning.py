"""Cuts JSON that does not fit its wire type down to the fields which that type has."""

from typing import Any

from msgspec import inspect

from streams.model.base.decode import describe, member_for
from streams.model.base.faults import leading_words, without_secrets


def prune(value: object, wire_type: type) -> Any:
    """Wrong values stay as far as it takes to show what is wrong with them."""
    return _prune(value, describe(wire_type))


def _prune(value: object, wanted: inspect.Type) -> object:
    match wanted, value:
        case inspect.Metadata(type=inner), _:
            return _prune(value, inner)
        case inspect.UnionType() as union, _:
            return _prune(value, member_for(value, union))
        case inspect.StructType(fields=fields), dict(given):
            known = {field.encode_name: field.type for field in fields}
            return {name: _prune(member, known[name]) for name, member in given.items() if name in known}
        case inspect.DictType(value_type=inner), dict(given):
            return {without_secrets(name): _prune(member, inner) for name, member in given.items()}
        case inspect.VarTupleType(item_type=inner), list(items):
            return [_prune(item, inner) for item in items]
        case inspect.StructType() | inspect.DictType() | inspect.VarTupleType(), str(text):
            return leading_words(text)
        case _, str(text):
            return without_secrets(text)
    return type(value)() if isinstance(value, dict | list) else value
