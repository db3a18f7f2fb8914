"""Reports of both kinds, pod classes, and everything that tunes LoadAwareScheduling."""

import json

from tests.properties.features.nodes import NAMES
from tests.properties.features.pods import set_condition
from tests.properties.story import Feature
from tests.twins.objects import allocatable

PREFIX = "scheduling.koordinator.sh/"
STORAGE = "ephemeral-storage"
AGGREGATIONS = ("avg", "p95")
DURATIONS = ("5m", "300s", "10m")


def usage(story, name, most_percent):
    node = story.world.nodes.get(name)
    size = {"cpu": 4000, "memory": 8 * 1024**3, STORAGE: 10 * 1024**3} | (allocatable(node) if node else {})
    used = {resource: size[resource] * story.randint(0, most_percent) // 100 for resource in ("cpu", "memory", STORAGE)}
    return story.some({"cpu": f"{used['cpu']}m", "memory": str(used["memory"]), STORAGE: str(used[STORAGE])}, 0.9)


def listed_pods(story, name):
    """Most of the node's pods, and some that are elsewhere and may yet come."""
    return [
        {
            "namespace": pod.json["metadata"]["namespace"],
            "name": pod.json["metadata"]["name"],
            "podUsage": {"resources": usage(story, name, 15) if story.chance(0.9) else {}},
        }
        | story.some({"priority": story.pick("koord-prod", "koord-prod", "koord-batch")}, 0.8)
        for pod in story.world.pods.values()
        if story.chance(0.8 if pod.node == name else 0.1)
    ]


def koordlet_report(story, name):
    aggregates = [
        {"duration": span, "usage": {kind: {"resources": usage(story, name, 80)} for kind in story.some(AGGREGATIONS)}}
        for span in story.some(["5m0s", "10m"], 0.7)
    ]
    metric = {
        "nodeUsage": {"resources": usage(story, name, 80)},
        "systemUsage": {"resources": usage(story, name, 20)},
        "aggregatedNodeUsages": aggregates,
    }
    status = {"updateTime": report_time(story), "nodeMetric": metric, "podsMetric": listed_pods(story, name)}
    return {
        "apiVersion": "slo.koordinator.sh/v1alpha1",
        "kind": "NodeMetric",
        "spec": story.some({"metricCollectPolicy": {"reportIntervalSeconds": story.pick(1, 10, 30)}}),
        "status": story.some(status, 0.95),
    }


def metrics_server_report(story, name):
    fields = {"timestamp": report_time(story), "window": story.pick("20.04s", "90s"), "usage": usage(story, name, 80)}
    return {"apiVersion": "metrics.k8s.io/v1beta1", "kind": "NodeMetrics"} | story.some(fields, 0.95)


def report_time(story):
    return story.ago(0, 0, 0, 0, 10, 30, 170, 400, -30)


def new_report(story, name):
    make = story.pick(koordlet_report, koordlet_report, metrics_server_report)
    return story.revised(make(story, name) | {"metadata": {"name": name}})


def report_one(story):
    yield new_report(story, story.choice(NAMES))


def report_most(story):
    for name in story.some(list(story.world.nodes), 0.85):
        yield new_report(story, name)


def delete_report(story):
    yield story.deletion(new_report(story, story.choice(NAMES)))


def initialize_pods(story):
    for known in story.some([pod for pod in story.world.pods.values() if pod.node], 0.8):
        changed = story.revised(known.json)
        set_condition(story, changed, "Initialized")
        yield changed


def annotate(thing, key, value):
    thing["metadata"].setdefault("annotations", {})[key] = value if isinstance(value, str) else json.dumps(value)


def thresholds(story):
    percents = {"cpu": story.pick(0, 30, 50, 65, 80, 100), "memory": story.pick(0, 20, 30, 50, 65, 100)}
    return story.some(percents, 0.7) | story.some({STORAGE: 50}, 0.15)


def aggregated_thresholds(story):
    fields = {"usageThresholds": thresholds(story), "usageAggregationType": story.choice(AGGREGATIONS)}
    return story.some(fields, 0.85) | story.some({"usageAggregatedDuration": story.choice(DURATIONS)})


def override_thresholds(story, node):
    parts = {name: thresholds(story) for name in ("usageThresholds", "prodUsageThresholds")}
    custom = story.some(parts | {"aggregatedUsage": aggregated_thresholds(story)})
    mistyped = custom | {"usageThresholds": {"cpu": "1"}}
    annotate(node, PREFIX + "usage-thresholds", story.pick(custom, custom, custom, mistyped, "{"))


def amplify(story, node):
    raw = story.pick({"cpu": "3"}, {"cpu": "2500m", "memory": "5Gi"}, {"cpu": "many", "memory": "1Gi"})
    annotate(node, "node.koordinator.sh/raw-allocatable", raw)


def offer_reclaimed(story, node):
    for tier in ("batch", "mid"):
        node["status"]["allocatable"] |= {f"kubernetes.io/{tier}-cpu": "4000", f"kubernetes.io/{tier}-memory": "8Gi"}


def label_class(story, pod):
    named = story.pick("koord-prod", "koord-mid", "koord-batch", "koord-free", "other")
    labels = {"koordinator.sh/priority-class": named, "koordinator.sh/qosClass": story.pick("BE", "LS", "other")}
    pod["metadata"]["labels"] |= story.some(labels, 0.6)


def state_qos(story, pod):
    pod["status"]["qosClass"] = story.pick("BestEffort", "Burstable")


def ask_for_reclaimed(story, pod):
    tier = story.pick("batch", "mid")
    asked = {f"kubernetes.io/{tier}-cpu": "700", f"kubernetes.io/{tier}-memory": "1Gi"}
    pod["spec"]["containers"][0]["resources"] = {story.pick("requests", "limits"): story.some(asked, 0.8)}
    pod["metadata"]["labels"] |= story.some({"koordinator.sh/priority-class": f"koord-{tier}"}, 0.8)


def customize_estimate(story, pod):
    annotations = {
        "load-estimated-scaling-factors": story.pick(
            {"cpu": 0}, {"cpu": 150, STORAGE: 50}, {"cpu": 9, "memory": -1}, "x"
        ),
        "load-estimated-seconds-after-pod-scheduled": story.pick("0", "200", "-1", "soon"),
        "load-estimated-seconds-after-initialized": story.pick("0", "100"),
    }
    for key, value in story.some(annotations).items():
        annotate(pod, PREFIX + key, value)


def belong_to_daemon_set(story, pod):
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "uid-agent", "controller": True}
    pod["metadata"]["ownerReferences"] = [owner]


