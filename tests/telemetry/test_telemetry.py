import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from streams import __version__
from streams.engine.base.step import Gauge, Step, Tally
from streams.model.events import Batch, BindResult, Delete, EvictionResult, Upsert
from streams.model.kinds.admin.objects import Namespace
from streams.model.records import DeadLetter, Eviction, EvictionPlan, PodReference, Source, Verdict
from streams.telemetry import Telemetry

ALGORITHM = "scheduler_scheduling_algorithm_duration_seconds"
SLI = "scheduler_pod_scheduling_sli_duration_seconds"


def scrape(telemetry, gauges=None):
    families = list(text_string_to_metric_families(telemetry.render(gauges or {}).decode()))
    assert len({family.name for family in families}) == len(families), "a family must not be split"
    return [sample for family in families for sample in family.samples]


def value(samples, name, **labels):
    (found,) = [sample.value for sample in samples if sample.name == name and sample.labels == labels]
    return found


def observe(telemetry, cluster="a", events=(), records=(), cycle_seconds=0.0, **tally):
    telemetry.observe_step(cluster, Batch(0, events), Step(list(records), [], Tally(**tally), []), cycle_seconds)


def usage(*samples):
    return Gauge("moorline_node_usage_ratio", "Usage\\total,\nas reported.", ("node", "resource"), list(samples))


def test_attempts_add_up_and_every_result_starts_at_zero():
    telemetry = Telemetry()
    observe(telemetry, attempts={("batch", "scheduled"): 3})
    observe(telemetry, attempts={("batch", "scheduled"): 2, ("batch", "unschedulable"): 1})
    samples = scrape(telemetry)
    for result, count in {"scheduled": 5, "unschedulable": 1, "error": 0}.items():
        assert value(samples, "scheduler_schedule_attempts_total", cluster="a", profile="batch", result=result) == count


def test_events_are_counted_by_kind_and_dead_letters_by_record():
    telemetry = Telemetry()
    namespace = Upsert(Namespace(name="ml", labels={}), b"{}")
    events = [namespace, Delete("Namespace", "", "ml"), BindResult("ml", "p", False)]
    letter = DeadLetter(source=Source(), field="", message="", payload="")
    observe(telemetry, events=events, records=[letter, letter], refused_binds=1)
    samples = scrape(telemetry)
    assert value(samples, "moorline_events_total", cluster="a", kind="Namespace") == 2
    assert value(samples, "moorline_events_total", cluster="a", kind="BindResult") == 1
    assert value(samples, "moorline_dead_letters_total", cluster="a") == 2
    assert value(samples, "moorline_refused_binds_total", cluster="a") == 1


def test_verdicts_are_counted_by_feasibility_rank_and_rejecting_plugin():
    def verdict(rank, *plugins):
        pod = PodReference("ml", "p", "")
        return Verdict(pod=pod, actual="n1", feasible=not plugins, rejected_by=list(plugins), rank=rank, node="n2")

    telemetry = Telemetry()
    observe(telemetry, records=[verdict(1), verdict(4)])
    assert value(scrape(telemetry), "moorline_shadow_verdicts_total", cluster="a", feasible="false") == 0
    observe(telemetry, records=[verdict(None, "NodePorts", "ElasticQuota")])
    samples = scrape(telemetry)
    for feasible, count in {"true": 2, "false": 1}.items():
        assert value(samples, "moorline_shadow_verdicts_total", cluster="a", feasible=feasible) == count
    assert value(samples, "moorline_shadow_rejections_total", cluster="a", plugin="ElasticQuota") == 1
    for bound, count in {"1": 1, "3": 1, "5": 2, "+Inf": 2}.items():
        assert value(samples, "moorline_shadow_rank_bucket", cluster="a", le=bound) == count


def test_each_attempt_takes_an_equal_share_of_its_cycle_and_an_idle_cycle_counts_for_nothing():
    telemetry = Telemetry()
    observe(telemetry, attempts={("p", "scheduled"): 4}, cycle_seconds=0.006)
    observe(telemetry, cycle_seconds=9)
    samples = scrape(telemetry)
    assert value(samples, f"{ALGORITHM}_count", cluster="a") == 4
    assert value(samples, f"{ALGORITHM}_sum", cluster="a") == pytest.approx(0.006)
    assert value(samples, f"{ALGORITHM}_bucket", cluster="a", le="0.001") == 0
    assert value(samples, f"{ALGORITHM}_bucket", cluster="a", le="0.002") == 4


@given(st.lists(st.floats(0, 10_000) | st.sampled_from([0.01, 0.02, 5242.88])))
def test_a_bucket_counts_the_values_at_or_below_its_bound(waits):
    telemetry = Telemetry()
    observe(telemetry, placed_after_seconds=waits)
    samples = scrape(telemetry)
    buckets = {float(sample.labels["le"]): sample.value for sample in samples if sample.name == f"{SLI}_bucket"}
    assert len(buckets) == 21
    assert buckets == {bound: sum(wait <= bound for wait in waits) for bound in buckets}
    assert value(samples, f"{SLI}_sum", cluster="a") == pytest.approx(sum(waits))


