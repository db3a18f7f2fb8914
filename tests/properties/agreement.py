"""Lines the engine's Decisions up with the twins' turns."""

import re

from tests.twins.gang import NAME
from tests.twins.objects import key_of
from tests.twins.rejection import Prose
from tests.twins.units import SECOND_US, instant_us

RIPE_AFTER_US = 300 * SECOND_US
ADVICE = " The pod's own | The feed gives no size "  # which has tests of its own
MISSING_CLAIM = "ResourceClaim not created yet|could not find ResourceClaim"


def gist(decision):
    return (
        decision["status"],
        decision["node"],
        {reason["plugin"] for reason in decision["reasons"]},
        decision["waitReason"],
        None if decision["node"] else decision.get("resourceClaims"),
        any(re.search(MISSING_CLAIM, str(reason["message"])) for reason in decision["reasons"]),
    )


def is_news(pod, decision):
    return pod.decision is None or gist(decision) != gist(pod.decision)


def is_ripe(world, pod):
    """Whether a new message is enough for a Decision."""
    return pod.decision is not None and world.now_us - instant_us(pod.told["time"]) >= RIPE_AFTER_US


def is_wrong(pod, expected):
    """False also where the twins leave the wording free."""
    return "message" in expected and re.split(ADVICE, pod.told["message"])[0] != expected["message"]


def assert_agrees(decision, expected):
    where = f"{key_of(decision['pod'])} at {decision['time']}"
    actual = {"nodes": {}, "gang": None, **decision}
    actual["message"] = re.split(ADVICE, decision["message"])[0]
    for name, explanation in expected.get("nodes", {}).items():
        assert actual["nodes"].get(name) == explanation, (
            f"{where} on {name}: the twins say {explanation}, the engine {actual['nodes'].get(name)}"
        )
    for field in ("volumes", "resourceClaims", "devices", "annotations"):
        assert decision.get(field) == expected.get(field), f"{where}: {decision.get(field)} for {expected}"
    for field in expected.keys() - {"reasons"}:
        assert actual[field] == expected[field], f"{field} of {where}: {decision['message']}"
    for reason, wanted in zip(in_order(decision["reasons"]), in_order(expected["reasons"]), strict=True):
        assert all(fits(reason[field], value) for field, value in wanted.items()), f"{where}: {reason} is not {wanted}"


def in_order(reasons):
    """A gang's own reason stays ahead of its member's, whatever their wording."""
    return sorted(reasons, key=lambda each: (each["plugin"], "" if each["plugin"] == NAME else str(each["message"])))


def fits(actual, wanted):
    return wanted.fits(actual) if isinstance(wanted, Prose) else actual == wanted
