"""Histories of series, one sample a minute, and the minutes in which each must fire an alert."""

from itertools import accumulate
from typing import NamedTuple

MINUTES = 180
ONSET = 60  # late enough for every rule's window to be full


class Firing(NamedTuple):
    alert: str
    first: int  # in minutes after the onset
    last: int
    labels: dict[str, str]
    summary: str


class Case(NamedTuple):
    series: dict[str, list[float]]
    firing: Firing | None = None


def steady(value):
    return [value] * MINUTES


def spell(well, ill, minutes=40):
    """A gauge that is ill from the onset."""
    return [ill if ONSET <= minute < ONSET + minutes else well for minute in range(MINUTES)]


def counter(rises):
    return list(accumulate(rises))


def bursts(size, *minutes):
    return counter(size if minute - ONSET in minutes else 0 for minute in range(MINUTES))


def of(component, name, /, **labels):
    labels = {"job": f"moorline-{component}", "instance": "a:10251", "cluster": "east"} | labels
    return name + "{" + ", ".join(f'{label}="{value}"' for label, value in labels.items() if value) + "}"


def worker(name, /, **labels):
    return of("worker", name, **labels)


def attempts(result, **labels):
    return worker("scheduler_schedule_attempts_total", profile="moorline", result=result, **labels)


def paused(cause, minutes=40):
    return {worker("moorline_paused", cause=cause): spell(0, 1, minutes)}


def waits(reason, seconds):
    return {worker("moorline_longest_wait_seconds", reason=reason): spell(0, seconds)}


def usage(resource, ratios, age_seconds=60, **labels):
    return {
        worker("moorline_node_usage_ratio", **{"node": "n1", "resource": resource} | labels): ratios,
        worker("moorline_node_metric_age_seconds", **{"node": "n1"} | labels): steady(age_seconds),
    }


def quota(field):
    return worker("scheduler_elastic_quota_status", name="vision", resource="cpu", field=field)


WORKER_UP = worker("up", cluster="")
EVICTIONS = worker("moorline_evictions_total", reason="QuotaReclaim")
REFUSED_EVICTIONS = worker("moorline_refused_evictions_total")
EAST = {"cluster": "east"}
NO_POD = "so none of its pods is being placed."


def target(component):
    return {"job": f"moorline-{component}", "instance": "a:10251"}


