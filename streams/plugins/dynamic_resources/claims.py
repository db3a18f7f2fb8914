"""Whether a pod's claims are ready to be used, before any node is examined."""

from collections.abc import Iterator

from streams.engine.apply.feed import carried_kinds
from streams.engine.cluster.binders import binder_writes
from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Refusal
from streams.engine.state.entities import PodState
from streams.model.kinds.dra.objects import ClaimAllocation, DeviceClass, ResourceClaim
from streams.plugins.dynamic_resources.holdings import Holdings
from streams.plugins.dynamic_resources.limits import Limits
from streams.plugins.dynamic_resources.wants import Wants, alternatives_in, wants_of

NAME = "DynamicResources"
SHARES_A_DEVICE = "shares a device"

_MOST_USERS = 256  # as many as `status.reservedFor` holds
_MOST_CONFIG_BYTES = 256_000  # it travels in the Decision


class PodClaims:
    """As things stand. Only `refusal` and `known` mean anything while there is a refusal."""

    def __init__(self, cluster: Cluster, holdings: Holdings, limits: Limits, pod: PodState) -> None:
        self._cluster, self._holdings, self._limits, self._pod = cluster, holdings, limits, pod
        self._classes = cluster.all(DeviceClass)
        stored, shape = cluster.all(ResourceClaim), pod.object.shape
        self._found = [(wanted, stored.get(f"{shape.namespace}/{wanted.name}")) for wanted in shape.resource_claims]
        self.known = [claim for _, claim in self._found if claim]
        self.settled: list[tuple[ResourceClaim, ClaimAllocation]] = []
        self.unsettled: list[ResourceClaim] = []
        for claim in self.known:
            if allocation := holdings.settled(claim):
                self.settled.append((claim, allocation))
            else:
                self.unsettled.append(claim)
        self.wants: Wants = ()
        self.refusal = next(self._refusals(), None)

    def _refusals(self) -> Iterator[Refusal]:
        """Only the first is taken, so each test may count on those before it."""
        if not binder_writes(self._cluster, self._pod, "resourceClaims"):
            yield Refusal(NAME, "the binder does not write resourceClaims", wait_reason="Unsupported")
        if (kinds := carried_kinds(self._cluster)) is not None and ResourceClaim.kind not in kinds:
            yield Refusal(NAME, "the feed does not list ResourceClaims")
        if len(self.known) < len(self._found):
            yield Refusal(NAME, self._describe_missing(), provisional=True)
        yield from (Refusal(NAME, message) for message in self._unusable())
        for claim in self.unsettled:
            for each in alternatives_in(claim):
                if each.class_name not in self._classes:
                    yield Refusal(NAME, f"request {each.name}: device class {each.class_name} does not exist")
        for field in [claim.unread_field for claim in self.unsettled] + [it.unread_field for _, it in self.settled]:
            if field:
                yield Refusal(NAME, f"Moorline does not read {field}", wait_reason="Unsupported")
        self.wants = wants_of(self.unsettled, self._classes)
        for message in self._limits.problems(self.wants, self.unsettled):
            yield Refusal(NAME, message, beyond_limits=True)
        if self._config_bytes() > _MOST_CONFIG_BYTES:
            yield Refusal(NAME, "config is too large", beyond_limits=True)

    def _describe_missing(self) -> str:
        """An entry with no claim name yet is reported before any unknown claim."""
        if name := min((wanted.name for wanted, claim in self._found if claim is None), key=bool):
            return f'could not find ResourceClaim "{self._pod.object.namespace}/{name}"'
        return f'pod "{self._pod.key}": ResourceClaim not created yet'

    def _unusable(self) -> Iterator[str]:
        pod, holdings = self._pod, self._holdings
        for claim in self.known:
            if claim.terminating:
                yield f'resourceclaim "{claim.name}" is being deleted'
        for (wanted, _), claim in zip(self._found, self.known, strict=True):
            if wanted.owner_uid not in (None, claim.controller_uid):
                yield f"ResourceClaim {claim.key} was not created for pod {pod.key} (pod is not owner)"
        for claim in self.known:
            may_be_full = len(claim.reserved_for) + len(holdings.users.get(claim.key, ())) >= _MOST_USERS
            if may_be_full and len(holdings.other_users(claim, pod)) >= _MOST_USERS:
                yield "resourceclaim in use"
        for claim, allocation in self.settled:
            if rival := holdings.rival_of(claim, allocation):
                yield f'resourceclaim "{claim.name}" {SHARES_A_DEVICE} with "{rival}"'

    def _config_bytes(self) -> int:
        """At most so much would be in the Decision, whichever alternatives are chosen."""
        configs = [entry.opaque for claim in self.unsettled for entry in claim.config]
        for _, name in {(want.claim, want.alternative.class_name) for want in self.wants}:
            configs += self._classes[name].config
        for claim, _ in self.settled:
            if not claim.allocation and (promise := self._holdings.promise_to(claim)) and promise.entry.allocation:
                configs += [entry.opaque for entry in promise.entry.allocation.devices.config]
        return sum([len(each.parameters) for each in configs])