def test_preemption():
    telemetry = Telemetry()
    observe(telemetry, preemption_attempts=3, victims_per_preemption=[1, 4])
    samples = scrape(telemetry)
    assert value(samples, "scheduler_preemption_attempts_total", cluster="a") == 3
    assert value(samples, "scheduler_preemption_victims_bucket", cluster="a", le="2") == 1
    assert value(samples, "scheduler_preemption_victims_sum", cluster="a") == 5


def test_evictions_are_counted_by_reason_from_zero_and_a_dry_run_counts_for_nothing():
    victim = PodReference("ml", "p", "")
    fields = {"pod": victim, "for_pod": victim, "scheduler_name": "", "node": "n1", "message": "", "to": "n2"}
    records = [*[Eviction(reason="QuotaReclaim", **fields)] * 2, EvictionPlan(reason="Rebalance", **fields)]
    telemetry = Telemetry()
    observe(telemetry, records=records)
    observe(telemetry, events=[EvictionResult("ml", "p", evicted) for evicted in (True, False, True)])
    samples = scrape(telemetry)
    for reason, count in {"QuotaReclaim": 2, "Rebalance": 0, "PreemptionByScheduler": 0}.items():
        assert value(samples, "moorline_evictions_total", cluster="a", reason=reason) == count
    assert value(samples, "moorline_refused_evictions_total", cluster="a") == 1


def test_a_worker_with_no_cluster_names_its_release():
    assert value(scrape(Telemetry()), "moorline_build_info", version=__version__) == 1


def test_the_newest_input_ages_between_scrapes_and_an_older_one_changes_nothing():
    now = [100.0]
    telemetry = Telemetry(lambda: now[0])
    telemetry.observe_input("a", 90_000_000)
    telemetry.observe_input("a", 10_000_000)
    assert value(scrape(telemetry), "moorline_newest_input_age_seconds", cluster="a") == 10
    now[0] = 130.0
    assert value(scrape(telemetry), "moorline_newest_input_age_seconds", cluster="a") == 40


def test_a_cluster_or_partition_that_moved_away_leaves_no_series():
    telemetry = Telemetry()
    for partition, cluster in enumerate("ab"):
        observe(telemetry, cluster, attempts={("p", "scheduled"): 1})
        telemetry.observe_input(cluster, 1)
        telemetry.set_journal_lag(partition, 7)
    telemetry.forget("a")
    telemetry.set_journal_lag(0, None)
    samples = scrape(telemetry)
    assert {sample.labels.get("cluster") for sample in samples} == {"b", None}
    assert [(s.labels, s.value) for s in samples if s.name == "moorline_journal_lag_records"] == [
        ({"partition": "1"}, 7)
    ]


def test_gauges_of_several_clusters_form_one_family_and_are_not_remembered():
    telemetry = Telemetry()
    holds = Gauge("moorline_holds", "Holds.", (), [((), 2)])
    gauges = {"a": [usage((("n1", "cpu"), 0.25)), holds], "b": [usage((("n1", "cpu"), 0.5)), holds], "c": [usage()]}
    samples = scrape(telemetry, gauges)
    assert value(samples, "moorline_node_usage_ratio", cluster="b", node="n1", resource="cpu") == 0.5
    assert value(samples, "moorline_holds", cluster="a") == 2
    assert not [sample for sample in scrape(telemetry, {"a": [usage()]}) if "node" in sample.labels]


@pytest.mark.parametrize("number", [True, np.float64(0.125), np.int64(3), 64 << 40, math.inf])
def test_gauges_take_any_kind_of_number(number):
    samples = scrape(Telemetry(), {"a": [Gauge("moorline_holds", "Holds.", (), [((), number)])]})
    assert value(samples, "moorline_holds", cluster="a") == number


AWKWARD_TEXT = st.text(st.sampled_from('\\"\n%{}=,# sné✓'), min_size=1)


@given(AWKWARD_TEXT, AWKWARD_TEXT)
@example("100%s", 'n"} 1\nforged_series{a="')
def test_any_label_text_comes_back_as_it_went_in(cluster, node):
    telemetry = Telemetry()
    observe(telemetry, cluster, refused_binds=1)
    samples = scrape(telemetry, {cluster: [usage(((node, "cpu"), 0.5), (("plain", "cpu"), 1))]})
    assert value(samples, "moorline_node_usage_ratio", cluster=cluster, node=node, resource="cpu") == 0.5
    assert value(samples, "moorline_node_usage_ratio", cluster=cluster, node="plain", resource="cpu") == 1
    assert value(samples, "moorline_refused_binds_total", cluster=cluster) == 1
