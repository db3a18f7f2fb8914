"""The counters and histograms of one cluster, and the families that they are served as."""

from collections import Counter
from collections.abc import Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric

from streams.engine.step import Step
from streams.model.events import Batch, Delete, Event, Upsert
from streams.model.records import DeadLetter
from streams.telemetry.histogram import Histogram, doubling

# Each family's name, with the attribute of Totals that holds it and its help text.
_COUNTERS = {
    "scheduler_preemption_attempts_total": ("preemption_attempts", "Searches for pods to evict."),
    "moorline_dead_letters_total": ("dead_letters", "Inputs that could not be read."),
    "moorline_refused_binds_total": ("refused_binds", "Placements that the binder refused."),
}
_HISTOGRAMS = {
    "scheduler_scheduling_algorithm_duration_seconds": (
        "algorithm_seconds",
        "Time for one scheduling attempt, as an equal share of its cycle.",
    ),
    "scheduler_pod_scheduling_sli_duration_seconds": (
        "placed_after_seconds",
        "Time from when a pod began to wait until it was placed.",
    ),
    "scheduler_preemption_victims": ("victims", "Pods evicted by one preemption."),
}


class Totals:
    """The buckets include kube-scheduler's, so that dashboards made for it go on working."""

    def __init__(self) -> None:
        self.attempts: Counter[tuple[str, str]] = Counter()
        self.events: Counter[str] = Counter()
        self.preemption_attempts = 0
        self.dead_letters = 0
        self.refused_binds = 0
        self.algorithm_seconds = Histogram([0.00001, 0.000025, 0.00005, 0.0001, 0.00025, 0.0005, *doubling(0.001, 15)])
        self.placed_after_seconds = Histogram(doubling(0.01, 20))
        self.victims = Histogram(doubling(1, 7))

    def add(self, batch: Batch, step: Step, cycle_seconds: float) -> None:
        tally = step.tally
        self.events.update(map(_kind_of, batch.events))
        self.attempts.update(tally.attempts)
        self.dead_letters += list(map(type, step.records)).count(DeadLetter)
        self.preemption_attempts += tally.preemption_attempts
        self.refused_binds += tally.refused_binds
        self.placed_after_seconds.observe_all(tally.placed_after_seconds)
        self.victims.observe_all(tally.victims_per_preemption)
        if attempts := sum(tally.attempts.values()):
            self.algorithm_seconds.observe_repeatedly(cycle_seconds / attempts, attempts)


def families(clusters: Mapping[str, Totals]) -> Iterator[Metric]:
    yield _attempts(clusters)
    yield _events(clusters)
    for name, (attribute, help_text) in _COUNTERS.items():
        counter = CounterMetricFamily(name, help_text, labels=["cluster"])
        for cluster, totals in clusters.items():
            counter.add_metric([cluster], getattr(totals, attribute))
        yield counter
    for name, (attribute, help_text) in _HISTOGRAMS.items():
        family = HistogramMetricFamily(name, help_text, labels=["cluster"])
        for cluster, totals in clusters.items():
            histogram: Histogram = getattr(totals, attribute)
            family.add_metric([cluster], histogram.buckets(), histogram.sum)
        yield family


def _attempts(clusters: Mapping[str, Totals]) -> Metric:
    family = CounterMetricFamily(
        "scheduler_schedule_attempts_total", "Attempts to place a pod.", labels=["cluster", "profile", "result"]
    )
    for cluster, totals in clusters.items():
        # A counter that first appears at 1 shows no increase, so the first error would raise no alert.
        for profile in sorted({profile for profile, _ in totals.attempts}):
            for result in ("scheduled", "unschedulable", "error"):
                family.add_metric([cluster, profile, result], totals.attempts[profile, result])
    return family


def _events(clusters: Mapping[str, Totals]) -> Metric:
    family = CounterMetricFamily("moorline_events_total", "Events applied.", labels=["cluster", "kind"])
    for cluster, totals in clusters.items():
        for kind, count in totals.events.items():
            family.add_metric([cluster, kind], count)
    return family


def _kind_of(event: Event) -> str:
    if type(event) is Upsert:
        return event.object.kind
    if type(event) is Delete:
        return event.kind
    return type(event).__name__
