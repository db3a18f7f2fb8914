"""The gauges of rebalancing."""

from streams.engine.base.step import Gauge
from streams.plugins.load_aware.rebalance.rebalancer import Rebalancer


def gauges_of(rebalancer: Rebalancer) -> list[Gauge]:
    cluster, heat, streaks, moves = rebalancer.cluster, rebalancer.heat, rebalancer.streaks, rebalancer.moves
    settling = {*moves.node_names(), *streaks.settling()}
    hot = [node for node in cluster.nodes if heat.is_hot(node.name) and node.name not in settling]
    nodes = {
        "hot": sum(map(rebalancer.is_selected, hot)),
        "cool": rebalancer.targets().cool_count,
        "settling": len(settling),
    }
    return [
        Gauge(
            "moorline_rebalance_nodes",
            "Nodes that are hot, cool, or settling after a move.",
            ("state",),
            [((state,), count) for state, count in nodes.items()],
        ),
        Gauge("moorline_rebalance_open_moves", "Moves that have begun and not ended.", (), [((), len(moves.open))]),
    ]
