"""The nodes with their load, and the network that they are in."""

from operator import attrgetter, itemgetter

from streams.engine.base.stages import Stages
from streams.engine.cluster.cluster import Cluster
from streams.engine.engine import Engine
from streams.engine.state.entities import NodeState
from streams.engine.state.lister import DomainItem, DomainPath, Item, Lister, NodeLoadFacts
from streams.model.base.times import format_time
from streams.model.kinds.node.objects import Node, Report
from streams.replay.lists.staging import chunks, sort_in_stages

_NODES_PER_STAGE = 50
_NO_LOAD = NodeLoadFacts(False, {})


class NodeAmounts(Item):
    allocatable: int
    requested: int
    total: int  # before amplification
    reported: int | None
    estimated: int | None


class NodeItem(Item):
    name: str
    unschedulable: bool
    pods: int
    domain: DomainPath
    report_time: str | None
    report_expired: bool
    resources: dict[str, NodeAmounts]


def read_nodes(engine: Engine) -> Stages[list[NodeItem]]:
    ranked: list[tuple[float, str, NodeItem]] = []
    for names in chunks(list(engine.cluster.nodes.by_name), _NODES_PER_STAGE):
        yield
        cluster = engine.cluster
        for state in map(cluster.nodes.known, names):
            if state and state.object:
                item = _item(cluster, state, state.object)
                ranked.append((-_load_share(item), item.name, item))
    return [item for _, _, item in (yield from sort_in_stages(ranked, itemgetter(0, 1)))]


def read_domains(engine: Engine) -> Stages[list[DomainItem]]:
    listers = engine.cluster.plugins.overriding(Lister.list_domains)
    domains = [domain for lister in listers for domain in lister.list_domains()]
    return (yield from sort_in_stages(domains, attrgetter("path")))


def domain_of(cluster: Cluster, node: NodeState) -> DomainPath:
    listers = cluster.plugins.overriding(Lister.domain_of)
    return listers[0].domain_of(node) if listers else ()


def _item(cluster: Cluster, state: NodeState, node: Node) -> NodeItem:
    listers, report = cluster.plugins.overriding(Lister.load_of), cluster.all(Report).get(node.name)
    load = (listers[0].load_of(state) if listers else None) or _NO_LOAD
    others = {name for name in node.allocatable if "/" in name}
    others.update(name for name, amount in state.requested.items() if amount)
    resources = {}
    for name in ("cpu", "memory", *sorted(others - {"cpu", "memory"})):
        allocatable, (reported, estimated) = node.allocatable.get(name, 0), load.amounts.get(name, (None, None))
        resources[name] = NodeAmounts(
            allocatable=allocatable,
            requested=state.requested.get(name, 0),
            total=node.raw_allocatable.get(name, allocatable),
            reported=reported,
            estimated=estimated,
        )
    return NodeItem(
        name=node.name,
        unschedulable=node.unschedulable,
        pods=len(state.pods),
        domain=domain_of(cluster, state),
        report_time=format_time(report.updated_us) if report and report.updated_us is not None else None,
        report_expired=load.is_expired,
        resources=resources,
    )


def _load_share(item: NodeItem) -> float:
    amounts = item.resources.values()
    shares = [each.estimated / each.total for each in amounts if each.total and each.estimated is not None]
    return max(shares or [each.requested / each.allocatable for each in amounts if each.allocatable], default=0)
