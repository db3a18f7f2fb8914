"""The gauges of each node's load."""

import numpy as np

from streams.engine.cluster import Cluster
from streams.engine.step import Gauge
from streams.model.node import Report
from streams.model.times import SECOND_US
from streams.plugins.load_aware.ledger import Ledger

USAGE = "moorline_node_usage_ratio"
ESTIMATED_USAGE = "moorline_node_estimated_usage_ratio"
AGE = "moorline_node_metric_age_seconds"


def load_gauges(cluster: Cluster, ledger: Ledger) -> list[Gauge]:
    by_resource = ("node", "resource")
    usage = Gauge(USAGE, "A node's reported usage over its total.", by_resource, [])
    estimated = Gauge(ESTIMATED_USAGE, "The same, with the pods that the report cannot reflect yet.", by_resource, [])
    for load in ledger.loads.values():
        extra = load.whole.sums
        for index, total, used, sample in load.reported_shares:
            usage.samples.append(sample)
            estimated.samples.append((sample[0], (used + extra[index]) / total) if extra[index] else sample)
    now_us = cluster.now_us
    ages: list[tuple[tuple[str, ...], float]] = [
        ((name,), (now_us - report.updated_us) / SECOND_US)
        for name, report in cluster.all(Report).items()
        if report.updated_us is not None
    ]
    expired_count = int(np.count_nonzero(ledger.expired & cluster.nodes.present))
    return [
        usage,
        estimated,
        Gauge(AGE, "The age of a node's report, by the cluster's clock.", ("node",), ages),
        Gauge("moorline_nodes_with_expired_metric", "Nodes whose report is too old to use.", (), [((), expired_count)]),
    ]
