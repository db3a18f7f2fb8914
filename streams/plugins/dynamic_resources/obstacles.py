"""Which request, and which of its conditions, a node cannot meet. For `why`."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby

from streams.model.kinds.dra.objects import ResourceClaim
from streams.plugins.dynamic_resources.pools import Pool, Span
from streams.plugins.dynamic_resources.search import MOST_DEVICES_IN_A_CLAIM
from streams.plugins.dynamic_resources.wants import Want, Wants, selectors_of, tolerated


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
    alternative, takes_all = want.alternative, want.alternative.count is None
    if takes_all and (problems := _pool_problems(spans)):
        return f"needs all devices, and {problems[0]}"
    left, needs = {pool: devices & pool.supported for pool, devices, _ in spans}, alternative.count or 1
    if (total := _count(left.values())) < needs:
        return f"needs {needs}, and the node has {total} of the kinds that Moorline can allocate"
    for index, selector in enumerate(selectors_of(want)):
        faults = _count(devices & selector.over(pool.table).faulty for pool, devices in left.items())
        left = {pool: devices & selector.over(pool.table).selected for pool, devices in left.items()}
        if _count(left.values()) < needs or (faults and takes_all):
            outcome = f"leaves {_count(left.values())} of {total} devices"
            if faults:
                cause = next(filter(None, (selector.first_fault(pool.table) for pool in left)), "")
                outcome += f" and faults on {faults} ({cause})"
            return f"needs {alternative.count or 'all'}, and {want.selector_title(index, claims)} {outcome}"
    selected = _count(left.values())
    if (needs := alternative.count or selected) > MOST_DEVICES_IN_A_CLAIM:
        return f"needs {needs} devices, and a claim can have {MOST_DEVICES_IN_A_CLAIM}"
    is_admin = alternative.admin_access
    conditions: dict[str, Callable[[Pool, int], int]] = {
        "free": lambda pool, devices: devices if is_admin else devices & ~pool.in_use,
        "free, with no taint that it does not tolerate": partial(tolerated, want),
        "free, with counters of a known size": lambda pool, devices: devices if is_admin else devices & ~pool.uncounted,
    }
    for text, narrow in conditions.items():
        left = {pool: narrow(pool, devices) for pool, devices in left.items()}
        if _count(left.values()) < needs:
            return f"needs {needs}, and selects {selected} with {_count(left.values())} {text}"
    return ""


def _count(sets: Iterable[int]) -> int:
    return sum(devices.bit_count() for devices in sets)
