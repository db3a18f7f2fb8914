"""What the dashboard shows: a row for each question that an operator asks."""

from grafana_foundation_sdk.models.dashboard import ValueMap, ValueMappingResult

from deploy.dashboard.panels import Panel, Row, figure, lines, names, ranking
from deploy.dashboard.queries import (
    by_quota,
    highest,
    increase,
    max_by,
    quantiles,
    quota_amount,
    rate_by,
    series,
    sum_by,
)

_ATTEMPTS = "scheduler_schedule_attempts_total"
_MILLICORES = "cpu is in millicores."
_PROCESSES = '{job=~"moorline-(worker|bridge|binder)"}'


def rows() -> list[Row]:
    return [
        Row("Is it deciding?", _deciding()),
        Row("How fast?", _speed()),
        Row("Who waits, and why?", _waiting()),
        Row("Which nodes are hot or silent?", _nodes()),
        Row("What is rebalanced or evicted?", _rebalancing()),
        Row("How does each quota stand?", _quotas()),
        Row("Where do gangs sit?", _gangs()),
        Row("How full are the devices?", _devices()),
        Row("Is the pipeline healthy?", _pipeline()),
        Row("Bridge and binder (a real cluster only)", _bridge_and_binder(), collapsed=True),
        Row("Shadow mode", _shadow(), collapsed=True),
    ]


def _deciding() -> list[Panel]:
    states = ValueMap({"0": ValueMappingResult("deciding"), "1": ValueMappingResult("paused")})
    not_gated = series("scheduler_pending_pods", 'queue!="gated"')
    return [
        figure(
            "State",
            "A paused cluster applies events and places nothing. No data means that no worker has this cluster.",
            highest("moorline_paused"),
            {None: "red", 0: "green", 1: "red"},
        )
        .no_value("no worker")
        .mappings([states]),
        figure(
            "Placed, last 5 minutes", "Pods given a node.", increase("5m", _ATTEMPTS, 'result="scheduled"')
        ).decimals(0),
        figure("Waiting", "Pods not yet placed, gated ones apart.", f"sum({not_gated})"),
        figure(
            "Errors, last hour",
            "Faults in Moorline itself. A full cluster is never an error.",
            increase("1h", _ATTEMPTS, 'result="error"'),
            {None: "green", 0.5: "red"},
        ).decimals(0),
        figure(
            "Oldest unbound placement",
            "A placement holds its room until the pod is seen bound. Growth means that the binder is stuck.",
            highest("moorline_oldest_hold_age_seconds"),
            {None: "green", 30: "orange", 300: "red"},
        ).unit("s"),
        figure("Nodes", "Nodes that Moorline knows.", highest("moorline_nodes")),
        lines(
            "Attempts a second",
            "A waiting pod is tried again only after a change that could help it.",
            {"{{result}}": rate_by("result", _ATTEMPTS)},
            stacked=True,
        ).span(12),
        lines(
            "Paused, by cause",
            "list: the feed is not whole. stale: heartbeats stopped. switch: an operator's pause. "
            "policy: a new cluster.",
            {"{{cause}}": max_by("cause", "moorline_paused")},
        )
        .span(12)
        .max(1)
        .decimals(0),
    ]


def _speed() -> list[Panel]:
    panels = [
        lines(
            "Wait until placed",
            "From when a pod began to wait. A pod placed in the cycle of its arrival counts as 0, "
            "and shows as under 10 ms.",
            quantiles("scheduler_pod_scheduling_sli_duration_seconds"),
        ),
        lines(
            "Time for one attempt",
            "Each attempt's share of its cycle.",
            quantiles("scheduler_scheduling_algorithm_duration_seconds"),
        ),
    ]
    return [panel.unit("s").span(12) for panel in panels]