# fmt: off
CASES = {
    "the only worker is down": Case(
        {WORKER_UP: spell(1, 0, minutes=8)},
        Firing("MoorlineNoWorker", 2, 7, {}, "No Moorline worker answers, so no pod is being placed."),
    ),
    "one of two workers restarts": Case({worker("up", cluster="", instance="b:10251"): spell(1, 0, minutes=10)}),
    "the binder is down": Case(
        {of("binder", "up", cluster=""): spell(1, 0)},
        Firing("MoorlineTargetDown", 10, 39, target("binder"), "moorline-binder at a:10251 cannot be scraped."),
    ),
    "a worker loses Kafka": Case(
        {worker("moorline_worker_up", cluster="", peer="kafka"): spell(1, 0)},
        Firing("MoorlineWorkerCannotCommit", 2, 39, target("worker") | {"peer": "kafka"},
               "The worker at a:10251 cannot reach Kafka or commit to it, so its clusters get no decisions."),
    ),
    "one attempt fails": Case(
        {attempts("error"): bursts(1, 0)},
        Firing("MoorlineSchedulingErrors", 0, 14, EAST, "A fault in Moorline keeps pods of east from being placed."),
    ),
    "kube-scheduler's attempts fail": Case({attempts("error", job="kube-scheduler"): bursts(1, 0)}),
    "a cluster is set aside": Case(
        paused("fault"),
        Firing("MoorlineClusterSetAside", 0, 39, EAST, f"A fault in Moorline has set east aside, {NO_POD}"),
    ),
    "one dead letter": Case(
        {worker("moorline_dead_letters_total"): bursts(1, 0)},
        Firing("MoorlineDeadLetters", 0, 14, EAST, "Moorline could not read some events of east."),
    ),
    "heartbeats stop": Case(
        paused("stale"),
        Firing("MoorlineFeedStale", 2, 39, EAST, f"The heartbeats of east have stopped, {NO_POD}"),
    ),
    "a pause is forgotten": Case(
        paused("switch"),
        Firing("MoorlinePaused", 10, 39, EAST | {"cause": "switch"}, f"east is paused (switch), {NO_POD}"),
    ),
    "a list takes some minutes": Case(paused("list", minutes=10)),
    "evictions are put off": Case(
        {worker("moorline_evictions_put_off"): spell(0, 1)},
        Firing("MoorlineEvictionsPutOff", 10, 39, EAST, "Inputs of east keep waiting, so nobody is evicted there."),
    ),
    "the journal lags": Case(
        {worker("moorline_journal_lag_records", cluster="", partition="2"): spell(100, 101)},
        Firing("MoorlineJournalLag", 10, 39, target("worker") | {"partition": "2"},
               "A worker is 101 records behind on partition 2 of the journal."),
    ),
    "a hold grows old": Case(
        {worker("moorline_oldest_hold_age_seconds"): spell(300, 301)},
        Firing("MoorlineOldHolds", 2, 39, EAST, "A pod of east was placed 5m 1s ago, and is still not bound."),
    ),
    "binds keep being refused": Case(
        {worker("moorline_refused_binds_total"): counter(spell(1, 20))},
        Firing("MoorlineBindsRefused", 15, 43, EAST, "The API server of east keeps refusing binds."),
    ),
    "a pod waits for a node": Case(
        waits("Unschedulable", 3660),
        Firing("MoorlineLongWait", 15, 39, EAST | {"reason": "Unschedulable"},
               "A pod of east has waited 1h 1m 0s (Unschedulable)."),
    ),
    "a pod waits for a day for quota": Case(
        waits("WaitingForQuota", 90000),
        Firing("MoorlineLongWait", 15, 39, EAST | {"reason": "WaitingForQuota"},
               "A pod of east has waited 1d 1h 0m 0s (WaitingForQuota)."),
    ),
    "waits are within their limits": Case(waits("WaitingForQuota", 86400) | waits("WaitingForGang", 3600)),
    "a guarantee is withheld": Case(
        {quota("withheld"): spell(0, 2000), quota("used"): steady(1000)},
        Firing("MoorlineQuotaUnderGuarantee", 15, 39, EAST | {"name": "vision"},
               "Pods of the quota vision in east find no room, though they are within its guarantee."),
    ),
    "one victim is refused every half hour": Case(
        {EVICTIONS: bursts(1, 0, 30, 60), REFUSED_EVICTIONS: bursts(1, 0, 30, 60)},
        Firing("MoorlineEvictionsRefused", 45, 99, EAST, "Evictions in east keep being refused."),
    ),
    "evictions are refused once": Case({EVICTIONS: bursts(50, 0), REFUSED_EVICTIONS: bursts(50, 0)}),
    "few of many evictions are refused": Case(
        {EVICTIONS: counter(steady(1)), REFUSED_EVICTIONS: bursts(1, 0, 30, 60)}
    ),
    "most placements follow an eviction": Case(
        {EVICTIONS: counter(spell(0, 30)), attempts("scheduled"): counter(spell(1, 40))},
        Firing("MoorlineRunawayEvictions", 30, 48, EAST,
               "Moorline keeps evicting pods of east, 300 in the last 10 minutes."),
    ),
    "evictions go on with no attempt at all": Case(
        {EVICTIONS: counter(spell(0, 30))},
        Firing("MoorlineRunawayEvictions", 30, 48, EAST,
               "Moorline keeps evicting pods of east, 300 in the last 10 minutes."),
    ),
    "a busy cluster evicts in proportion": Case(
        {EVICTIONS: counter(spell(0, 30)), attempts("scheduled"): counter(steady(130))}
    ),
    "a large gang preempts once": Case({EVICTIONS: bursts(2000, 0)}),
    "a node's CPU stays hot": Case(
        usage("cpu", spell(0.9, 0.92)),
        Firing("MoorlineNodeStaysHot", 30, 39, EAST | {"node": "n1", "resource": "cpu"},
               "n1 of east uses 92% of its cpu."),
    ),
    "a node's memory stays hot while its cluster changes workers": Case(
        usage("memory", spell(0.95, 0.97, minutes=20))
        | usage("memory", [0.97 if 20 <= minute - ONSET < 40 else 0 for minute in range(MINUTES)], instance="b:10251"),
        Firing("MoorlineNodeStaysHot", 30, 39, EAST | {"node": "n1", "resource": "memory"},
               "n1 of east uses 97% of its memory."),
    ),
    "nodes take turns at being hot": Case(
        usage("cpu", spell(0.5, 0.99, minutes=25))
        | usage("cpu", [0.99 if 20 <= minute - ONSET < 45 else 0.5 for minute in range(MINUTES)], node="n2")
    ),
    "a silent node's last report was hot": Case(usage("cpu", steady(0.99), age_seconds=3000)),
    "reports expire": Case(
        {worker("moorline_nodes"): steady(20), worker("moorline_nodes_with_expired_metric"): spell(2, 3)},
        Firing("MoorlineNodeMetricsExpired", 10, 39, EAST,
               "15% of the nodes of east have stopped reporting their load."),
    ),
    "the bridge loses Kafka": Case(
        {of("bridge", "moorline_bridge_up", peer="kafka"): spell(1, 0)},
        Firing("MoorlinePeerUnreachable", 5, 39, EAST | target("bridge") | {"peer": "kafka"},
               "moorline-bridge of east cannot reach its kafka."),
    ),
    "the binder loses the API server": Case(
        {of("binder", "moorline_binder_up", peer="api_server"): spell(1, 0)},
        Firing("MoorlinePeerUnreachable", 5, 39, EAST | target("binder") | {"peer": "api_server"},
               "moorline-binder of east cannot reach its api_server."),
    ),
    "the bridge is forbidden a resource": Case(
        {of("bridge", "moorline_bridge_resource_state", resource="pods", state="forbidden"): spell(0, 1),
         of("bridge", "moorline_bridge_resource_state", resource="queues", state="missing"): steady(1)},
        Firing("MoorlineBridgeCannotRead", 10, 39, EAST | {"resource": "pods"}, "The bridge of east cannot read pods."),
    ),
    "jobs wait for a status": Case(
        {of("bridge", "moorline_bridge_stalled_pod_groups"): spell(0, 2)},
        Firing("MoorlineJobsWaitForStatus", 0, 39, EAST,
               "2 PodGroups of east have no phase and no pod, so their jobs may never start."),
    ),
    "statuses are not written": Case(
        {of("binder", "moorline_binder_failing_statuses", topic="gang-status"): spell(0, 1),
         of("binder", "moorline_binder_status_topic_failing", topic="gang-status"): steady(0)},
        Firing("MoorlineStatusesNotWritten", 10, 39, EAST | {"topic": "gang-status"},
               "The binder of east cannot write statuses from gang-status."),
    ),
}
# fmt: on
