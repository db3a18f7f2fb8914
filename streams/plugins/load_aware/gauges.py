"""The gauges of each node's load."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat

import numpy as np

from streams.engine.base.step import Gauge, Sample
from streams.engine.cluster.cluster import Cluster
from streams.model.base.times import SECOND_US
from streams.model.kinds.node.objects import Report
from streams.plugins.load_aware.ledger import Ledger
from streams.plugins.load_aware.node_load import NodeLoad

USAGE = "moorline_node_usage_ratio"
ESTIMATED_USAGE = "moorline_node_estimated_usage_ratio"
AGE = "moorline_node_metric_age_seconds"


def load_gauges(cluster: Cluster, ledger: Ledger) -> list[Gauge]:
    """Decisions wait for this, so it only copies what can change. The samples are worked out as they are read."""
    loads, reports = ledger.loads.copy(), list(cluster.all(Report).values())
    extras = [tuple(load.whole.sums) for load in loads.values()]
    usage = _shares(loads, ledger.resources, repeat([0] * len(ledger.resources)))
    estimated = _shares(loads, ledger.resources, extras)
    expired_count = int(np.count_nonzero(ledger.expired & cluster.nodes.present))
    by_resource = ("node", "resource")
    return [
        Gauge(USAGE, "A node's reported usage over its total.", by_resource, usage),
        Gauge(ESTIMATED_USAGE, "The same, with the pods that the report cannot reflect yet.", by_resource, estimated),
        Gauge(AGE, "The age of a node's report, by the cluster's clock.", ("node",), _ages(reports, cluster.now_us)),
        Gauge("moorline_nodes_with_expired_metric", "Nodes whose report is too old to use.", (), [((), expired_count)]),
    ]


def _shares(
    loads: Mapping[str, NodeLoad], resources: Sequence[str], extras: Iterable[Sequence[int]]
) -> Iterator[Sample]:
    for (name, load), extra in zip(loads.items(), extras, strict=False):
        for index, resource in enumerate(resources):
            if total := load.total(resource):
                yield (name, resource), (load.whole.base.get(resource, 0) + extra[index]) / total


def _ages(reports: Iterable[Report], now_us: int) -> Iterator[Sample]:
    for report in reports:
        if report.updated_us is not None:
            yield (report.name,), (now_us - report.updated_us) / SECOND_US
