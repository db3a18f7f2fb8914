"""A cluster's network domains, with each job's placed members in the lowest domain of their node."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from streams.cli.output.outline import align, heading, walk
from streams.engine.cluster.cluster import Cluster
from streams.engine.engine import Engine
from streams.engine.groups.lookup import all_groups
from streams.plugins.network_topology.network import Network
from streams.plugins.network_topology.plugin import NetworkTopology
from streams.plugins.network_topology.tree import ROOT

_MEMBERS_SHOWN = 4  # of one job in one domain


def network_tables(engines: Mapping[str, Engine]) -> Iterator[list[str]]:
    return (_table(engines[name].cluster) for name in sorted(engines))


def _table(cluster: Cluster) -> list[str]:
    network = next(plugin for plugin in cluster.plugins if isinstance(plugin, NetworkTopology)).network()
    tree, jobs = network.tree, _jobs_by_domain(cluster, network)
    node_counts = network.sums(cluster.nodes.present.astype(float))
    children: defaultdict[int, list[int]] = defaultdict(list)
    for domain, *ancestors in tree.lineages:
        if ancestors:
            children[ancestors[0]].append(domain)
    rows = [[heading("DOMAIN", cluster.name), "TIER", "NODES", "JOB", "MEMBERS"]]
    for indent, domain in walk([ROOT], children.__getitem__):
        name, tier = ("(all nodes)", "") if domain == ROOT else (tree.names[domain], str(tree.tier_of[domain]))
        cells = [indent + name, tier, f"{node_counts[domain]:,.0f}"]
        for job, members in sorted(jobs[domain].items()) or [("", [])]:
            rows.append([*cells, job, _list_members(members)])
            cells = [""] * len(cells)
    return align(rows, numeric=(1, 2))


def _jobs_by_domain(cluster: Cluster, network: Network) -> defaultdict[int, dict[str, list[str]]]:
    jobs: defaultdict[int, dict[str, list[str]]] = defaultdict(dict)
    for job in all_groups(cluster):
        for pod in sorted(job.placed, key=lambda pod: pod.key):
            if pod.node and (leaf := network.anchor_of([pod])) is not None:
                jobs[leaf].setdefault(job.name, []).append(f"{pod.object.name} on {pod.node.name}")
    return jobs


def _list_members(members: list[str]) -> str:
    hidden = len(members) - _MEMBERS_SHOWN
    return ", ".join(members[:_MEMBERS_SHOWN]) + (f" and {hidden:,} more" if hidden > 0 else "")
