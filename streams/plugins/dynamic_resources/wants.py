"""What a pod's unsettled claims ask for, apart from their names."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from streams.model.kinds.dra.objects import Alternative, DeviceClass, ResourceClaim, SliceDevice
from streams.plugins.dynamic_resources.cel.selector import Selector, compile_selector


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


def first_against(selectors: Sequence[Selector], device: SliceDevice) -> tuple[int, bool] | None:
    """The index of the first that does not select the device, and whether that is a fault."""
    for index, selector in enumerate(selectors):
        if not (answer := selector.selects(device)):
            return index, answer is None
    return None
