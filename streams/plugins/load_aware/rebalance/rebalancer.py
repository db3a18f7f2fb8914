"""The parts of a LowNodeLoad that is switched on, and the order in which they act."""

from collections.abc import Collection

from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.evictions import send_eviction
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import NodeState
from streams.model.records import EvictionPlan
from streams.plugins.load_aware.ledger import Ledger
from streams.plugins.load_aware.rebalance.args import Args
from streams.plugins.load_aware.rebalance.columns import LoadColumns
from streams.plugins.load_aware.rebalance.eligibility import Eligibility
from streams.plugins.load_aware.rebalance.heat import Heat
from streams.plugins.load_aware.rebalance.moves import Moves
from streams.plugins.load_aware.rebalance.planner import Choice, Planner
from streams.plugins.load_aware.rebalance.streaks import Streaks
from streams.plugins.load_aware.rebalance.targets import Targets
from streams.plugins.load_aware.rebalance.workloads import Workloads


class Rebalancer:
    def __init__(self, cluster: Cluster, args: Args, ledger: Ledger, all_ledgers: Collection[Ledger]) -> None:
        self.cluster = cluster
        self.args = args
        self.workloads = Workloads()
        self.heat = Heat(cluster, args, ledger, all_ledgers)
        self._columns = LoadColumns(cluster, args, ledger)
        self.streaks = Streaks(cluster, args, self.heat)
        self.moves = Moves(cluster, self.workloads, self.streaks.note_move_ended)
        self.reported: dict[str, int | None] = {}  # the nodes of this batch's reports, with the time of the one before

    def eligibility(self) -> Eligibility:
        return Eligibility(self.cluster, self.args, self.workloads, self.moves)

    def targets(self) -> Targets:
        return Targets(self.cluster, self.args, self._columns, self.streaks, self.moves.node_names())

    def planner(self, placer: Placer) -> Planner:
        return Planner(placer, self.args, self.heat, self.moves, self.eligibility(), self.targets())

    def is_selected(self, node: NodeState) -> bool:
        return node.object is not None and self.args.node_selector.matches(node.object.labels)

    def catch_up(self) -> None:
        """With what has become of the moves, and then with the reports, which count only once those have ended."""
        if self.moves.open:
            self.moves.review()
        if self.reported:
            reported, self.reported, moving = self.reported, {}, self.moves.node_names()
            for name, before_us in reported.items():
                self.streaks.count(name, before_us, moving)

    def begin_moves(self, placer: Placer) -> None:
        still_hot = [self.cluster.nodes.by_name[name] for name in self.streaks.take_sources() if self.heat.is_hot(name)]
        if still_hot and not self.args.paused:
            for choice in self.planner(placer).plan(filter(self.is_selected, still_hot)):
                (self._pretend if self.args.dry_run else self._begin)(choice)

    def _begin(self, choice: Choice) -> None:
        send_eviction(self.cluster, choice.pod, choice.pod, "Rebalance", choice.message, to=choice.target.name)
        self.moves.begin(choice.pod, choice.target, choice.message)
        self.streaks.note_move_begun(choice.source.name, choice.target.name)

    def _pretend(self, choice: Choice) -> None:
        plan = EvictionPlan(
            pod=choice.pod.reference,
            scheduler_name=choice.pod.object.shape.scheduler_name,
            node=choice.source.name,
            reason="Rebalance",
            message=f"would be {choice.message}",
            for_pod=choice.pod.reference,
            to=choice.target.name,
        )
        self.cluster.send(plan)
        self.streaks.restart(choice.source.name)
