"""Drives one engine with plain dicts, and builds the few objects that most tests need.

scenario = Scenario()
scenario.at(0, node("n1"))
assert placements(scenario.at(5, pod("web"))) == {"web": "n1"}

Times are seconds since START_US.
"""

import json

from streams.engine.engine import Engine
from streams.model.base.times import SECOND_US, format_time
from streams.model.codec.reading import read_event
from streams.model.events import Batch
from streams.model.records import Source, encode_record
from streams.plugins.registry import PLUGINS
from streams.policy import read_policy

CLUSTER = "default"
QUOTA_PREFIX = "quota.scheduling.koordinator.sh/"
DAY_SECONDS = 86400
START_US = 1_767_225_600 * SECOND_US  # 2026-01-01


class Scenario:
    def __init__(self, *, explain=True, keeps_choices=False, plugins=PLUGINS):
        self.options = {"explain": explain, "keeps_choices": keeps_choices}
        self.plugins = plugins
        self.engine = Engine(CLUSTER, plugins, read_policy, **self.options)
        self.rows = {}  # by table and key, as the worker's tables would hold them

    def at(self, seconds, *events):
        """Runs one batch, and returns its records as dicts. With no events it is a tick."""
        return [json.loads(record) for record in self.run(batch_of(time_us(seconds), events))]

    def idle_until_records(self):
        """Ticks as a worker would, within the first day. Returns the first records, with their time in seconds."""
        while (wake_us := self.engine.wake_us) is not None and wake_us < time_us(DAY_SECONDS):
            seconds = (wake_us - START_US) / SECOND_US
            if records := self.at(seconds):
                return seconds, records
        return None, []

    def run(self, batch):
        """Returns the records as they are sent."""
        step = self.engine.step(batch)
        for row in step.rows:
            self.rows[row.table, row.key] = row
            if row.value is None:
                del self.rows[row.table, row.key]
        return [encode_record(record) for record in step.records]

    def restart(self, rows=None):
        """Replaces the engine with one that knows only the rows: its own, or the given ones in their order."""
        if rows is not None:
            self.rows = {(row.table, row.key): row for row in rows}
        self.engine = Engine.restore(CLUSTER, self.plugins, read_policy, list(self.rows.values()), **self.options)

    def table(self, name):
        return {key: json.loads(row.value) for (table, key), row in self.rows.items() if table == name}

    def gauge(self, name):
        """The samples of one gauge, by their label values."""
        return {
            labels: value for gauge in self.engine.gauges() if gauge.name == name for labels, value in gauge.samples
        }

    def series(self):
        """The labels of every gauge's every sample, as Prometheus would have them."""
        return [
            {"__name__": gauge.name, "cluster": CLUSTER, **dict(zip(gauge.labels, labels, strict=True))}
            for gauge in self.engine.gauges()
            for labels, _ in gauge.samples
        ]


class Restarting(Scenario):
    """Knows only its rows after every batch."""

    def at(self, seconds, *events):
        records = super().at(seconds, *events)
        self.restart()
        return records


def matches(matcher, series):
    return matcher.items() <= series.items()


def of_kind(kind, records):
    return [record for record in records if record["kind"] == kind]


def batch_of(when_us, events):
    parsed = [read_event(json.dumps(event).encode(), Source(file="scenario", line=1)) for event in events]
    return Batch(when_us, [event for each in parsed for event in each.events])


def time_us(seconds):
    return START_US + round(seconds * SECOND_US)


def timestamp(seconds):
    return format_time(time_us(seconds))


def decisions(records):
    return {record["pod"]["name"]: record for record in records if record["kind"] == "Decision"}


def statuses(records):
    return {name: decision["status"] for name, decision in decisions(records).items()}


def placements(records):
    return {name: each["node"] for name, each in decisions(records).items() if each["status"] == "Scheduled"}


def evictions(records):
    return {record["pod"]["name"]: record for record in of_kind("Eviction", records)}


def node(name, *, cpu="10", memory="10000Mi", labels=None, **spec):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": spec,
        "status": {"allocatable": {"cpu": cpu, "memory": memory, "pods": "110"}},
    }