def load_aware_args(story):
    scoring = {"scoreAggregationType": story.choice(AGGREGATIONS), "scoreAggregatedDuration": story.choice(DURATIONS)}
    choices = {
        "nodeMetricExpirationSeconds": story.pick(30, 60, 600),
        "enableScheduleWhenNodeMetricsExpired": False,
        "filterExpiredNodeMetrics": story.chance(0.5),
        "usageThresholds": thresholds(story),
        "prodUsageThresholds": thresholds(story),
        "prodUsageIncludeSys": True,
        "scoreAccordingProdUsage": True,
        "resourceWeights": story.some({"cpu": 3, "memory": 1}, 0.7),
        "dominantResourceWeight": story.pick(1, 5),
        "estimatedScalingFactors": story.some({"cpu": 100, "memory": 33, STORAGE: 60}),
        "supportedResources": story.some([STORAGE]),
        "aggregated": aggregated_thresholds(story) | story.some(scoring, 0.6),
    }
    # These show only once a pod would have settled without them, which is rare, so they are given more often.
    warm_up = {
        "estimatedSecondsAfterPodScheduled": story.pick(-1, 90, 900, 900),
        "estimatedSecondsAfterInitialized": story.pick(0, 30, 120, 1200),
        "allowCustomizeEstimation": True,
    }
    choices["ignoreThresholdsAfter"] = story.pick("0s", "30s", "2m", "-1s")
    return story.some(choices, 0.35) | story.some(warm_up, 0.7)


FEATURE = Feature(
    opening=(report_most,),
    moves={report_one: 8, report_most: 8, delete_report: 2, initialize_pods: 4},
    node_traits={override_thresholds: 0.2, amplify: 0.15, offer_reclaimed: 0.7},
    pod_traits={
        label_class: 0.3,
        state_qos: 0.1,
        ask_for_reclaimed: 0.12,
        customize_estimate: 0.3,
        belong_to_daemon_set: 0.07,
    },
    arguments={"LoadAwareScheduling": load_aware_args},
)
