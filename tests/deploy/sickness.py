"""Serves the /metrics of real, healthy processes with one series changed, so that each alert can be seen to fire."""

import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from streams.demo.processes import LOOPBACK

RISING = object()
WITHHELD = r'scheduler_elastic_quota_status{.*field="withheld"'

# The alert that must fire, and no other, when these series of this component have this value.
SYMPTOMS = [
    ("MoorlineSchedulingErrors", "worker", r'scheduler_schedule_attempts_total{.*result="error"', RISING),
    ("MoorlineDeadLetters", "worker", r"moorline_dead_letters_total{", RISING),
    ("MoorlineFeedStale", "worker", r'moorline_paused{.*cause="stale"', 1),
    ("MoorlineEvictionsPutOff", "worker", "moorline_evictions_put_off", 1),
    ("MoorlineClusterSetAside", "worker", r'moorline_paused{.*cause="fault"', 1),
    ("MoorlinePaused", "worker", r'moorline_paused{.*cause="gap"', 1),
    ("MoorlinePaused", "worker", r'moorline_paused{.*cause="list"', 1),
    ("MoorlinePaused", "worker", r'moorline_paused{.*cause="switch"', 1),
    ("MoorlineJournalLag", "worker", r"moorline_journal_lag_records{", 500),
    ("MoorlineWorkerCannotCommit", "worker", r'moorline_worker_up{.*peer="kafka"', 0),
    ("MoorlineOldHolds", "worker", r"moorline_oldest_hold_age_seconds{", 600),
    ("MoorlineBindsRefused", "worker", r"moorline_refused_binds_total{", RISING),
    ("MoorlineLongWait", "worker", r'moorline_longest_wait_seconds{.*reason="Unschedulable"', 4000),
    ("MoorlineLongWait", "worker", r'moorline_longest_wait_seconds{.*reason="WaitingForQuota"', 90000),
    ("MoorlineQuotaUnderGuarantee", "worker", WITHHELD, 8),
    ("MoorlineEvictionsRefused", "worker", r"moorline_refused_evictions_total{", RISING),
    ("MoorlineRunawayEvictions", "worker", r'moorline_evictions_total{.*reason="Rebalance"', RISING),
    ("MoorlineNodeStaysHot", "worker", r'moorline_node_usage_ratio{.*node="node-02",resource="cpu"', 0.99),
    ("MoorlineNodeStaysHot", "worker", r'moorline_node_usage_ratio{.*node="node-02",resource="memory"', 0.99),
    ("MoorlineNodeMetricsExpired", "worker", r"moorline_nodes_with_expired_metric{", 3),
    ("MoorlinePeerUnreachable", "bridge", r'moorline_bridge_up{.*peer="kafka"', 0),
    ("MoorlinePeerUnreachable", "binder", r'moorline_binder_up{.*peer="api_server"', 0),
    ("MoorlineBridgeCannotRead", "bridge", r'moorline_bridge_resource_state{.*state="forbidden"', 1),
    ("MoorlineJobsWaitForStatus", "bridge", r"moorline_bridge_stalled_pod_groups{", 2),
    ("MoorlineStatusesNotWritten", "binder", r'moorline_binder_failing_statuses{.*topic="gang-status"', 3),
    ("MoorlineStatusesNotWritten", "binder", r'moorline_binder_status_topic_failing{.*topic="quota-status"', 1),
    ("MoorlineTargetDown", "binder", r"moorline_binder_active{", "not a number"),
]


def with_value(text, series, value):
    return re.sub(rf"^({series}.*) \S+$", rf"\1 {value}", text, flags=re.MULTILINE)


@contextmanager
def sick_targets(healthy):
    """`healthy` is each component's text. Yields Prometheus targets, whose `cluster` is the symptom's index."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            _, component, series, value = SYMPTOMS[int(self.path[1:])]
            value = time.monotonic() * 100 if value is RISING else value
            text = with_value(healthy[component], series, value)
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield [
                (
                    f"{LOOPBACK}:{server.server_port}",
                    {"job": f"moorline-{component}", "cluster": str(index), "__metrics_path__": f"/{index}"},
                )
                for index, (_, component, *_) in enumerate(SYMPTOMS)
            ]
        finally:
            server.shutdown()
