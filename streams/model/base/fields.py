"""Readers for the fields that many kinds have. Each takes the field's path, to name in a Fault."""

from sys import intern
from typing import TypedDict, TypeVar

import msgspec

from streams.model.base import limits
from streams.model.base.decode import DECODE_ERRORS
from streams.model.base.faults import Fault, check_count, quote
from streams.model.base.meta import ObjectId, ObjectMeta, OwnerReference, Quantities, Quantity
from streams.model.base.quantity import parse_amount
from streams.model.base.times import parse_duration, parse_time

T = TypeVar("T")

DEFAULT_NAMESPACE = "default"

_LONGEST_NUMBER = 19  # the digits that 64 bits always hold
_QUANTITIES = msgspec.json.Decoder(Quantities, float_hook=str)


class ObjectFields(TypedDict):
    name: str
    namespace: str
    uid: str
    resource_version: int | None
    created_us: int | None


def read_metadata(metadata: ObjectMeta, *, namespaced: bool) -> ObjectFields:
    return {
        "name": read_name(metadata.name, "metadata.name"),
        "namespace": read_namespace(metadata) if namespaced else "",
        "uid": metadata.uid,
        "resource_version": read_digits(metadata.resource_version),
        "created_us": read_time(metadata.creation_timestamp, "metadata.creationTimestamp"),
    }


def read_name(name: str, path: str) -> str:
    if "/" in name:  # keys are `namespace/name`
        raise Fault(path, f'must not contain "/", got {quote(name)}')
    return name


def read_namespace(metadata: ObjectId) -> str:
    return intern(read_name(metadata.namespace, "metadata.namespace")) or DEFAULT_NAMESPACE


def read_digits(text: str) -> int | None:
    """None unless the text is all decimal digits."""
    return int(text) if text.isdigit() and text.isascii() and len(text) <= _LONGEST_NUMBER else None


def read_time(text: str | None, path: str) -> int | None:
    try:
        return parse_time(text) if text else None
    except ValueError as error:
        raise Fault(path, str(error)) from None


def read_duration(text: str, path: str) -> int:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise Fault(path, str(error)) from None


def read_amount(resource: str, quantity: Quantity, path: str) -> int | None:
    try:
        return None if quantity is None else parse_amount(resource, quantity)
    except ValueError as error:
        raise Fault(path, str(error)) from None


def read_amounts(quantities: Quantities, path: str) -> dict[str, int]:
    amounts = {}
    for resource, quantity in quantities.items():
        if len(resource) > limits.MOST_TEXT_CHARACTERS:
            check_count(len(resource), limits.MOST_TEXT_CHARACTERS, "characters in a resource's name", path)
        if quantity is not None:
            try:
                amounts[intern(resource)] = parse_amount(resource, quantity)
            except ValueError as error:
                raise Fault(f"{path}.{resource}", str(error)) from None
    return amounts


def read_embedded(text: str, decoder: msgspec.json.Decoder[T]) -> T | None:
    """The JSON inside an annotation, or None if it is malformed."""
    try:
        return decoder.decode(text)
    except DECODE_ERRORS:
        return None


def read_embedded_amounts(text: str) -> dict[str, int] | None:
    quantities = read_embedded(text, _QUANTITIES)
    try:
        return None if quantities is None else read_amounts(quantities, "")
    except Fault:
        return None


def find_controller(metadata: ObjectMeta) -> OwnerReference | None:
    for owner in metadata.owner_references:
        if owner.controller:
            return owner
    return None


def pick(entries: dict[str, str], keys: frozenset[str]) -> dict[str, str]:
    """The labels or annotations that have these keys."""
    return {} if keys.isdisjoint(entries) else {key: value for key, value in entries.items() if key in keys}


def share_labels(labels: dict[str, str]) -> dict[str, str]:
    """Labels in key order, whose strings are kept once however many objects carry them."""
    return {intern(key): intern(labels[key]) for key in sorted(labels)}
