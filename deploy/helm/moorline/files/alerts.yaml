# Each alert has an entry in docs/operating.md. The jobs must be named moorline-worker, -bridge and -binder.
groups:
  - name: moorline
    rules:
      - alert: MoorlineNoWorker
        expr: absent(up{job="moorline-worker"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Moorline worker answers, so no pod is being placed.
          runbook: docs/operating.md#moorlinenoworker
      - alert: MoorlineTargetDown
        expr: up{job=~"moorline-(worker|bridge|binder)"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} cannot be scraped."
          runbook: docs/operating.md#moorlinetargetdown
      - alert: MoorlineWorkerCannotCommit
        expr: moorline_worker_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The worker at {{ $labels.instance }} cannot reach Kafka or commit to it, so its clusters get no decisions.
          runbook: docs/operating.md#moorlineworkercannotcommit
      - alert: MoorlineSchedulingErrors
        expr: sum by (cluster) (increase(scheduler_schedule_attempts_total{job="moorline-worker", result="error"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A fault in Moorline keeps pods of {{ $labels.cluster }} from being placed.
          runbook: docs/operating.md#moorlineschedulingerrors
      - alert: MoorlineClusterSetAside
        expr: max by (cluster) (moorline_paused{cause="fault"}) == 1
        labels: {severity: critical}
        annotations:
          summary: A fault in Moorline has set {{ $labels.cluster }} aside, so none of its pods is being placed.
          runbook: docs/operating.md#moorlineclustersetaside
      - alert: MoorlineDeadLetters
        expr: sum by (cluster) (increase(moorline_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Moorline could not read some events of {{ $labels.cluster }}.
          runbook: docs/operating.md#moorlinedeadletters
      - alert: MoorlineFeedStale
        expr: max by (cluster) (moorline_paused{cause="stale"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The heartbeats of {{ $labels.cluster }} have stopped, so none of its pods is being placed.
          runbook: docs/operating.md#moorlinefeedstale
      - alert: MoorlinePaused
        expr: max by (cluster, cause) (moorline_paused{cause!~"stale|fault"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} is paused ({{ $labels.cause }}), so none of its pods is being placed."
          runbook: docs/operating.md#moorlinepaused
      - alert: MoorlineEvictionsPutOff
        expr: max by (cluster) (moorline_evictions_put_off) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Inputs of {{ $labels.cluster }} keep waiting, so nobody is evicted there.
          runbook: docs/operating.md#moorlineevictionsputoff
      - alert: MoorlineJournalLag
        expr: moorline_journal_lag_records > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A worker is {{ $value }} records behind on partition {{ $labels.partition }} of the journal.
          runbook: docs/operating.md#moorlinejournallag
      - alert: MoorlineOldHolds
        expr: max by (cluster) (moorline_oldest_hold_age_seconds) > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A pod of {{ $labels.cluster }} was placed {{ $value | humanizeDuration }} ago, and is still not bound.
          runbook: docs/operating.md#moorlineoldholds
      - alert: MoorlineBindsRefused
        expr: sum by (cluster) (increase(moorline_refused_binds_total[5m])) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server of {{ $labels.cluster }} keeps refusing binds.
          runbook: docs/operating.md#moorlinebindsrefused
      - alert: MoorlineLongWait
        # Waiting for quota is what a queue is for, so that may take longer.
        expr: >-
          max by (cluster, reason) (moorline_longest_wait_seconds{reason!="WaitingForQuota"}) > 3600
          or max by (cluster, reason) (moorline_longest_wait_seconds{reason="WaitingForQuota"}) > 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A pod of {{ $labels.cluster }} has waited {{ $value | humanizeDuration }} ({{ $labels.reason }}).
          runbook: docs/operating.md#moorlinelongwait
      - alert: MoorlineQuotaUnderGuarantee
        expr: max by (cluster, name) (scheduler_elastic_quota_status{job="moorline-worker", field="withheld"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pods of the quota {{ $labels.name }} in {{ $labels.cluster }} find no room, though they are within its guarantee.
          runbook: docs/operating.md#moorlinequotaunderguarantee
      - alert: MoorlineEvictionsRefused
        # A refused victim is spared for 30 minutes. The window spans that, and `for` outlasts a single burst.
        expr: >-
          sum by (cluster) (increase(moorline_refused_evictions_total[40m]))
          > sum by (cluster) (increase(moorline_evictions_total[40m])) / 10
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: Evictions in {{ $labels.cluster }} keep being refused.
          runbook: docs/operating.md#moorlineevictionsrefused
      - alert: MoorlineRunawayEvictions
        expr: >-
          sum by (cluster) (increase(moorline_evictions_total[10m])) > 20
          unless sum by (cluster) (increase(moorline_evictions_total[10m]))
          <= sum by (cluster) (increase(scheduler_schedule_attempts_total{job="moorline-worker", result="scheduled"}[10m])) / 4
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Moorline keeps evicting pods of {{ $labels.cluster }}, {{ $value | printf "%.0f" }} in the last 10 minutes.
          runbook: docs/operating.md#moorlinerunawayevictions
      - alert: MoorlineNodeStaysHot
        # A node that has stopped reporting keeps its last usage.
        expr: >-
          max by (cluster, node, resource)
          (moorline_node_usage_ratio{resource="cpu"} > 0.9 or moorline_node_usage_ratio{resource="memory"} > 0.95)
          and on (cluster, node) moorline_node_metric_age_seconds < 600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} of {{ $labels.cluster }} uses {{ $value | humanizePercentage }} of its {{ $labels.resource }}."
          runbook: docs/operating.md#moorlinenodestayshot
      - alert: MoorlineNodeMetricsExpired
        expr: max by (cluster) (moorline_nodes_with_expired_metric / moorline_nodes) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the nodes of {{ $labels.cluster }} have stopped reporting their load."
          runbook: docs/operating.md#moorlinenodemetricsexpired
      - alert: MoorlinePeerUnreachable
        expr: moorline_bridge_up == 0 or moorline_binder_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} of {{ $labels.cluster }} cannot reach its {{ $labels.peer }}."
          runbook: docs/operating.md#moorlinepeerunreachable
      - alert: MoorlineBridgeCannotRead
        expr: max by (cluster, resource) (moorline_bridge_resource_state{state=~"forbidden|failing"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The bridge of {{ $labels.cluster }} cannot read {{ $labels.resource }}.
          runbook: docs/operating.md#moorlinebridgecannotread
      - alert: MoorlineJobsWaitForStatus
        expr: max by (cluster) (moorline_bridge_stalled_pod_groups) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} PodGroups of {{ $labels.cluster }} have no phase and no pod, so their jobs may never start."
          runbook: docs/operating.md#moorlinejobswaitforstatus
      - alert: MoorlineStatusesNotWritten
        expr: >-
          max by (cluster, topic) (moorline_binder_failing_statuses + moorline_binder_status_topic_failing) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The binder of {{ $labels.cluster }} cannot write statuses from {{ $labels.topic }}.
          runbook: docs/operating.md#moorlinestatusesnotwritten