def _waiting() -> list[Panel]:
    panels = [
        lines(
            "Waiting pods, by queue",
            "backoff: the binder refused them. gated: a scheduling gate holds them.",
            {"{{queue}}": sum_by("queue", "scheduler_pending_pods")},
            stacked=True,
        ),
        lines(
            "Waiting pods, by rejecting plugin",
            "A pod counts once for each plugin that rejects it. For one pod, run kubectl describe pod.",
            {"{{plugin}}": sum_by("plugin", "scheduler_unschedulable_pods")},
        ),
        lines(
            "Longest wait, by reason",
            "Of the pods that still wait, gated ones apart.",
            {"{{reason}}": max_by("reason", "moorline_longest_wait_seconds")},
        ).unit("s"),
        lines(
            "Preemption",
            "Pods chosen for eviction, and pods that hold a node until their victims are gone.",
            {
                "victims in 5 minutes": increase("5m", "scheduler_preemption_victims_sum"),
                "pods waiting for victims": f"sum({series('moorline_preempting_pods')})",
            },
        ),
    ]
    return [panel.span(12) for panel in panels]


def _nodes() -> list[Panel]:
    cpu = series("moorline_node_usage_ratio", 'resource="cpu"')
    return [
        _hottest("CPU", "cpu", 0.65),
        _hottest("memory", "memory", 0.95),
        ranking(
            "Oldest reports",
            "Red is the default expiry, 180 s. A node that has never reported is not here.",
            "node",
            max_by("node", "moorline_node_metric_age_seconds"),
            {None: "green", 180: "red"},
        ).unit("s"),
        lines(
            "Reported CPU across nodes",
            "The closer the lines, the more even the load.",
            {
                "busiest": f"max({cpu})",
                "90th percentile": f"quantile(0.9, {cpu})",
                "median": f"quantile(0.5, {cpu})",
                "idlest": f"min({cpu})",
            },
        )
        .unit("percentunit")
        .span(12),
        lines(
            "Nodes with an expired report",
            "Their load is unknown, so they get a load score of 0.",
            {"expired": highest("moorline_nodes_with_expired_metric")},
        )
        .decimals(0)
        .span(12),
    ]


def _hottest(word: str, resource: str, threshold: float) -> Panel:
    panel = ranking(
        f"Hottest nodes: {word}",
        "Reported usage, plus estimates for pods that the report cannot reflect yet. "
        f"Red is the default threshold, {threshold:.0%}.",
        "node",
        max_by("node", "moorline_node_estimated_usage_ratio", f'resource="{resource}"'),
        {None: "green", threshold: "red"},
    )
    return panel.unit("percentunit").max(1)


def _rebalancing() -> list[Panel]:
    panels = [
        lines(
            "Rebalancing: nodes",
            "Pods move from hot nodes to cool ones. A node is settling from a move until its next full report. "
            "Empty without LowNodeLoad.",
            {"{{state}}": max_by("state", "moorline_rebalance_nodes")},
        ),
        lines(
            "Rebalancing: open moves",
            "A move ends when the pod is gone and its replacement is placed. Empty without LowNodeLoad.",
            {"moves": highest("moorline_rebalance_open_moves")},
        ),
        lines(
            "Evictions in 5 minutes",
            "Those sent, by reason, and those of any reason that the binder refused.",
            {
                "{{reason}}": f"sum by (reason) (increase({series('moorline_evictions_total')}[5m]))",
                "refused": increase("5m", "moorline_refused_evictions_total"),
            },
        ),
    ]
    return [panel.decimals(0) for panel in panels]


