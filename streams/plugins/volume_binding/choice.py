"""What each of a pod's open claims would get, on every node at once."""

from collections.abc import Sequence
from dataclasses import dataclass

from streams.engine.base.columns import Integers, Mask, clamp_request
from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.lookup import group_of
from streams.engine.state.entities import PodState
from streams.model.kinds.storage.objects import CSIDriver, PersistentVolume, PersistentVolumeClaim, StorageClass
from streams.model.records import VolumePromise
from streams.plugins.shared.matching import nodes_in_selector
from streams.plugins.volume_binding.capacities import Capacities
from streams.plugins.volume_binding.inventory import Inventory
from streams.plugins.volume_binding.pool import NO_VOLUME, Pool
from streams.plugins.volume_binding.reach import Reach


@dataclass(slots=True)
class Choice:
    """For one claim. Where it has no volume and is not `unmet`, one would be provisioned."""

    claim: PersistentVolumeClaim
    unmet: Mask
    cause: str  # why, to follow the claim's name
    short_of_capacity: Mask | None = None
    kept: PersistentVolume | None = None
    found: tuple[Pool, Integers] | None = None  # with a rank for each slot

    def promise_at(self, slot: int) -> VolumePromise:
        volume = self.kept
        if self.found and (rank := self.found[1][slot]) != NO_VOLUME:
            volume = self.found[0].by_rank[rank]
        return VolumePromise(self.claim.name, self.claim.uid, volume.name if volume else "", volume is None)


class Chooser:
    def __init__(self, cluster: Cluster, inventory: Inventory, capacities: Capacities) -> None:
        self._cluster = cluster
        self._nodes = cluster.nodes
        self._inventory = inventory
        self._capacities = capacities
        self._reach = Reach(cluster.nodes)

    def forget_nodes(self) -> None:
        self._reach = Reach(self._nodes)

    def on_relabel(self, keys: set[str]) -> None:
        if not self._reach.survives_relabel(keys):
            self.forget_nodes()

    def choose(self, pod: PodState, open_claims: Sequence[PersistentVolumeClaim]) -> list[Choice]:
        """The smallest claim chooses first, and none goes back on its choice."""
        choices: list[Choice] = []
        for claim in sorted(open_claims, key=lambda claim: (claim.size_bytes or 0, claim.name)):
            choices.append(self._choose(pod, claim, choices))
        return choices

    def _choose(self, pod: PodState, claim: PersistentVolumeClaim, earlier: list[Choice]) -> Choice:
        nodes, inventory = self._nodes, self._inventory
        if claim.size_bytes is None:
            return Choice(claim, nodes.present, "states no size")
        if claim.selected_node:
            return self._provision_for(claim, claim.selected_node)
        if promised_node := inventory.node_promised_to(claim):
            # A gang's members may need a node each, and none of them starts before the others.
            if "ReadWriteMany" in claim.access_modes and group_of(self._cluster, pod):
                return self._provision(claim)
            return self._provision_for(claim, promised_node)
        if kept := inventory.volume_kept_for(claim):
            reached = nodes.present if kept.node_affinity is None else nodes_in_selector(nodes, kept.node_affinity)
            return Choice(claim, ~reached, f"is to have volume {kept.name}, which is out of reach", kept=kept)
        choice = self._provision(claim)
        if pool := inventory.pool(claim.grade):
            taken = [each.found[1] for each in earlier if each.found and each.found[0] is pool]
            ranks = pool.best_on_each_node(claim, taken, self._reach, nodes.capacity)
            choice.found = pool, ranks
            choice.unmet = choice.unmet & (ranks == NO_VOLUME)
            if choice.short_of_capacity is not None:
                choice.short_of_capacity &= ranks == NO_VOLUME
        return choice

    def _provision_for(self, claim: PersistentVolumeClaim, node_name: str) -> Choice:
        choice, node = self._provision(claim), self._nodes.known(node_name)
        unmet = self._nodes.present.copy()
        if node:
            unmet[node.slot] = choice.unmet[node.slot]
        refused = ", which its class does not serve" if node and unmet[node.slot] else ""
        return Choice(claim, unmet, f"is being provisioned for node {node_name}{refused}", choice.short_of_capacity)

    def _provision(self, claim: PersistentVolumeClaim) -> Choice:
        nodes, of_class = self._nodes, self._cluster.all(StorageClass)[claim.grade.storage_class]
        if not of_class.provisioner:
            return Choice(claim, nodes.present, f"finds no free volume, and class {of_class.name} provisions none")
        topologies = of_class.allowed_topologies
        allowed = nodes.present if topologies is None else nodes_in_selector(nodes, topologies)
        choice = Choice(claim, ~allowed, f"finds no free volume, and class {of_class.name} does not allow this node")
        driver = self._cluster.all(CSIDriver).get(of_class.provisioner)
        if driver and driver.reports_capacity:
            largest_bytes = self._capacities.largest_bytes(of_class.name, self._reach)
            choice.short_of_capacity = largest_bytes < clamp_request(claim.size_bytes or 0)
        return choice
