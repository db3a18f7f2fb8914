"""DynamicResources: a pod goes only where all its ResourceClaims can be met, and they are promised devices there."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from streams.engine.base.step import Gauge
from streams.engine.cluster.allocator import Allocator
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.promises import LapsedPromises
from streams.engine.placement.checks import Filter, Refusal
from streams.engine.placement.placer import Placer
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints, WakeTest
from streams.engine.state.changes import Changes
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.roles import Listener
from streams.model.base.objects import Object
from streams.model.kinds.dra.objects import DeviceClass, ResourceClaim, ResourceSlice
from streams.model.kinds.node.objects import Node
from streams.model.records import ClaimEntry, Reason, ResourceClaims
from streams.plugins.dynamic_resources.checks import NOT_AVAILABLE, CanAllocate, WithinReach
from streams.plugins.dynamic_resources.claims import NAME, SHARES_A_DEVICE, PodClaims
from streams.plugins.dynamic_resources.entries import new_entry, settled_entry
from streams.plugins.dynamic_resources.holdings import Holdings
from streams.plugins.dynamic_resources.limits import Limits
from streams.plugins.dynamic_resources.news import ClaimNews, has_claims
from streams.plugins.dynamic_resources.survey import Surveys
from streams.plugins.shared.matching import nodes_in_selector
from streams.plugins.shared.resource_claims import known_resource_claims, resource_claim_keys


class DynamicResources(Plugin, Listener, Rule, Allocator, RetryHints):
    name = NAME
    dormant_without = (DeviceClass.kind, ResourceSlice.kind, ResourceClaim.kind)
    watches = (*dormant_without, Node.kind)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._holdings = Holdings(cluster)
        self._pools = self._holdings.pools
        self._surveys = Surveys(self.nodes, self._pools)
        self._limits = Limits(self._pools)
        self._news = ClaimNews(cluster, self._holdings, self._limits, self._surveys)
        self._lapsed = LapsedPromises(cluster, ResourceClaim, self._holdings.promises)

    def on_object(self, old: Object | None, new: Object | None) -> None:
        match old, new:
            case (ResourceClaim() | None, ResourceClaim() | None):
                self._on_claim(old, new)
            case (ResourceSlice() | None, ResourceSlice() | None):
                self._pools.on_slice(old, new)
            case (Node() | None, Node() | None):
                if not (old and new and old.labels == new.labels):
                    self._pools.forget_spans()

    def _on_claim(self, old: ResourceClaim | None, new: ResourceClaim | None) -> None:
        claim = new or old
        assert claim is not None
        before, after = old.allocation if old else None, new.allocation if new else None
        self._holdings.count(claim.key, after, 1)
        self._holdings.count(claim.key, before, -1)
        self._lapsed.end_for(claim.key)
        self._news.note_claim(claim.key, before, after)

    def before_cycle(self, placer: Placer) -> None:
        self._lapsed.end_overlooked()

    def on_add(self, pod: PodState) -> None:
        if pod.object.shape.resource_claims:
            self._news.add_pod(pod)

    def on_remove(self, pod: PodState) -> None:
        if pod.object.shape.resource_claims:
            self._news.remove_pod(pod)

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        for key in resource_claim_keys(pod.object.shape) if pod.object.shape.resource_claims else ():
            self._holdings.count_user(key, pod, 1)

    def on_release(self, pod: PodState, node: NodeState) -> None:
        for key in resource_claim_keys(pod.object.shape) if pod.object.shape.resource_claims else ():
            self._holdings.count_user(key, pod, -1)

    def on_promise(self, pod: PodState, node: NodeState, sign: int) -> None:
        self._holdings.count_promises(pod, node, sign)

    def _claims_of(self, pod: PodState) -> PodClaims | None:
        return PodClaims(self.cluster, self._holdings, self._limits, pod) if pod.object.shape.resource_claims else None

    def admit(self, pod: PodState) -> Refusal | None:
        return claims.refusal if (claims := self._claims_of(pod)) else None

    def wide_filters(self, pod: PodState) -> Sequence[Filter]:
        if (claims := self._claims_of(pod)) is None or claims.refusal:
            return ()
        within_reach = [
            WithinReach(claim.name, nodes_in_selector(self.nodes, allocation.node_selector))
            for claim, allocation in claims.settled
            if allocation.node_selector is not None
        ]
        if not claims.wants:
            return within_reach
        return [CanAllocate(claims, self._surveys.of(claims.wants), self._pools), *within_reach]

    def allocate(self, pod: PodState, node: NodeState) -> ResourceClaims | None:
        if (claims := self._claims_of(pod)) is None:
            return None
        wants, classes = claims.wants, self.cluster.all(DeviceClass)
        picks = self._surveys.of(wants).picks_at(node.slot) if wants else []
        entries = [settled_entry(self._holdings, claim) for claim, _ in claims.settled]
        for index, claim in enumerate(claims.unsettled):
            picked = [(wants[want].alternative, device) for want, device in picks if wants[want].claim == index]
            entries.append(new_entry(claim, picked, classes, self.nodes, node))
        return ResourceClaims(tuple(sorted(entries, key=lambda entry: entry.claim)))

    def to_deallocate(self, pod: PodState, reasons: Sequence[Reason]) -> Iterable[ClaimEntry]:
        own = (reason.message for reason in reasons if reason.plugin == self.name)
        if not (has_claims(pod) and any(message == NOT_AVAILABLE or SHARES_A_DEVICE in message for message in own)):
            return ()
        return [
            ClaimEntry(claim.name, claim.uid, deallocate=True)
            for claim in sorted(known_resource_claims(self.cluster, pod.object.shape), key=lambda claim: claim.name)
            if claim.allocation and not self._holdings.other_users(claim, pod)
        ]

    def take_news(self, changes: Changes) -> WakeTest | None:
        return self._news.take(changes)

    def facts(self, pod: PodState) -> dict[str, Any]:
        claims = known_resource_claims(self.cluster, pod.object.shape)
        return {"resourceClaims": [self._claim_facts(claim) for claim in claims]} if claims else {}

    def _claim_facts(self, claim: ResourceClaim) -> dict[str, Any]:
        allocation = self._holdings.settled(claim)
        return {
            "name": claim.name,
            "state": "allocated" if claim.allocation else "promised" if allocation else "unallocated",
            "devices": [f"{it.driver}/{it.pool}/{it.device}" for it in allocation.results] if allocation else [],
        }

    def gauges(self) -> Iterable[Gauge]:
        counts: Counter[tuple[str, ...]] = Counter()
        for pool in self._pools.all():
            counts[pool.driver, "in_use"] += pool.in_use.bit_count()
            counts[pool.driver, "free"] += len(pool.devices) - pool.in_use.bit_count()
        text = "The devices that ResourceSlices offer, by driver and state."
        return [Gauge("moorline_devices", text, ("driver", "state"), list(counts.items()))]