def _quotas() -> list[Panel]:
    used = by_quota("used")
    amounts = ('name="$quota"', 'resource="$resource"', 'field=~"min|max|request|runtime|used"')
    of_leaves = quota_amount("used", 'resource="$resource"', 'is_parent="false"')
    return [
        ranking(
            "Used, of what it may use now: $resource",
            "used over runtime. Above 100%, a quota holds what others have asked back.",
            "name",
            f"{used} / ({by_quota('runtime')} > 0)",
            {None: "green", 1.001: "orange"},
        ).unit("percentunit"),
        ranking(
            "Borrowed: $resource",
            f"used beyond min. {_MILLICORES}",
            "name",
            f"clamp_min({used} - {by_quota('min')}, 0)",
        ),
        ranking(
            "Asked for and not running: $resource",
            f"request beyond used. {_MILLICORES}",
            "name",
            f"{by_quota('request')} - {used}",
        ),
        lines(
            "Quota $quota: $resource",
            f"min is promised, and runtime is what the quota may use now. {_MILLICORES}",
            {"{{field}}": max_by("field", "scheduler_elastic_quota_status", *amounts)},
        ).span(16),
        ranking(
            "Guaranteed and withheld: $resource",
            f"What waiting pods could use of their quota's guarantee. Reclaim should soon bring it to 0. {_MILLICORES}",
            "name",
            by_quota("withheld"),
            {None: "green", 1: "red"},
        ),
        lines(
            "Shares over time: $resource",
            f"What each quota or queue uses, for those that use most at the end of the range. {_MILLICORES}",
            {"{{name}}": f"max by (name) ({of_leaves}) and topk($top, max by (name) ({of_leaves} @ end()))"},
            stacked=True,
        ).span(16),
        ranking(
            "Past use",
            "Use beyond min that fair share remembers, in units of its resource times seconds. "
            "At equal weight, the quota with least goes first. Empty without fairShare.",
            "name",
            max_by("name", "moorline_quota_past_use_seconds"),
        ),
    ]


def _gangs() -> list[Panel]:
    panels: list[Panel] = [
        lines(
            "Jobs, by network tier",
            "The tier of the lowest domain that holds a job's placed members. "
            "Lower is closer; root means that no domain does.",
            {"tier {{tier}}": sum_by("tier", "moorline_jobs_by_tier")},
            stacked=True,
        ).decimals(0),
        lines(
            "Waiting gangs, by cause",
            "incomplete: members or a valid definition are missing. room: all others.",
            {"{{cause}}": sum_by("cause", "moorline_waiting_gangs")},
            stacked=True,
        ).decimals(0),
        ranking(
            "Gangs with most pending members",
            "Members that have no node.",
            "gang",
            sum_by("gang", "moorline_gang_members", 'state="pending"') + " > 0",
        ),
        ranking(
            "Largest running gangs",
            "Members that are placed or running.",
            "gang",
            sum_by("gang", "moorline_gang_members", 'state=~"held|running"') + " > 0",
        ),
    ]
    return [panel.span(6) for panel in panels]


def _devices() -> list[Panel]:
    panels = [
        lines(
            "Devices, by driver",
            "The devices that ResourceSlices offer. One is in use while a claim is allocated or promised it.",
            {"{{driver}}: {{state}}": sum_by("driver, state", "moorline_devices")},
            stacked=True,
        ).decimals(0),
        lines(
            "Shared GPUs",
            "The GPUs of Koordinator's Devices, in whole GPUs. "
            "Stranded room is free, but of little use to the pods that this cluster runs.",
            {"{{state}}": sum_by("state", "moorline_gpus")},
            stacked=True,
        ).decimals(1),
    ]
    return [panel.span(12) for panel in panels]


