import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.model.base.quantity import format_amount, parse_amount
from streams.model.base.times import EARLIEST_US, LATEST_US, format_time, parse_duration, parse_time
from tests.model.samples import NOON_US

SUFFIXES = {"": 1, "n": Fraction(1, 10**9), "m": Fraction(1, 1000), "k": 1000, "E": 10**18, "Ki": 1024, "Gi": 2**30}
SUFFIXES |= {"e2": 100, "E-1": Fraction(1, 10), "u": Fraction(1, 10**6)}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.from_regex(r"[0-9]{1,9}(\.[0-9]{1,12})?", fullmatch=True), st.sampled_from(sorted(SUFFIXES)))
def test_a_quantity_is_exact_and_rounds_up(number, suffix):
    exact = Fraction(number) * SUFFIXES[suffix]
    for resource, scale in (("cpu", 1000), ("memory", 1)):
        amount = parse_amount(resource, number + suffix)
        assert amount == math.ceil(exact * scale)
        assert parse_amount(resource, format_amount(resource, amount)) == amount


@pytest.mark.parametrize(
    ("value", "millicores"),
    [(2, 2000), (0.1, 100), (1e-7, 1), (".5", 500), ("5.", 5000), ("+1", 1000), ("-0", 0), ("1e-999999999", 1)],
)
def test_other_spellings_of_a_quantity(value, millicores):
    assert parse_amount("cpu", value) == millicores


@pytest.mark.parametrize(
    "value", ["", ".", "m", "1GB", "1K", "1 ", "1\n", "1e", "1e3m", "-1", -1, "٣", "1_0", True, None, [], "1e999999999"]
)
def test_a_malformed_quantity_is_refused(value):
    with pytest.raises(ValueError, match="got"):
        parse_amount("cpu", value)


def test_cpu_is_written_in_cores_where_it_can_be():
    assert [format_amount("cpu", 5000), format_amount("cpu", 35385), format_amount("memory", 5000)] == [
        "5",
        "35385m",
        "5000",
    ]


@settings(derandomize=True, deadline=None)
@given(st.integers(EARLIEST_US, LATEST_US))
def test_a_time_survives_being_written(time_us):
    assert parse_time(format_time(time_us)) == time_us


def test_a_time_may_have_an_offset_and_nanoseconds():
    assert parse_time("2026-01-01t13:30:00.123456789+01:30") == NOON_US + 123_456


@pytest.mark.parametrize(
    "text", ["", "2026-01-01", "2026-01-01T00:00:00", "2026-02-30T00:00:00Z", "9999-12-31T23:59:59-01:00"]
)
def test_a_malformed_time_is_refused(text):
    with pytest.raises(ValueError, match="RFC 3339"):
        parse_time(text)


@pytest.mark.parametrize(
    ("text", "duration_us"),
    [("0", 0), ("1h30m0s", 5_400_000_000), ("20.04s", 20_040_000), ("-.5ms", -500), ("3µs", 3), ("-1ns", -1)],
)
def test_durations(text, duration_us):
    assert parse_duration(text) == duration_us


@pytest.mark.parametrize("text", ["", "300", 300, "1d", "5 m", "s", "1h-5m", "9999999h"])
def test_a_malformed_duration_is_refused(text):
    with pytest.raises(ValueError, match="got"):
        parse_duration(text)
