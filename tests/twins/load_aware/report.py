"""One reading of both kinds of report."""

from typing import NamedTuple

from tests.twins.objects import dig, key_of, name_of
from tests.twins.units import SECOND_US, amounts, duration_us, instant_us


class Listed(NamedTuple):
    usage: dict[str, int]
    prod: bool


class Report(NamedTuple):
    updated_us: int | None
    interval_us: int
    usage: dict[str, int] | None  # None in a blank report
    system: dict[str, int]
    aggregates: dict[tuple[str, int], dict[str, int]] | None  # by type and duration; None if `usage` stands for all
    listed: dict[str, Listed]


def report_of(world, node):
    found = world.reports.get(name_of(node))
    if found is None:
        return None
    return (
        from_koordlet(found) if found["kind"] == "NodeMetric" else from_metrics_server(found, world.pods_loading(node))
    )


def from_koordlet(report):
    metric = dig(report, "status", "nodeMetric")
    return Report(
        updated_us=instant_us(dig(report, "status", "updateTime")),
        interval_us=dig(report, "spec", "metricCollectPolicy", "reportIntervalSeconds", default=60) * SECOND_US,
        usage=None if metric is None else amounts(dig(metric, "nodeUsage", "resources")),
        system=amounts(dig(report, "status", "nodeMetric", "systemUsage", "resources")),
        aggregates={
            (kind, duration_us(entry.get("duration"))): amounts(usage["resources"])
            for entry in dig(report, "status", "nodeMetric", "aggregatedNodeUsages", default=[])
            for kind, usage in (entry.get("usage") or {}).items()
            if usage.get("resources")
        },
        listed={
            key_of(entry): Listed(amounts(entry["podUsage"]["resources"]), entry.get("priority") == "koord-prod")
            for entry in dig(report, "status", "podsMetric", default=[])
            if dig(entry, "podUsage", "resources")
        },
    )


def from_metrics_server(report, pods):
    return Report(
        updated_us=instant_us(report.get("timestamp")),
        interval_us=max(duration_us(report.get("window")), 60 * SECOND_US),
        usage=None if report.get("usage") is None else amounts(report["usage"]),
        system={},
        aggregates=None,
        listed={pod.key: Listed({}, prod=False) for pod in pods if pod.bound},
    )


def is_expired(world, report, args):
    lifetime_us = args.get("nodeMetricExpirationSeconds", 180) * SECOND_US
    return report.updated_us is None or world.now_us - report.updated_us >= lifetime_us
