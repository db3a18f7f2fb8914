"""Which request, and which of its conditions, a node cannot meet. For `why`."""

from collections.abc import Callable, Sequence
from itertools import groupby

from streams.model.base.tolerations import tolerates
from streams.model.kinds.dra.objects import ResourceClaim, SliceDevice
from streams.plugins.dynamic_resources.pools import Pool, Span, members
from streams.plugins.dynamic_resources.search import MOST_DEVICES_IN_A_CLAIM
from streams.plugins.dynamic_resources.wants import Want, Wants, first_against, selectors_of


def describe_miss(claims: Sequence[ResourceClaim], wants: Wants, spans: Sequence[Span]) -> str:
    """`spans` are those that reach the node."""
    if not any(span.devices for span in spans):
        problems = _pool_problems(spans)
        return f"has no devices: {problems[0]}" if problems else "has no devices: no ResourceSlice reaches it"
    for (claim, _), request in groupby(wants, key=lambda want: want[:2]):
        obstacles = [(want.alternative.name, _obstacle(want, claims, spans)) for want in request]
        if all(obstacle for _, obstacle in obstacles):
            texts = "; ".join(f"request {name} {obstacle}" for name, obstacle in obstacles)
            return f"cannot meet claim {claims[claim].name}: {texts}"
    attributes = sorted({name for want in wants for _, name in want.alternative.matched})
    provisos = [f"that agree in {' and '.join(attributes)}"] if attributes else []
    provisos += ["within their shared counters"] if any(span.pool.counter_nanos for span in spans) else []
    return " ".join(["has too few free devices for all the requests together", *provisos])


def _pool_problems(spans: Sequence[Span]) -> list[str]:
    return [f"pool {pool.name} of {pool.driver} {pool.problem}" for pool, _, _ in spans if pool.problem]


def _obstacle(want: Want, claims: Sequence[ResourceClaim], spans: Sequence[Span]) -> str:
    """Narrows the devices down, condition by condition, until too few are left. Empty if enough are."""
    alternative, selectors = want.alternative, selectors_of(want)
    devices = [(pool, index, pool.devices[index]) for pool, reaching, _ in spans for index in members(reaching)]
    verdicts = [first_against(selectors, device) for _, _, device in devices]
    left = [each for each, against in zip(devices, verdicts, strict=True) if against is None and each[2].is_supported]
    needs = alternative.count or max(1, len(left))
    if needs > MOST_DEVICES_IN_A_CLAIM:
        return f"needs {needs} devices, and a claim can have {MOST_DEVICES_IN_A_CLAIM}"
    if alternative.count is None and (problems := _pool_problems(spans)):
        return f"needs all devices, and {problems[0]}"
    for selector in range(len(selectors)):
        passing = sum(against is None or against[0] > selector for against in verdicts)
        faults = verdicts.count((selector, True))
        if passing < needs or (faults and alternative.count is None):
            outcome = f"leaves {passing} of {len(devices)} devices" + (f" and faults on {faults}" if faults else "")
            return f"needs {needs}, and {want.selector_title(selector, claims)} {outcome}"
    is_admin = alternative.admin_access
    conditions: dict[str, Callable[[Pool, int, SliceDevice], bool]] = {
        "without allowMultipleAllocations and bindingConditions": lambda pool, index, device: True,
        "free": lambda pool, index, device: is_admin or not pool.in_use >> index & 1,
        "free and without a taint that it does not tolerate": lambda pool, index, device: all(
            tolerates(alternative.tolerations, taint) for taint in device.taints
        ),
        "free and with known counters": lambda pool, index, device: is_admin or not pool.uncounted >> index & 1,
    }
    selected = verdicts.count(None)
    for text, holds in conditions.items():
        left = [each for each in left if holds(*each)]
        if len(left) < needs:
            return f"needs {needs}, and of the {selected} devices that it selects there are {len(left)} {text}"
    return ""
