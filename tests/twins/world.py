"""The cluster as it follows from the events and Decisions so far."""

import copy
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.twins import requests
from tests.twins.membership import named_gang
from tests.twins.objects import age_order, condition, dig, is_volcanos, key_of, name_of, uid_of
from tests.twins.profile import DEFAULT_NAME, fair_resource, profile_for
from tests.twins.units import SECOND_US, instant_us

BUILT_IN_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
UID_MEMORY_US = 600 * SECOND_US
PATIENCE_US = 1800 * SECOND_US
LAST_FOR_US = 300 * SECOND_US
CRITICAL = BUILT_IN_PRIORITIES["system-cluster-critical"]


class Unreadable(dict):
    """An object that is a dead letter."""


class Hold(NamedTuple):
    node: str
    is_exclusive: bool  # a quota's hold, which no priority overrides
    victims: set  # of key and UID
    gang: str = ""  # whose holds all end together
    is_excused: bool = False

    def is_shared_with(self, other):
        return bool(other and self.gang and other.gang == self.gang)


class Promise(NamedTuple):
    claim: str  # its key
    volume: str | None  # None to provision one
    node: str


@dataclass(eq=False)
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
    told: dict | None = None  # the last that was sent, or that the cycle under way has made
    promises: tuple = ()  # those that it carries, wherever it is supposed to be
    claim_promises: tuple = ()  # likewise: each ResourceClaim's key, with its allocation
    devices: tuple = ()  # of its Decision
    refusals: int = 0
    backoff_until_us: int = 0
    refusal_message: str = ""  # the binder's
    hold: Hold | None = None
    eviction: str | None = None  # its id, while the pod is leaving
    victim_since_us: int | None = None
    spared_until_us: int = 0
    waiting_since_us: int | None = None  # as of the last cycle
    foreign_preemptions: int = 0
    has_preempted: bool = False  # under another scheduler

    @property
    def namespace(self):
        return self.key.split("/")[0]

    @property
    def terminating(self):
        return bool(dig(self.json, "metadata", "deletionTimestamp"))

    @property
    def finished(self):
        return dig(self.json, "status", "phase") in ("Succeeded", "Failed")

    @property
    def held(self):
        return self.node is not None and not self.bound

    @property
    def start_us(self):
        return instant_us(dig(self.json, "status", "startTime")) or self.load_time_us

    def place(self, outcome, time_us):
        self.node, self.load_time_us = outcome["node"], time_us
        self.promises = tuple(
            Promise(f"{self.namespace}/{entry['claim']}", entry.get("volume"), self.node)
            for entry in outcome.get("volumes", ())
        )
        entries = [entry for entry in outcome.get("resourceClaims", ()) if not entry.get("allocated")]
        self.claim_promises = tuple((f"{self.namespace}/{entry['claim']}", entry["allocation"]) for entry in entries)
        self.devices = outcome.get("devices", ())

    def unplace(self):
        self.node, self.load_time_us, self.promises, self.claim_promises, self.devices = None, None, (), (), ()

    def release(self):
        self.unplace()
        self.decision = None
        self.forget_eviction()

    def forget_eviction(self, spared_until_us=0):
        self.eviction, self.victim_since_us, self.spared_until_us = None, None, spared_until_us


