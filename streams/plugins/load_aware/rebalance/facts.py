"""What `why` says of a pod that moves, replaces one, or stays on a hot node."""

from collections.abc import Iterator
from typing import Any

from streams.engine.placement.placer import Placer
from streams.engine.state.entities import NodeState, PodState
from streams.plugins.load_aware.rebalance.rebalancer import Rebalancer


def facts_of(rebalancer: Rebalancer, pod: PodState) -> dict[str, Any] | None:
    for move in rebalancer.moves.open:
        if move.replacement == pod.key:
            return {"replaces": move.pod, "from": move.source, "to": move.target}
        if pod.departure and pod.departure.eviction == move.eviction:
            return {"from": move.source, "to": move.target, "message": move.message}
    node = pod.node
    if node is None or not rebalancer.heat.is_hot(node.name):
        return None
    planner = rebalancer.planner(Placer(rebalancer.cluster))
    hot = [usage for usage in rebalancer.heat.usages(node.name) if usage.is_hot]
    use = rebalancer.heat.uses(node)[pod]
    stays, target = list(rebalancer.eligibility().obstacles(pod)), None
    if not any(use[usage.resource] for usage in hot):
        stays.append(f"it uses no {' or '.join(usage.resource for usage in hot)}")
    if not stays:
        found = planner.target_for(pod, use)
        stays, target = ([], found.name) if isinstance(found, NodeState) else ([found], None)
    stays += filter(None, (*_node_obstacles(rebalancer, node), planner.limit_reached(node)))
    return {"hot": [str(usage) for usage in hot], "stays": stays, "couldMoveTo": target}


def _node_obstacles(rebalancer: Rebalancer, node: NodeState) -> Iterator[str]:
    args, row = rebalancer.args, rebalancer.streaks.row(node.name)
    if args.paused:
        yield "the argument paused is set"
    if args.dry_run:
        yield "the argument dryRun is set"
    if not rebalancer.is_selected(node):
        yield "nodeSelector leaves out the node"
    if node.name in rebalancer.moves.node_names() or row.moves_ended_us is not None:
        yield "the node had a part in a move, and waits for a report of the time since"
    elif row.streak < args.consecutive_abnormalities:
        yield f"a move needs {args.consecutive_abnormalities} hot reports in a row, and the node has had {row.streak}"
