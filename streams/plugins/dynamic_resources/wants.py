"""What a pod's unsettled claims ask for, apart from their names."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from streams.model.base.tolerations import tolerates
from streams.model.kinds.dra.objects import Alternative, DeviceClass, ResourceClaim
from streams.plugins.dynamic_resources.cel.selector import Selector, compile_selector
from streams.plugins.dynamic_resources.pools import Pool, members


class Want(NamedTuple):
    """One alternative. The pod's are listed in the order written."""

    claim: int  # its index among the unsettled claims
    request: int  # within that claim
    alternative: Alternative
    class_selectors: tuple[str, ...]

    @property
    def expressions(self) -> tuple[str, ...]:
        return self.class_selectors + self.alternative.selectors

    def selector_title(self, index: int, claims: Sequence[ResourceClaim]) -> str:
        """`index` is among `expressions`."""
        if index < len(self.class_selectors):
            return f"class {self.alternative.class_name}: selector #{index}"
        return f"claim {claims[self.claim].key}: selector #{index - len(self.class_selectors)}"


Wants = tuple[Want, ...]


def wants_of(claims: Sequence[ResourceClaim], classes: Mapping[str, DeviceClass]) -> Wants:
    """Every class must be known."""
    return tuple(
        [
            Want(claim_index, request_index, alternative, classes[alternative.class_name].selectors)
            for claim_index, claim in enumerate(claims)
            for request_index, request in enumerate(claim.requests)
            for alternative in request
        ]
    )


def alternatives_in(claim: ResourceClaim) -> Iterator[Alternative]:
    return (alternative for request in claim.requests for alternative in request)


def selectors_of(want: Want) -> list[Selector]:
    """Every one must compile."""
    return [selector for selector in map(compile_selector, want.expressions) if isinstance(selector, Selector)]


def tolerated(want: Want, pool: Pool, devices: int) -> int:
    """Those of these devices that no taint keeps it from."""
    for index in members(devices & pool.tainted) if pool.tainted else ():
        if not all(tolerates(want.alternative.tolerations, taint) for taint in pool.devices[index].taints):
            devices ^= 1 << index
    return devices
