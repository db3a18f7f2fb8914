"""Judges a run from plain JSON, with its own books. It shares no code with the product."""

import json
import math
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from itertools import groupby
from urllib.parse import unquote

from tests.faults.devices import given_twice
from tests.faults.evidence import REVIVED
from tests.faults.world import NODE_CPU, QUOTAS, RACKS

GANG_LABEL = "scheduling.x-k8s.io/pod-group"
QUOTA_LABEL = "quota.scheduling.koordinator.sh/name"
CONTROLS = ("SYNC", "PAUSE", "RESUME", "TICK", "POLICY", "AWAIT_POLICY", "REJECTED", "LOSS", "BEHIND", "BRING_BACK")
COMPACTED = {"QuotaStatus": "quota-status", "GangStatus": "gang-status"}  # the topic of each kind
RACK_OF = {node: rack for rack, nodes in RACKS.items() for node in nodes}


def audit(evidence):
    """What is wrong, by the name of the check that found it. Empty if nothing is."""
    checks = (inputs_once, outputs_once, bookings, load_times, replay, tables, compaction, progress, backlogs, revival)
    return {check.__name__: found for check in checks if (found := list(check(evidence)))}


def cluster_of(record):
    return dict(record.headers)["cluster"].decode()


def sent(evidence):
    return [json.loads(record.value) for record in evidence.outputs if record.value is not None]


def micros(text):
    return (datetime.fromisoformat(text) - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)


def identity(event):
    body = event.get("object", event)
    if body["kind"] == "BinderStatus":  # a cluster gets only one
        return body["kind"], ""
    return body["kind"], body.get("decision") or body.get("eviction") or body["metadata"]["resourceVersion"]


def lost_places(evidence):
    """The inputs that the workers say they missed. `inputs_once` finds it if they missed any other."""
    losses = [(event["source"], event["count"]) for event in evidence.history if event.get("type") == "LOSS"]
    return {(at["topic"], at["partition"], at["offset"] + number) for at, count in losses for number in range(count)}


def inputs_once(evidence):
    """The engines took each input once, in its partition's order, and each unreadable one has one DeadLetter."""
    given, taken, garbled = defaultdict(list), defaultdict(list), Counter()
    topic_of_kind, lost = {}, lost_places(evidence)
    perhaps_lost = set()  # a stopping worker may have taken the first few, and not yet committed that
    for record in evidence.inputs:
        place, event = (record.topic, record.partition, record.offset), json.loads(record.value)
        if event.get("type") in CONTROLS:
            continue
        if b"garbled" in (record.key or b""):
            garbled[place] += place not in lost
        elif place in lost:
            perhaps_lost.add((cluster_of(record), identity(event)))
        else:
            name = identity(event)
            topic_of_kind[name[0]] = record.topic
            given[cluster_of(record), record.topic].append(name)
    for event in evidence.history:
        if event.get("type") not in CONTROLS and (event["cluster"], identity(event)) not in perhaps_lost:
            name = identity(event)
            taken[event["cluster"], topic_of_kind[name[0]]].append(name)
    for source in given.keys() | taken.keys():
        if given[source] != taken[source]:
            yield f"{source}: {len(given[source])} inputs were sent and {len(taken[source])} taken, or out of order"
    sources = [
        record["source"] for record in sent(evidence) if record["kind"] == "DeadLetter" and "needsList" not in record
    ]
    letters = Counter((source["topic"], source["partition"], source["offset"]) for source in sources)
    letters = Counter({place: count for place, count in letters.items() if place not in lost})
    if letters != garbled:
        yield f"dead letters are missing for {garbled - letters}, and too many for {letters - garbled}"


def outputs_once(evidence):
    counts = Counter((record["cluster"], record["id"]) for record in sent(evidence))
    yield from (f"{name} was sent {count} times" for name, count in counts.items() if count > 1)


def bookings(evidence):
    """Goes through each cluster's batches: first the events, then the decisions that they led to."""
    steps = defaultdict(list)
    for event in evidence.history:
        steps[event["cluster"]].append((micros(event["time"]), False, event))
    for record in sent(evidence):
        if record["kind"] == "Decision":
            steps[record["cluster"]].append((micros(record["time"]), True, record))
    for cluster, of_cluster in steps.items():
        books = Books()
        for (time_us, is_decision), group in groupby(
            sorted(of_cluster, key=lambda step: step[:2]), lambda step: step[:2]
        ):
            items = [item for *_, item in group]
            faults = books.book(items) if is_decision else books.hear(items)
            yield from (f"{cluster} at {time_us}: {fault}" for fault in faults)


