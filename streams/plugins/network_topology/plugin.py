"""NetworkTopology: keeps a job's pods few switches apart, and puts a replacement next to the rest of its job."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

from streams.engine.base.step import Gauge
from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.lookup import all_groups
from streams.engine.groups.protocols import Group, Grouper, Layout
from streams.engine.plugin import Plugin
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.lister import DomainItem, DomainPath, Lister
from streams.engine.state.policy import Profile
from streams.engine.state.roles import Listener
from streams.model.kinds.topology.objects import HyperNode
from streams.plugins.network_topology.layout import JobLayout
from streams.plugins.network_topology.network import NAME, Network
from streams.plugins.network_topology.sources import HyperNodes, NodeLabels, Source
from streams.plugins.network_topology.tree import ROOT


class NetworkTopology(Plugin, Listener, Grouper, Lister):
    name = NAME
    watches = (HyperNode.kind,)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._from_labels = cache(NodeLabels)
        self._from_hyper_nodes: HyperNodes | None = None
        self._warned: set[str] = set()
        self._warned_before: set[str] = set()  # about the tree before this one

    def network(self, profile: Profile | None = None) -> Network:
        """As the profile sees it; by default, the first."""
        source = self._source(profile or self.cluster.policy.profiles[0])
        return self.nodes.memo(source, lambda: Network(self.nodes, source))

    def _source(self, profile: Profile) -> Source:
        if tiers := profile.args[self.name].tiers:
            return self._from_labels(tiers)
        if self._from_hyper_nodes is None:
            self._warned_before, self._warned = self._warned, set()
            self._from_hyper_nodes = HyperNodes(self.cluster.all(HyperNode).values(), self._warn)
        return self._from_hyper_nodes

    def _warn(self, message: str) -> None:
        if message not in self._warned and message not in self._warned_before:
            self.cluster.warnings.append(message)
        self._warned.add(message)

    def on_object(self, old: HyperNode | None, new: HyperNode | None) -> None:
        if self._from_hyper_nodes:
            self.nodes.forget_categories(self._from_hyper_nodes)
        self._from_hyper_nodes = None
        self.cluster.changes.groups = True

    def layout_of(self, group: Group, first: PodState) -> Layout | None:
        profile = first.profile or self.cluster.policy.profiles[0]
        if self.name in profile.filters and group.asks_for_topology:
            return JobLayout(self.network(profile), group)
        return None

    def after_cycle(self) -> None:
        if self._from_hyper_nodes is None and self.cluster.all(HyperNode):
            self.network()  # so that a bad link is reported when it arrives, not when a job first meets it

    def list_domains(self) -> list[DomainItem]:
        network = self.network()
        tree, counts = network.tree, network.sums(self.nodes.present.astype(float)).tolist()
        return [
            DomainItem(path=path, tier=tree.tier_of[domain] if path else None, nodes=int(counts[domain]))
            for domain, path in enumerate(tree.paths)
        ]

    def domain_of(self, node: NodeState) -> DomainPath:
        network = self.network()
        return network.tree.paths[network.leaf_of.item(node.slot)]

    def gauges(self) -> Iterable[Gauge]:
        counts: Counter[tuple[str, ...]] = Counter()
        for job in all_groups(self.cluster):
            layout = self.layout_of(job, min(job.placed, key=lambda pod: pod.key)) if job.placed else None
            if isinstance(layout, JobLayout) and (anchor := layout.network.anchor_of(job.placed)) is not None:
                counts["root" if anchor == ROOT else str(layout.network.tree.tier_of[anchor]),] += 1
        description = "Jobs with a topology request, by the tier of the lowest domain that holds their placed members."
        return [Gauge("moorline_jobs_by_tier", description, ("tier",), sorted(counts.items()))]
