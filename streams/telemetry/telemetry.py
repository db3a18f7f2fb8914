"""Everything that one worker serves at /metrics."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streams import __version__
from streams.engine.base.step import Gauge, Step
from streams.model.base.times import SECOND_US
from streams.model.events import Batch
from streams.telemetry.gauges import render_gauges
from streams.telemetry.totals import Totals, families

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Telemetry(Collector):
    """Any thread may call any method."""

    def __init__(self, clock_seconds: Callable[[], float] = time.time) -> None:
        self._clock_seconds = clock_seconds
        self._lock = threading.Lock()
        self._totals: defaultdict[str, Totals] = defaultdict(Totals)
        self._newest_input_us: dict[str, int] = {}
        self._journal_lag: dict[int, int] = {}
        self._kafka_up = True
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def observe_step(self, cluster: str, batch: Batch, step: Step, cycle_seconds: float) -> None:
        with self._lock:
            self._totals[cluster].add(batch, step, cycle_seconds)

    def observe_input(self, cluster: str, newest_input_us: int) -> None:
        with self._lock:
            self._newest_input_us[cluster] = max(newest_input_us, self._newest_input_us.get(cluster, 0))

    def set_journal_lag(self, partition: int, records: int | None) -> None:
        """None drops the series, for a partition that has moved to another worker."""
        with self._lock:
            if records is None:
                self._journal_lag.pop(partition, None)
            else:
                self._journal_lag[partition] = records

    def set_kafka_up(self, is_up: bool) -> None:
        with self._lock:
            self._kafka_up = is_up

    def forget(self, cluster: str) -> None:
        with self._lock:
            self._totals.pop(cluster, None)
            self._newest_input_us.pop(cluster, None)

    def render(self, gauges: Mapping[str, Iterable[Gauge]]) -> bytes:
        """Prometheus text, with each cluster's gauges as its engine has just given them."""
        return b"".join(self.render_in_pieces(gauges))

    def render_in_pieces(self, gauges: Mapping[str, Iterable[Gauge]]) -> Iterator[bytes]:
        """The same, for a caller with other work to do in between."""
        yield generate_latest(self._registry)
        yield from render_gauges(gauges)

    def collect(self) -> list[Metric]:
        """For prometheus-client."""
        with self._lock:
            return [*families(self._totals), self._input_ages(), self._journal_lags(), self._peers_up(), _release()]

    def _peers_up(self) -> Metric:
        family = GaugeMetricFamily("moorline_worker_up", "1 while the worker can commit to Kafka.", labels=["peer"])
        family.add_metric(["kafka"], int(self._kafka_up))
        return family

    def _input_ages(self) -> Metric:
        family = GaugeMetricFamily(
            "moorline_newest_input_age_seconds", "Age of the newest input, by its Kafka timestamp.", labels=["cluster"]
        )
        now_seconds = self._clock_seconds()
        for cluster, time_us in self._newest_input_us.items():
            family.add_metric([cluster], max(0, now_seconds - time_us / SECOND_US))
        return family

    def _journal_lags(self) -> Metric:
        family = GaugeMetricFamily(
            "moorline_journal_lag_records", "Journal records not yet applied.", labels=["partition"]
        )
        for partition, records in self._journal_lag.items():
            family.add_metric([str(partition)], records)
        return family


def _release() -> Metric:
    family = GaugeMetricFamily("moorline_build_info", "Always 1. Names the worker's release.", labels=["version"])
    family.add_metric([__version__], 1)
    return family