class World:
    def __init__(self, config=None):
        self.config = config
        self.now_us = 0
        self.pods = {}
        self.objects = defaultdict(dict)  # the JSON of every other kind, by kind and then by name or namespace/name
        self.nodes = self.objects["Node"]
        self.reports = self.objects["NodeMetric"]
        self.deleted_at_us = {}  # by a pod's UID
        self.listed = {}  # by the kind of each open list, the keys in it so far
        self.over_runtime_since_us = {}  # by quota
        self.meters = {}  # of past use, by quota
        self.last_until_us = {}  # by the name of a node that has failed a pod
        self.binder_writes = {}  # by scheduler name, or "" for any
        self.placed_now = set()  # the keys of the pods that the cycle under way has placed
        self.unit_waited_us = 0  # during a unit's turn
        self.heeds_holds = True
        self.tried_together = ()  # during a unit's turn, the keys of its pending members
        self.is_up_to_max = False  # while `max` stands in for runtime
        self._really_on = {}  # by pod, while it is supposed to be elsewhere

    @contextmanager
    def supposing(self, **fields):
        before = {name: getattr(self, name) for name in fields}
        vars(self).update(fields)
        try:
            yield
        finally:
            vars(self).update(before)

    def waited_us(self, pod):
        return max(self.unit_waited_us, 0 if pod.waiting_since_us is None else self.now_us - pod.waiting_since_us)

    def end_cycle(self):
        self.placed_now = set()
        for pod in self.pods.values():
            pod.waiting_since_us = (pod.waiting_since_us or self.now_us) if self.is_pending(pod) else None

    def snapshot(self):
        """A world whose pods stay where they are now."""
        other = copy.copy(self)
        other.placed_now = set(self.placed_now)
        other.pods = {key: copy.copy(pod) for key, pod in self.pods.items()}
        return other

    @contextmanager
    def moved(self, pods, node_name):
        """Supposes the pods to be on this node, or with None, to be gone."""
        before, really_on = {pod: pod.node for pod in pods}, self._really_on
        self._really_on = before | really_on
        for pod in pods:
            pod.node = node_name
        try:
            yield
        finally:
            self._really_on = really_on
            for pod, node in before.items():
                pod.node = node

    def pods_loading(self, node):
        """Whatever is supposed: a victim is still in the report, and a holder brings no load yet."""
        return [pod for pod in self.pods.values() if self._really_on.get(pod, pod.node) == name_of(node)]

    def is_only_supposed(self, pod):
        return pod.node is not None and self._really_on.get(pod, pod.node) is None

    def binder_does(self, pod, field):
        """Over files, a binder that has not announced itself writes everything."""
        name = pod.json["spec"].get("schedulerName") or DEFAULT_NAME
        return field in self.binder_writes.get(name, self.binder_writes.get("", [field]))

    def promises(self):
        """The oldest first."""
        carriers = [pod for pod in self.pods.values() if pod.promises]
        carriers.sort(key=lambda pod: (pod.load_time_us, self.place_in_queue(pod)))
        return [promise for pod in carriers for promise in pod.promises]

    def holders_against(self, pod, node_name):
        return [other for other, held in self.holders_binding(pod) if held == node_name]

    def holders_binding(self, pod):
        """Each with its node, other schedulers' pods too."""
        for other in self.pods.values() if self.heeds_holds else ():
            held = other.hold.node if other.hold else self._nominated_by_another(other)
            is_strong = (other.hold and other.hold.is_exclusive) or (
                held and self.priority(other) >= self.priority(pod)
            )
            if is_strong and held in self.nodes and other is not pod and not other.node:
                yield other, held

    def _nominated_by_another(self, pod):
        name = pod.json["status"].get("nominatedNodeName")
        is_waiting = name and not (pod.bound or pod.terminating or pod.finished or self._really_on.get(pod, pod.node))
        return name if is_waiting and profile_for(self.config, pod.json) is None else None

    def victims_left(self, hold):
        return [pod for pod in self.pods.values() if (pod.key, pod.uid) in hold.victims and pod.victim_since_us]

    def preemption_policy(self, pod):
        spec, classes = pod.json["spec"], self.objects["PriorityClass"]
        if spec.get("preemptionPolicy") or spec.get("priority") is not None:
            return spec.get("preemptionPolicy")
        defaults = sorted((each["value"], name) for name, each in classes.items() if each.get("globalDefault"))
        return dig(classes, spec.get("priorityClassName") or (defaults[0][1] if defaults else ""), "preemptionPolicy")

    def pods_on(self, node):
        name = name_of(node)
        return [pod for pod in self.pods.values() if pod.node == name]

    def priority(self, pod):
        spec, classes = pod.json["spec"], self.objects["PriorityClass"]
        if not spec.get("priorityClassName") and (of_group := self._priority_of_group(pod)) is not None:
            return of_group
        if spec.get("priority") is not None:
            return spec["priority"]
        if name := spec.get("priorityClassName"):
            return BUILT_IN_PRIORITIES.get(name) or dig(classes, name, "value", default=0)
        return min((each["value"] for each in classes.values() if each.get("globalDefault")), default=0)

    def _priority_of_group(self, pod):
        groups = self.objects["PodGroup"]
        group = groups and groups.get(named_gang(pod))
        if not (group and is_volcanos(group)):
            return None
        value = dig(self.objects["PriorityClass"], group["spec"].get("priorityClassName"), "value")
        return value if value is not None and value < CRITICAL else None

    def is_pending(self, pod):
        return not (
            pod.node
            or pod.finished
            or dig(pod.json, "spec", "schedulingGates")
            or dig(pod.json, "metadata", "deletionTimestamp")
            or profile_for(self.config, pod.json) is None
        )

    def queue(self):
        """The pods that may be tried now, by priority and age."""
        due = [pod for pod in self.pods.values() if self.is_pending(pod) and pod.backoff_until_us <= self.now_us]
        return sorted(due, key=self.place_in_queue)

    def place_in_queue(self, pod):
        return -self.priority(pod), age_order(pod.json), pod.key.split("/")

    def hear(self, event):
        """Applies an event at `now_us`."""
        thing, deleted = event.get("object", event), event.get("type") == "DELETED"
        if event.get("type") == "POLICY":
            if fair_resource(event["config"]) != fair_resource(self.config):
                self.meters = {}
            self.config = event["config"]
        elif event.get("type") == "SYNC":
            self._hear_sync(event)
        elif "kind" not in thing:
            return
        elif isinstance(thing, Unreadable):
            self._is_listed(thing)
        elif thing["kind"] == "EvictionResult":
            self._hear_eviction_result(thing)
        elif thing["kind"] == "BindResult":
            self._hear_bind_result(thing)
        elif thing["kind"] == "BinderStatus":
            self.binder_writes[thing.get("schedulerName", "")] = thing["writes"]
        elif thing["kind"] == "Pod":
            self._hear_pod(thing, deleted)
        else:
            self._hear_object(thing, deleted)
        # A pod that leaves the queue unplaced, as when its profile goes, is told anew if it comes back.
        for pod in self.pods.values():
            if pod.decision and not pod.node and not self.is_pending(pod):
                pod.decision = None
            if not self.is_pending(pod):
                pod.waiting_since_us, pod.foreign_preemptions = None, 0
            if pod.hold and not (self.is_pending(pod) and pod.hold.node in self.nodes):
                self._give_up(pod)

    def follow(self, record):
        """Applies a Decision or an Eviction. What kind of hold a Preempting pod has is for the caller to say."""
        pod = self.pods[key_of(record["pod"])]
        if record["kind"] == "Eviction":
            pod.eviction, pod.victim_since_us = record["id"], self.now_us
            return
        pod.decision = pod.told = record
        if record["status"] != "Preempting":
            pod.hold = None
        if record["status"] == "Scheduled":
            pod.place(record, self.now_us)
            self.placed_now.add(pod.key)

    def undo(self, pod):
        """Takes back a placement of this cycle."""
        pod.release()
        self.placed_now.remove(pod.key)

    def give_up_on_old_victims(self):
        for pod in self.pods.values():
            if pod.victim_since_us and self.now_us - pod.victim_since_us >= PATIENCE_US:
                self._spare(pod)

    def _spare(self, victim):
        victim.forget_eviction(spared_until_us=self.now_us + PATIENCE_US)
        for pod in self.pods.values():
            if pod.hold and (victim.key, victim.uid) in pod.hold.victims:
                self._give_up(pod)

    def _give_up(self, pod):
        hold, pod.hold = pod.hold, None
        for other in self.pods.values():
            if hold and hold.is_shared_with(other.hold):
                other.hold = None

    def _hear_eviction_result(self, result):
        pod = self.pods.get(key_of(result["pod"]))
        if pod and pod.eviction and not result["evicted"] and result.get("eviction", pod.eviction) == pod.eviction:
            self._spare(pod)

    def _hear_sync(self, event):
        kind = event["kind"]
        if event["phase"] == "begin":
            self.listed[kind] = set()
        elif kind in self.listed:
            stored = self.pods if kind == "Pod" else self.objects[kind]
            for key in stored.keys() - self.listed.pop(kind):
                if kind == "Pod":
                    del stored[key]
                else:
                    self._hear_object(stored[key], deleted=True)

    def _is_listed(self, thing):
        """Notes the object in its kind's open list, if there is one."""
        self.listed.get(thing["kind"], set()).add(stored_key(thing))
        return thing["kind"] in self.listed

    def _hear_object(self, thing, deleted):
        stored = self.objects["NodeMetric" if thing["kind"] == "NodeMetrics" else thing["kind"]]
        key = stored_key(thing)
        if not self._is_listed(thing) and key in stored and is_older(thing, stored[key]):
            return
        is_last_of_its_uid = key in stored and (deleted or uid_of(thing) != uid_of(stored[key]))
        if thing["kind"] == "PersistentVolumeClaim" and is_last_of_its_uid:
            self._end_promises_to(key)
        if thing["kind"] == "ResourceClaim" and is_last_of_its_uid:
            for pod in self.pods.values():
                pod.claim_promises = tuple(each for each in pod.claim_promises if each[0] != key)
        if not deleted:
            stored[key] = thing
        elif stored.pop(key, None) and thing["kind"] == "Node":
            self.reports.pop(key, None)
            for pod in self.pods_on(thing):
                if pod.held:
                    pod.release()

    def _end_promises_to(self, claim):
        for pod in self.pods.values():
            pod.promises = tuple(promise for promise in pod.promises if promise.claim != claim)

    def _hear_pod(self, thing, deleted):
        key, uid = key_of(thing["metadata"]), thing["metadata"].get("uid", "")
        pod = self.pods.get(key)
        is_late = uid in self.deleted_at_us and self.now_us - self.deleted_at_us[uid] < UID_MEMORY_US
        if self._is_listed(thing):
            self.deleted_at_us.pop(uid, None)
        elif is_late or (pod and is_older(thing, pod.json)):
            return
        is_same = pod is not None and (not uid or pod.uid in ("", uid))
        if pod and pod.hold and (is_same if deleted else not is_same or asks_for_other(pod, thing)):
            self._give_up(pod)
        if not deleted:
            self.pods[key] = pod if is_same else Pod(key, uid)
            self._update_pod(self.pods[key], thing)
            return
        if is_same:
            del self.pods[key]
        if uid:
            self.deleted_at_us[uid] = self.now_us

    def _update_pod(self, pod, thing):
        pod.has_preempted |= bool(pod.json and dig(thing, "spec", "nodeName") and self._nominated_by_another(pod))
        pod.json, pod.request, pod.padded_request = thing, requests.request(thing), requests.padded_request(thing)
        node = dig(thing, "spec", "nodeName")
        if pod.finished:
            reason = thing["status"].get("reason", "") if thing["status"]["phase"] == "Failed" else ""
            if pod.node and reason.startswith(("UnexpectedAdmissionError", "OutOf")):
                self.last_until_us[pod.node] = self.now_us + LAST_FOR_US
            pod.release()
        elif node:
            if node != pod.node:
                pod.forget_eviction()
                pod.promises = pod.claim_promises = ()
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
        node = pod.node
        pod.release()
        pod.refusals += 1
        if pod.refusals > 1:
            self.last_until_us[node] = self.now_us + LAST_FOR_US
            config = self.config or {}
            doubled = config.get("podInitialBackoffSeconds", 1) * 2 ** (pod.refusals - 2)
            pod.backoff_until_us = self.now_us + min(doubled, config.get("podMaxBackoffSeconds", 10)) * SECOND_US
            pod.refusal_message = result.get("message", "")


def asks_for_other(pod, thing):
    names = {dig(each, "spec", "schedulerName") for each in (thing, pod.json)}
    return requests.request(thing) != pod.request or len(names) > 1


def stored_key(thing):
    return key_of(thing["metadata"]) if "namespace" in thing["metadata"] else name_of(thing)


def is_older(thing, stored):
    new, old = (str(dig(each, "metadata", "resourceVersion")) for each in (thing, stored))
    return new.isdigit() and old.isdigit() and int(new) < int(old)