def pod(name, *, cpu="1", memory="1000Mi", uid=None, labels=None, status=None, **spec):
    container = {"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu, "memory": memory}}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": "default", "name": name, "uid": uid or f"uid-{name}", "labels": labels or {}},
        "spec": {"containers": [container], **spec},
        "status": status or {},
    }


def report(name, seconds, *, cpu="0", memory="0", pods=None):
    """A NodeMetric dated at `seconds`. `pods` gives the cpu usage of each listed pod."""
    listed = [
        {"namespace": "default", "name": pod_name, "podUsage": {"resources": {"cpu": used}}}
        for pod_name, used in (pods or {}).items()
    ]
    usage = {"nodeUsage": {"resources": {"cpu": cpu, "memory": memory}}}
    return {
        "apiVersion": "slo.koordinator.sh/v1alpha1",
        "kind": "NodeMetric",
        "metadata": {"name": name},
        "status": {"updateTime": timestamp(seconds), "nodeMetric": usage, "podsMetric": listed},
    }


def elastic_quota(name, *, min=None, max=None, parent=None, is_parent=False, annotations=None):
    labels = {QUOTA_PREFIX + "parent": parent or "", QUOTA_PREFIX + "is-parent": str(is_parent).lower()}
    return {
        "apiVersion": "scheduling.sigs.k8s.io/v1alpha1",
        "kind": "ElasticQuota",
        "metadata": {"namespace": "default", "name": name, "labels": labels, "annotations": annotations or {}},
        "spec": {"min": min or {}, "max": max or {"cpu": "10"}},
    }


def pod_group(name, min_member, *, annotations=None, **spec):
    return {
        "apiVersion": "scheduling.x-k8s.io/v1alpha1",
        "kind": "PodGroup",
        "metadata": {"namespace": "default", "name": name, "annotations": annotations or {}},
        "spec": {"minMember": min_member, **spec},
    }


def volcano_group(name, min_member, **spec):
    return pod_group(name, min_member, **spec) | {"apiVersion": "scheduling.volcano.sh/v1beta1"}


def native_group(name, min_count, **spec):
    made = pod_group(name, min_count) | {"apiVersion": "scheduling.k8s.io/v1beta1"}
    return made | {"spec": {"schedulingPolicy": gang_policy(min_count), **spec}}


def workload(name, **min_counts):
    entries = [{"name": entry, "policy": gang_policy(count)} for entry, count in min_counts.items()]
    made = {"apiVersion": "scheduling.k8s.io/v1alpha1", "kind": "Workload"}
    return made | {"metadata": {"namespace": "default", "name": name}, "spec": {"podGroups": entries}}


def gang_policy(min_count):
    return {"gang": {"minCount": min_count}} if min_count else {"basic": {}}


def members(gang, count, **fields):
    return [pod(f"{gang}-{i}", labels={"scheduling.x-k8s.io/pod-group": gang}, **fields) for i in range(count)]


def deleted(thing):
    return {"type": "DELETED", "object": thing}


def bind_result(decision, *, bound, message=""):
    answer = {"decision": decision["id"], "pod": decision["pod"], "node": decision["node"]}
    return {"apiVersion": "moorline.dev/v1", "kind": "BindResult", **answer, "bound": bound, "message": message}


def eviction_result(eviction, *, evicted, message=""):
    answer = {"eviction": eviction["id"], "pod": eviction["pod"], "evicted": evicted, "message": message}
    return {"apiVersion": "moorline.dev/v1", "kind": "EvictionResult", **answer}


def policy(*profiles, **settings):
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return {"type": "POLICY", "config": {**config, "profiles": list(profiles), **settings}}


def profile(**args_by_plugin):
    return {"pluginConfig": [{"name": name, "args": args} for name, args in args_by_plugin.items()]}


def full_list(*objects):
    """Each kind between its markers."""
    kinds = list(dict.fromkeys(each["kind"] for each in objects))
    return [
        event
        for kind in kinds
        for event in (
            {"type": "SYNC", "phase": "begin", "kind": kind, "kinds": kinds},
            *(each for each in objects if each["kind"] == kind),
            {"type": "SYNC", "phase": "end", "kind": kind},
        )
    ]
