"""What a scrape reads of one cluster's engine."""

from hashlib import sha256

from streams.engine.base.step import Gauge
from streams.engine.engine import Engine
from streams.model.events import PolicyChange

_CHECKSUM_DIGITS = 12


def read_gauges(engine: Engine) -> list[Gauge]:
    return [*engine.gauges(), _policy_gauge(engine.policy_change)]


def policy_checksum(policy: PolicyChange) -> str:
    """A configuration is stored with sorted keys, so a file's layout and comments do not count."""
    return "default" if policy.config is None else sha256(policy.config).hexdigest()[:_CHECKSUM_DIGITS]


def _policy_gauge(policy: PolicyChange | None) -> Gauge:
    return Gauge(
        "moorline_policy_info",
        "Always 1. Names the policy that is in force.",
        ("checksum", "mode"),
        [((policy_checksum(policy), "shadow" if policy.shadow else "live"), 1)] if policy else [],
    )