class Books:
    def __init__(self):
        self.pods, self.groups = {}, {}
        self.placed = {}  # the Decision, by the pod's name
        self.deleted_claims = set()
        self.started = set()
        self.listed = set()

    def hear(self, events):
        for event in events:
            body = event.get("object", event)
            kind, name = body.get("kind"), body.get("metadata", {}).get("name")
            if event["type"] == "SYNC" and kind == "Pod":
                if event["phase"] == "end":
                    self.placed = {name: each for name, each in self.placed.items() if name in self.listed}
                self.listed = set()
            elif kind == "Pod" and event["type"] == "DELETED":
                self.placed.pop(name, None)
            elif kind == "Pod":
                self.pods[name] = body
                self.listed.add(name)
            elif kind == "PodGroup" and event["type"] != "DELETED":
                self.groups[name] = body["spec"]
            elif kind in ("PersistentVolumeClaim", "ResourceClaim") and event["type"] == "DELETED":
                self.deleted_claims.add(name)
            elif kind == "BindResult" and not body["bound"]:
                name = body["pod"]["name"]
                if self.placed.get(name, {}).get("id") == body["decision"]:
                    del self.placed[name]
        return ()

    def book(self, decisions):
        placements = {}
        for decision in decisions:
            name = decision["pod"]["name"]
            if decision["status"] == "Error":
                yield f"{name}: {decision['message']}"
            elif name in self.placed:
                yield f"{name} is decided again, though it has a place"
            if decision["status"] == "Scheduled":
                placements[name] = self.placed[name] = decision
        if placements:
            yield from self._overbooked()
            yield from self._promised_twice()
            yield from given_twice(self.placed.values(), self.deleted_claims)
            yield from self._broken_gangs(placements)

    def _overbooked(self):
        used = Counter()
        for name, decision in self.placed.items():
            (container,) = self.pods[name]["spec"]["containers"]
            cpu = int(container["resources"]["requests"]["cpu"])
            used["node", decision["node"]] += cpu
            used["quota", self._label(name, QUOTA_LABEL)] += cpu
            used["port", decision["node"]] += len(container.get("ports", ()))
        for (what, name), amount in used.items():
            limit = {"node": NODE_CPU, "port": 1, "quota": QUOTAS.get(name, (0, amount))[1]}[what]
            if amount > limit:
                yield f"{what} {name} is booked for {amount} of {limit}"

    def _promised_twice(self):
        claims = defaultdict(set)
        for entry in (entry for decision in self.placed.values() for entry in decision.get("volumes", ())):
            if entry["claim"] not in self.deleted_claims:
                claims[entry["volume"]].add(entry["claim"])
        yield from (
            f"volume {volume} is promised to {sorted(each)}" for volume, each in claims.items() if len(each) > 1
        )

    def _broken_gangs(self, placements):
        for gang in {self._label(name, GANG_LABEL) for name in placements} - self.started - {None}:
            self.started.add(gang)
            nodes = [each["node"] for name, each in placements.items() if self._label(name, GANG_LABEL) == gang]
            if len(nodes) < self.groups[gang]["minMember"]:
                yield f"{gang} starts with only {len(nodes)} members"
            if (
                self.groups[gang]["networkTopology"].get("mode") == "hard"
                and len({RACK_OF[each] for each in nodes}) > 1
            ):
                yield f"{gang} spans racks"

    def _label(self, name, key):
        return self.pods[name]["metadata"].get("labels", {}).get(key)


def load_times(evidence):
    """Whatever the load cache has said of a pod, it was the node and time of a Decision that placed it."""
    placements = {
        (record["cluster"], record["pod"]["name"], record["node"], micros(record["time"]))
        for record in sent(evidence)
        if record.get("status") == "Scheduled"
    }
    # A pod that came back without its load row has none to keep.
    ghosts = {key.replace(b"/Pod/", b"/") for key in evidence.damage.revived if b"/Pod/" in key}
    for record in evidence.written["load-cache"]:
        if record.value is not None and record.key not in ghosts:
            (cluster, _, name), row = record.key.decode().split("/"), json.loads(record.value)
            if (unquote(cluster), name, row["node"], row["loadTimeUs"]) not in placements:
                yield f"the load time of {record.key} moved to {row}"


