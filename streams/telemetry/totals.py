"""The counters and histograms of one cluster, and the families that they are served as."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import get_args

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric

from streams.engine.base.step import Step
from streams.model.events import Batch, Delete, Event, EvictionResult, Upsert
from streams.model.records import DeadLetter, Eviction, EvictionReason, Verdict
from streams.telemetry.histogram import Histogram, doubling

# Each family's name, with the attribute of Totals that holds it and its help text.
_COUNTERS = {
    "scheduler_preemption_attempts_total": ("preemption_attempts", "Searches for pods to evict."),
    "moorline_dead_letters_total": ("dead_letters", "Inputs that could not be read."),
    "moorline_refused_binds_total": ("refused_binds", "Placements that the binder refused."),
    "moorline_refused_evictions_total": ("refused_evictions", "Evictions that the binder refused."),
}
_LABELLED_COUNTERS = {
    "moorline_events_total": ("events", "kind", "Events applied."),
    "moorline_evictions_total": ("evictions", "reason", "Evictions sent to the binder."),
    "moorline_shadow_verdicts_total": ("shadow_verdicts", "feasible", "Another scheduler's bindings that were judged."),
    "moorline_shadow_rejections_total": ("shadow_rejections", "plugin", "Judged bindings that a plugin rejects."),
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
    "moorline_shadow_rank": ("shadow_ranks", "Moorline's rank for each feasible node that another scheduler chose."),
}


class Totals:
    """The buckets include kube-scheduler's, so that dashboards made for it go on working."""

    def __init__(self) -> None:
        self.attempts: Counter[tuple[str, str]] = Counter()
        self.events: Counter[str] = Counter()
        self.preemption_attempts = 0
        self.dead_letters = 0
        self.refused_binds = 0
        # By reason. Each starts at 0, or its first burst would show no increase.
        self.evictions: Counter[str] = Counter(dict.fromkeys(get_args(EvictionReason), 0))
        self.refused_evictions = 0
        self.algorithm_seconds = Histogram([0.00001, 0.000025, 0.00005, 0.0001, 0.00025, 0.0005, *doubling(0.001, 15)])
        self.placed_after_seconds = Histogram(doubling(0.01, 20))
        self.victims = Histogram(doubling(1, 7))
        self.shadow_verdicts: Counter[str] = Counter(true=0, false=0)  # by whether they say feasible
        self.shadow_rejections: Counter[str] = Counter()  # by plugin
        self.shadow_ranks = Histogram([1, 2, 3, 5, 10, 30, 100, 300, 1000])

    def add(self, batch: Batch, step: Step, cycle_seconds: float) -> None:
        tally = step.tally
        self.events.update(map(_kind_of, batch.events))
        del self.events["Behind"], self.events["Clock"]  # they only describe their batch
        self.attempts.update(tally.attempts)
        self.dead_letters += list(map(type, step.records)).count(DeadLetter)
        self.preemption_attempts += tally.preemption_attempts
        self.refused_binds += tally.refused_binds
        self.evictions.update([record.reason for record in step.records if type(record) is Eviction])
        self.refused_evictions += sum([not event.evicted for event in batch.events if type(event) is EvictionResult])
        self.placed_after_seconds.observe_all(tally.placed_after_seconds)
        self.victims.observe_all(tally.victims_per_preemption)
        if attempts := sum(tally.attempts.values()):
            self.algorithm_seconds.observe_repeatedly(cycle_seconds / attempts, attempts)
        if verdicts := [record for record in step.records if type(record) is Verdict]:
            self._add_verdicts(verdicts)

    def _add_verdicts(self, verdicts: list[Verdict]) -> None:
        self.shadow_verdicts.update("true" if verdict.feasible else "false" for verdict in verdicts)
        self.shadow_rejections.update(plugin for verdict in verdicts for plugin in verdict.rejected_by)
        self.shadow_ranks.observe_all([verdict.rank for verdict in verdicts if verdict.rank is not None])


def families(clusters: Mapping[str, Totals]) -> Iterator[Metric]:
    yield _attempts(clusters)
    for name, (attribute, label, help_text) in _LABELLED_COUNTERS.items():
        counter = CounterMetricFamily(name, help_text, labels=["cluster", label])
        for cluster, totals in clusters.items():
            for value, count in getattr(totals, attribute).items():
                counter.add_metric([cluster, value], count)
        yield counter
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


def _kind_of(event: Event) -> str:
    if type(event) is Upsert:
        return event.object.kind
    if type(event) is Delete:
        return event.kind
    return type(event).__name__
