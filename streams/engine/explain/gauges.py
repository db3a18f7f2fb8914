"""The engine's own gauges."""

from collections import Counter
from typing import get_args

from streams.engine.apply.feed import PAUSE_CAUSES
from streams.engine.base.step import Gauge
from streams.engine.cluster.cluster import Cluster
from streams.model.base.times import SECOND_US
from streams.model.records import WaitReason


def single(name: str, description: str, value: float) -> Gauge:
    return Gauge(name, description, (), [((), value)])


def engine_gauges(cluster: Cluster, pause_causes: list[str], gated_count: int) -> list[Gauge]:
    queues = {"active": len(cluster.queue.due_but_not_parked()), "backoff": 0, "unschedulable": 0}
    by_plugin: Counter[tuple[str, ...]] = Counter()
    for cohort in cluster.queue.all_cohorts():
        pod = cohort.sample
        queues["unschedulable" if pod.backoff_until_us is None else "backoff"] += cohort.size
        for plugin in cohort.last_decision.plugins:
            by_plugin[plugin, pod.own_profile.name] += cohort.size
    oldest_hold_us = min((pod.load_time_us for pod in cluster.unbound.values()), default=cluster.now_us)
    return [
        Gauge(
            "scheduler_pending_pods",
            "Pods that Moorline has yet to place, by queue.",
            ("queue",),
            [((queue,), count) for queue, count in (queues | {"gated": gated_count}).items()],
        ),
        Gauge(
            "scheduler_unschedulable_pods",
            "Waiting pods, once for each plugin that rejects them.",
            ("plugin", "profile"),
            sorted(by_plugin.items()),
        ),
        _longest_waits(cluster),
        Gauge(
            "moorline_paused",
            "1 while this cause keeps the cluster from deciding.",
            ("cause",),
            [((cause,), int(cause in pause_causes)) for cause in PAUSE_CAUSES],
        ),
        single(
            "moorline_preempting_pods",
            "Pods that hold a node until their victims are gone.",
            len(cluster.nominees.node_of.keys() - cluster.nominees.foreign.keys()),
        ),
        single(
            "moorline_evictions_put_off",
            "1 while a preemption waits until the inputs have been read to their end.",
            int(cluster.clock.evictions_put_off),
        ),
        single("moorline_nodes", "Known nodes.", cluster.nodes.count),
        single("moorline_holds", "Placements whose pod has not been seen bound.", len(cluster.unbound)),
        single(
            "moorline_oldest_hold_age_seconds",
            "How long the oldest of those has stood, by the cluster's clock.",
            (cluster.now_us - oldest_hold_us) / SECOND_US,
        ),
    ]


def _longest_waits(cluster: Cluster) -> Gauge:
    since_us = dict.fromkeys(get_args(WaitReason), cluster.now_us)
    for pod, line in cluster.queue.parked.items():
        reason = line.cohort.last_decision.wait_reason or "Unschedulable"
        began_us = pod.progress.waiting_since_us if pod.progress else None
        if began_us is not None and began_us < since_us[reason]:
            since_us[reason] = began_us
    return Gauge(
        "moorline_longest_wait_seconds",
        "The longest wait of a pod that waits for this reason, by the cluster's clock.",
        ("reason",),
        [((reason,), (cluster.now_us - began_us) / SECOND_US) for reason, began_us in since_us.items()],
    )
