"""Puts the extremes of its type into each field of a history in turn: python -m tests.fuzz.extremes."""

import json
import re
import sys
import traceback

from tests.fuzz.targets import run_engine
from tests.fuzz.world import HISTORY, POLICY

_INTEGERS = [0, -(2**31), 2**31 - 1, -(2**63) + 1, 2**63 - 1]
_BY_FORM = {
    r"\d{4}-.*Z": ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z"],
    r"\d+[ms]": ["0", "2562047h", "-2562047h", "1e33"],
    r"\d+(Gi)?": ["0", "1n", "1e33", "1e36", str(2**31 - 1), str(2**63 - 1), str(-(2**63)), "9" * 19],
}


def variations(value):
    """Copies of a JSON value, each with one field changed, and with that field's path and value."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from ((f".{key}{label}", value | {key: new}) for label, new in variations(member))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ((f"[{at}]{label}", [*value[:at], new, *value[at + 1 :]]) for label, new in variations(item))
    elif isinstance(value, str) and value.startswith("{"):
        yield from ((label, json.dumps(new)) for label, new in variations(json.loads(value)))
    elif isinstance(value, str):
        forms = (extremes for form, extremes in _BY_FORM.items() if re.fullmatch(form, value))
        yield from ((f" = {new}", new) for new in next(forms, ()))
    elif not isinstance(value, bool):
        yield from ((f" = {new}", new) for new in _INTEGERS)


def uniform_variations(history):
    """Every time, or every amount, is extreme at once, so that the pods still fit and their sums overflow."""
    text = json.dumps(history)
    for moment in ("0001-01-01T00", "9999-12-31T23"):
        yield f"all times in {moment}", json.loads(re.sub(r"2026-01-01T\d\d", moment, text))
    yield "all times the last", json.loads(re.sub(r"2026-[^Z]*", "9999-12-31T23:59:59.999999", text))
    for power in (15, 18, 31):
        amounts = re.sub(r'("(?:cpu|memory|nvidia.com/gpu|pods)": "\d+)(?:Gi)?"', rf'\1e{power}"', text)
        yield f"all amounts times 1e{power}", json.loads(amounts)


def run(history):
    return run_engine([json.dumps(event).encode() for event in history])


if __name__ == "__main__":
    cases = [*variations([POLICY, *HISTORY]), *uniform_variations([POLICY, *HISTORY]), *uniform_variations(HISTORY)]
    faults = 0
    for label, history in cases:
        try:
            run(history)
        except Exception as error:
            faults += 1
            place = traceback.extract_tb(error.__traceback__)[-1]
            print(f"{label}: {error!r:.200} at {place.filename}:{place.lineno}")
    print(f"{len(cases)} histories, {faults} faults")
    sys.exit(bool(faults))
