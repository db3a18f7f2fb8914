"""The cluster as it follows from the events and Decisions so far."""

from collections import defaultdict
from dataclasses import dataclass, field

from tests.twins import requests
from tests.twins.objects import age_order, condition, dig, key_of, name_of
from tests.twins.profile import profile_for
from tests.twins.units import SECOND_US, instant_us

BUILT_IN_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
UID_MEMORY_US = 600 * SECOND_US


@dataclass
class Pod:
    key: str
    uid: str
    json: dict = field(default_factory=dict)
    request: dict = field(default_factory=dict)
    padded_request: dict = field(default_factory=dict)
    node: str | None = None  # where it counts, bound or only placed
    bound: bool = False
    load_time_us: int | None = None
    decision: dict | None = None  # the last one that still stands
    refusals: int = 0
    backoff_until_us: int = 0
    refusal_message: str = ""  # the binder's

    @property
    def finished(self):
        return dig(self.json, "status", "phase") in ("Succeeded", "Failed")

    @property
    def held(self):
        return self.node is not None and not self.bound

    def release(self):
        self.node = self.load_time_us = self.decision = None


class World:
    def __init__(self, config=None):
        self.config = config
        self.now_us = 0
        self.pods = {}
        self.objects = defaultdict(dict)  # the JSON of every other kind, by kind and then by name or namespace/name
        self.nodes = self.objects["Node"]
        self.reports = self.objects["NodeMetric"]
        self.deleted_at_us = {}  # by a pod's UID

    def pods_on(self, node):
        name = name_of(node)
        return [pod for pod in self.pods.values() if pod.node == name]

    def priority(self, pod):
        spec, classes = pod.json["spec"], self.objects["PriorityClass"]
        if spec.get("priority") is not None:
            return spec["priority"]
        if name := spec.get("priorityClassName"):
            return BUILT_IN_PRIORITIES.get(name) or dig(classes, name, "value", default=0)
        return min((each["value"] for each in classes.values() if each.get("globalDefault")), default=0)

    def is_pending(self, pod):
        return not (
            pod.node
            or pod.finished
            or dig(pod.json, "spec", "schedulingGates")
            or dig(pod.json, "metadata", "deletionTimestamp")
            or profile_for(self.config, pod.json) is None
        )

    def queue(self):
        """The pods that may be tried now, in the order of their turns."""
        due = [pod for pod in self.pods.values() if self.is_pending(pod) and pod.backoff_until_us <= self.now_us]
        return sorted(due, key=self.place_in_queue)

    def place_in_queue(self, pod):
        return -self.priority(pod), age_order(pod.json), pod.key.split("/")

    def hear(self, event):
        """Applies a watch event, a bare object or a POLICY, at `now_us`."""
        thing, deleted = event.get("object", event), event.get("type") == "DELETED"
        if event.get("type") == "POLICY":
            self.config = event["config"]
        elif thing["kind"] == "BindResult":
            self._hear_bind_result(thing)
        elif thing["kind"] == "Pod":
            self._hear_pod(thing, deleted)
        else:
            self._hear_object(thing, deleted)
        # A pod that leaves the queue unplaced, as when its profile goes, is told anew if it comes back.
        for pod in self.pods.values():
            if pod.decision and not pod.node and not self.is_pending(pod):
                pod.decision = None

    def follow(self, decision):
        pod = self.pods[key_of(decision["pod"])]
        pod.decision = decision
        if decision["status"] == "Scheduled":
            pod.node, pod.load_time_us = decision["node"], self.now_us

    def _hear_object(self, thing, deleted):
        stored = self.objects["NodeMetric" if thing["kind"] == "NodeMetrics" else thing["kind"]]
        key = key_of(thing["metadata"]) if "namespace" in thing["metadata"] else name_of(thing)
        if key in stored and is_older(thing, stored[key]):
            return
        if not deleted:
            stored[key] = thing
        elif stored.pop(key, None) and thing["kind"] == "Node":
            self.reports.pop(key, None)
            for pod in self.pods_on(thing):
                if pod.held:
                    pod.release()

    def _hear_pod(self, thing, deleted):
        key, uid = key_of(thing["metadata"]), thing["metadata"].get("uid", "")
        pod = self.pods.get(key)
        is_late = uid in self.deleted_at_us and self.now_us - self.deleted_at_us[uid] < UID_MEMORY_US
        if is_late or (pod and is_older(thing, pod.json)):
            return
        is_same = pod is not None and (not uid or pod.uid in ("", uid))
        if not deleted:
            self.pods[key] = pod if is_same else Pod(key, uid)
            self._update_pod(self.pods[key], thing)
            return
        if is_same:
            del self.pods[key]
        if uid:
            self.deleted_at_us[uid] = self.now_us

    def _update_pod(self, pod, thing):
        pod.json, pod.request, pod.padded_request = thing, requests.request(thing), requests.padded_request(thing)
        node = dig(thing, "spec", "nodeName")
        if pod.finished:
            pod.release()
        elif node:
            if node != pod.node:
                scheduled = condition(thing, "PodScheduled")
                since = scheduled.get("lastTransitionTime") if scheduled.get("status") == "True" else None
                pod.load_time_us = instant_us(since) if since else self.now_us
            pod.node, pod.bound = node, True

    def _hear_bind_result(self, result):
        pod = self.pods.get(key_of(result["pod"]))
        if result["bound"] or pod is None or not pod.held or result["pod"].get("uid", pod.uid) != pod.uid:
            return
        if result.get("decision", pod.decision["id"]) != pod.decision["id"]:
            return
        pod.release()
        pod.refusals += 1
        if pod.refusals > 1:
            config = self.config or {}
            doubled = config.get("podInitialBackoffSeconds", 1) * 2 ** (pod.refusals - 2)
            pod.backoff_until_us = self.now_us + min(doubled, config.get("podMaxBackoffSeconds", 10)) * SECOND_US
            pod.refusal_message = result.get("message", "")


def is_older(thing, stored):
    new, old = (str(dig(each, "metadata", "resourceVersion")) for each in (thing, stored))
    return new.isdigit() and old.isdigit() and int(new) < int(old)
