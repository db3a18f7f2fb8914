"""Kubernetes quantities, as integers: millicores for `cpu`, whole units for every other resource."""

import re
from functools import lru_cache

from streams.model.base import limits
from streams.model.base.faults import quote

QUANTITY_PATTERN = r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]+)|([KMGTPE]i|[numkMGTPE]))?"

_QUANTITY = re.compile(QUANTITY_PATTERN)
_POWERS_OF_TEN = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_POWERS_OF_TWO = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}

_WIDEST_EXPONENT = 2 * limits.MOST_QUANTITY_CHARACTERS  # any wider gives the same result, with more work


def parse_amount(resource: str, value: object) -> int:
    """Reads a quantity exactly and rounds it up."""
    if isinstance(value, str):
        return _parse(value, resource == "cpu")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _parse(repr(value), resource == "cpu")
    raise ValueError(_not_a_quantity(value))


def parse_nanos(value: object) -> int:
    """Reads a quantity of either sign, in the billionths to which Kubernetes rounds it."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(_not_a_quantity(value))
    return _parse_nanos(str(value))


def format_amount(resource: str, amount: int) -> str:
    if resource != "cpu":
        return str(amount)
    return f"{amount}m" if amount % 1000 else str(amount // 1000)


@lru_cache(maxsize=4096)
def _parse(text: str, in_thousandths: bool) -> int:
    # Usage reports seldom repeat an amount and so miss the cache, which is why the usual forms have shortcuts.
    number = text.removesuffix("m")
    if in_thousandths and _is_plain(number):  # most cpu requests
        return int(number) * (1000 if number == text else 1)
    number, suffix = text[:-2], text[-2:]
    if not in_thousandths and suffix in ("Ki", "Mi", "Gi") and _is_plain(number):  # most amounts of memory
        return int(number) << _POWERS_OF_TWO[suffix]
    is_negative, amount = _parse_exactly(text, 3 * in_thousandths)
    if is_negative:
        raise ValueError(f"must not be negative, got {quote(text)}")
    _check_size(amount, text)
    return amount


@lru_cache(maxsize=1024)
def _parse_nanos(text: str) -> int:
    is_negative, nanos = _parse_exactly(text, 9)
    _check_size(nanos // 10**9, text)
    return -nanos if is_negative else nanos


def _parse_exactly(text: str, decimals: int) -> tuple[bool, int]:
    """Whether it is negative, and its magnitude with the point moved by this many places, rounded up."""
    if len(text) > limits.MOST_QUANTITY_CHARACTERS:
        raise ValueError(
            f"must be a quantity of at most {limits.MOST_QUANTITY_CHARACTERS} characters, got {quote(text)}"
        )
    match = _QUANTITY.fullmatch(text)
    if match is None:
        raise ValueError(_not_a_quantity(text))
    sign, whole, fraction, exponent, suffix = match.groups("")
    digits = int(whole + fraction) << _POWERS_OF_TWO.get(suffix, 0)
    power = (int(exponent) if exponent else _POWERS_OF_TEN.get(suffix, 0)) - len(fraction) + decimals
    scale: int = 10 ** min(abs(power), _WIDEST_EXPONENT)
    return sign == "-" and digits > 0, digits * scale if power >= 0 else -(-digits // scale)


def _check_size(amount: int, text: str) -> None:
    if amount > limits.LARGEST_AMOUNT:
        raise ValueError(f"is too large: the limit is {limits.LARGEST_AMOUNT:.0e}, got {quote(text)}")


def _is_plain(number: str) -> bool:
    """Digits alone, and too few to pass the largest amount."""
    return number.isdigit() and number.isascii() and len(number) < 20


def _not_a_quantity(value: object) -> str:
    return f"must be a quantity such as 2, 500m or 4Gi, got {quote(value)}"
