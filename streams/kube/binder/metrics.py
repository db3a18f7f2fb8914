"""The binder's series."""

from typing import NamedTuple

from prometheus_client import Counter, Gauge, Histogram

from streams.kafka.topics import STATUS_KIND_OF_OUTPUT
from streams.kube.service import Service

_BUCKETS_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_STATUS_RESULTS = ("written", "unchanged", "dropped", "failed")


class StatusSeries(NamedTuple):
    """Those of one topic."""

    results: dict[str, Counter]
    unwritten: Gauge
    failing: Gauge
    unreadable: Gauge


class BinderMetrics:
    def __init__(self, service: Service) -> None:
        cluster, registry = service.settings.cluster, service.registry

        def by_result(name: str, meaning: str, *results: str) -> dict[str, Counter]:
            counter = Counter(f"moorline_binder_{name}", meaning, ["cluster", "result"], registry=registry)
            return {result: counter.labels(cluster, result) for result in results}

        self.binds = by_result("binds", "Decisions to bind.", "bound", "refused", "superseded")
        self.evictions = by_result("evictions", "Evictions.", "evicted", "refused", "superseded")
        self.reports = by_result("reports", "Events and status writes.", "written", "failed", "dropped")
        pending = service.gauge("pending", "Work that is not done yet.", "queue")
        self.pending = {queue: pending.labels(cluster, queue) for queue in ("binds", "evictions", "reports")}
        self.bind_duration = Histogram(
            "moorline_binder_bind_duration_seconds",
            "From reading a Decision to the API server's answer.",
            ["cluster"],
            registry=registry,
            buckets=_BUCKETS_SECONDS,
        ).labels(cluster)
        self.statuses = _status_series(service)
        self._cluster = cluster
        self._waiting_binds = service.gauge("waiting_binds", "Binds that wait for a pre-bind step.", "step")

    def waiting_binds(self, step: str) -> Gauge:
        return self._waiting_binds.labels(self._cluster, step)


def _status_series(service: Service) -> dict[str, StatusSeries]:
    cluster, labels = service.settings.cluster, ["cluster", "topic", "result"]
    tries = Counter("moorline_binder_statuses", "Tries at an object's status.", labels, registry=service.registry)
    gauges = (
        service.gauge("unwritten_statuses", "Objects whose newest status is not written yet.", "topic"),
        service.gauge("failing_statuses", "Objects whose last try failed.", "topic"),
        service.gauge("status_topic_failing", "1 while the topic cannot be read.", "topic"),
    )
    return {
        topic: StatusSeries(
            {result: tries.labels(cluster, topic, result) for result in _STATUS_RESULTS},
            *(gauge.labels(cluster, topic) for gauge in gauges),
        )
        for topic in STATUS_KIND_OF_OUTPUT
    }