def replay(evidence):
    def by_stream(lines):
        streams = defaultdict(list)
        for line in lines:
            record = json.loads(line)
            if record["cluster"] == REVIVED and micros(record["time"]) >= (evidence.damage.revived_at_us or math.inf):
                continue
            streams[record["cluster"], record["kind"].replace("Eviction", "Decision")].append(line)
        return streams

    live, replayed = (
        by_stream(record.value for record in evidence.outputs if record.value),
        by_stream(evidence.replayed),
    )
    for stream in live.keys() | replayed.keys():
        cluster, kind = stream
        if kind not in COMPACTED:
            same = live[stream] == replayed[stream]
        elif cluster == REVIVED and evidence.damage.revived_at_us:
            continue
        else:  # compacted, so any but the last of a key may be gone
            rest = iter(replayed[stream])
            same = all(line in rest for line in live[stream])
            same &= kept_by_kafka(evidence, cluster, kind) == kept_by_replay(replayed[stream])
        if not same:
            yield f"{stream}: the {len(live[stream])} records sent are not the {len(replayed[stream])} replayed"


def kept_by_kafka(evidence, cluster, kind):
    """The last status of each name, unless a tombstone follows it."""
    records = (each for each in evidence.outputs if each.topic.endswith(COMPACTED[kind]))
    newest = {record.key: record.value for record in records if record.key.startswith(f"{cluster}/".encode())}
    return set(filter(None, newest.values()))


def kept_by_replay(lines):
    newest = {json.loads(line)["name"]: line for line in lines}
    return {line for line in newest.values() if not json.loads(line).get("deleted")}


def progress(evidence):
    for cluster, name in evidence.undecided[:10]:
        taken = sum(each["cluster"] == cluster and f'"{name}"' in json.dumps(each) for each in evidence.history)
        said = [
            each for each in sent(evidence) if (each["cluster"], each.get("pod", {}).get("name")) == (cluster, name)
        ]
        yield f"{name} of {cluster} still waits, after {taken} events and the records {said[-2:]}"


def tables(evidence):
    """What the workers wrote is what engines that never stopped would hold."""
    for table, records in evidence.written.items():
        for key, written, replayed in differences(last_values(records), evidence.replayed_tables[table]):
            if not (evidence.damage.revived and key.startswith(f"{REVIVED}/".encode())):
                yield f"{table} was given {written} for {key}, but a replay has {replayed}"


def compaction(evidence):
    """What Kafka has kept is what the workers wrote last. A fault here is the brokers' or their settings'."""
    for table, records in evidence.changelogs.items():
        for key, kept, written in differences(last_values(records), last_values(evidence.written[table])):
            yield f"{table} has kept {kept} for {key}, but was last given {written}"


def backlogs(evidence):
    for record in sent(evidence):
        if record["kind"] == "Eviction" and record["for"]["name"].startswith("doomed"):
            yield f"{record['pod']['name']} was evicted for {record['for']['name']}, which the backlog showed deleted"


def revival(evidence):
    """The cluster that no replay can follow has rows for the pods that exist, and for no other."""
    prefixes = {"objects": "Pod/default/", "load-cache": "default/", "progress": "pod/default/"}
    for table, prefix in prefixes.items() if evidence.damage.revived else ():
        keys = [key.decode() for key, value in last_values(evidence.written[table]).items() if value]
        names = {key.removeprefix(f"{REVIVED}/{prefix}") for key in keys if key.startswith(f"{REVIVED}/{prefix}")}
        if names - evidence.pods_of_revived or (table == "objects" and names != evidence.pods_of_revived):
            yield f"{table} is wrong about {sorted(names ^ evidence.pods_of_revived)}"


def last_values(records):
    return {record.key: record.value for record in records if not record.key.startswith(b"/")}


def differences(first, second):
    pairs = ((key, first.get(key), second.get(key)) for key in sorted(first.keys() | second.keys()))
    return [(key, one, other) for key, one, other in pairs if one != other]
