"""Kubernetes' quantities and versions. The library takes no Python objects, so both travel as tagged bytes.

Each value has one spelling, which makes `==` work. A function raises ValueError for a value that it cannot take.
"""

import re

from streams.model.base.quantity import parse_nanos

_QUANTITY, _VERSION = b"quantity ", b"version "
_NANOS = 10**9

_NUMBER = "(?:0|[1-9][0-9]{0,18})"
_PRERELEASE_PART = f"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_SEMVER = re.compile(
    rf"({_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_PRERELEASE_PART}(?:\.{_PRERELEASE_PART})*)?)"
    r"(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)
_LOOSE_SEMVER = re.compile(r"v?([0-9]{1,19})(?:\.([0-9]{1,19})(?:\.([0-9]{1,19})([-+].*)?)?)?")
_LONGEST_VERSION = 256

_VersionOrder = tuple[list[int], bool, list[tuple[bool, int, str]]]


def from_nanos(nanos: int) -> bytes:
    return b"%b%d" % (_QUANTITY, nanos)


def quantity(text: str) -> bytes:
    return from_nanos(parse_nanos(text))


def semver(text: str, forgiving: bool = False) -> bytes:
    """Build metadata is dropped, since it has no part in any comparison."""
    if forgiving and (loose := _LOOSE_SEMVER.fullmatch(text)):
        text = ".".join(str(int(part or 0)) for part in loose.groups()[:3]) + (loose[4] or "")
    if len(text) > _LONGEST_VERSION or not (found := _SEMVER.fullmatch(text)):
        raise ValueError("not a semantic version")
    return _VERSION + found[1].encode()


def compare(left: bytes, right: bytes) -> int:
    if left.startswith(_QUANTITY):
        return sign_of(nanos_of(left) - nanos_of(right))
    first, second = _order_of(left), _order_of(right)
    return (first > second) - (first < second)


def nanos_of(value: bytes | int) -> int:
    return value * _NANOS if isinstance(value, int) else int(_untagged(value, _QUANTITY))


def sign_of(number: int) -> int:
    return (number > 0) - (number < 0)


def is_integer(value: bytes) -> bool:
    whole, rest = divmod(nanos_of(value), _NANOS)
    return not rest and -(2**63) <= whole < 2**63


def as_integer(value: bytes) -> int:
    if not is_integer(value):
        raise ValueError("not an integer")
    return nanos_of(value) // _NANOS


def as_float(value: bytes) -> float:
    return nanos_of(value) / _NANOS


def version_part(index: int, value: bytes) -> int:
    return _order_of(value)[0][index]


def _order_of(version: bytes) -> _VersionOrder:
    """A release follows its pre-releases, in whose parts numbers come before words."""
    release, _, prerelease = _untagged(version, _VERSION).partition("-")
    parts = [(False, int(part), "") if part.isdigit() else (True, 0, part) for part in prerelease.split(".")]
    return [int(number) for number in release.split(".")], not prerelease, parts


def _untagged(value: bytes, tag: bytes) -> str:
    if not value.startswith(tag):
        raise ValueError("of another type")
    return value[len(tag) :].decode()