def _pipeline() -> list[Panel]:
    return [
        figure(
            "Workers in trouble with Kafka",
            "Those that cannot reach Kafka or commit to it, whatever their clusters. Their /readyz gives the cause.",
            "sum(1 - moorline_worker_up)",
            {None: "green", 1: "red"},
        ).span(8),
        names(
            "Release, all workers",
            "There are two during an upgrade.",
            "count by (version) (moorline_build_info)",
            "{{version}}",
        ).span(8),
        names(
            "Policy",
            "A checksum of the configuration in force.",
            max_by("checksum, mode", "moorline_policy_info"),
            "{{checksum}} ({{mode}})",
        ).span(8),
        lines(
            "Events applied a second", "By kind.", {"{{kind}}": rate_by("kind", "moorline_events_total")}, stacked=True
        ),
        lines(
            "Journal lag, all clusters",
            "Records not yet applied. One record holds a batch of events.",
            {"partition {{partition}}": "max by (partition) (moorline_journal_lag_records)"},
        ),
        lines(
            "Age of the newest input",
            "With a bridge, this stays near its heartbeat interval or below.",
            {"age": highest("moorline_newest_input_age_seconds")},
        ).unit("s"),
        lines(
            "Dead letters, refusals and holds",
            "Unreadable inputs, refused binds, and placements not yet seen bound.",
            {
                "dead letters in 5 minutes": increase("5m", "moorline_dead_letters_total"),
                "refused binds in 5 minutes": increase("5m", "moorline_refused_binds_total"),
                "holds": f"sum({series('moorline_holds')})",
            },
        ),
        lines(
            "CPU, all processes",
            "In cores. One worker can use little more than one.",
            {"{{job}} {{instance}}": f"rate(process_cpu_seconds_total{_PROCESSES}[$__rate_interval])"},
        ),
        lines(
            "Memory, all processes", "Resident.", {"{{job}} {{instance}}": f"process_resident_memory_bytes{_PROCESSES}"}
        ).unit("bytes"),
    ]


def _bridge_and_binder() -> list[Panel]:
    narrow = [
        lines(
            "Bridge: resources, by state",
            "missing: the cluster does not serve it, which is no fault. forbidden and failing are.",
            {"{{state}}": sum_by("state", "moorline_bridge_resource_state")},
            stacked=True,
        ).decimals(0),
        lines(
            "Binder: binds a second",
            "superseded: a newer Decision came first.",
            {"{{result}}": rate_by("result", "moorline_binder_binds_total")},
            stacked=True,
        ),
        lines(
            "Binder: time to bind",
            "From reading a Decision to the API server's answer.",
            quantiles("moorline_binder_bind_duration_seconds"),
        ).unit("s"),
        lines(
            "Binder: work in hand",
            "reports are Events and pod conditions.",
            {"{{queue}}": sum_by("queue", "moorline_binder_pending")},
        ),
    ]
    return [
        *(panel.span(6) for panel in narrow),
        lines(
            "Binder: statuses a second",
            "Tries at the status of a PodGroup, an ElasticQuota or a Queue. 0 without --write-status.",
            {"{{result}}": rate_by("result", "moorline_binder_statuses_total")},
            stacked=True,
        ),
        lines(
            "Binder: statuses to write",
            "Objects whose newest status is not written yet, and those of them whose last try failed.",
            {
                "{{topic}}": sum_by("topic", "moorline_binder_unwritten_statuses"),
                "{{topic}}, failing": sum_by("topic", "moorline_binder_failing_statuses"),
            },
        ),
        lines(
            "Bridge: jobs that wait for a status",
            "Volcano's PodGroups with no phase and no pod for five minutes. The bridge's log names them.",
            {"PodGroups": highest("moorline_bridge_stalled_pod_groups")},
        ),
    ]


def _shadow() -> list[Panel]:
    panels = [
        lines(
            "Verdicts a second",
            "Bindings by another scheduler, by whether Moorline finds the node feasible.",
            {"feasible: {{feasible}}": rate_by("feasible", "moorline_shadow_verdicts_total")},
            stacked=True,
        ),
        # Not stacked, since each bucket includes those below it.
        lines(
            "Feasible bindings a second, by rank",
            "Where Moorline ranks the node that was chosen. 1 is best.",
            {"up to {{le}}": rate_by("le", "moorline_shadow_rank_bucket", 'le=~"(1|3|10)(.0)?|.Inf"')},
        ),
    ]
    return [panel.span(12) for panel in panels]
