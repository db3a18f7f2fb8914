"""Pods that the user sends to the playground. It binds and evicts them like its own, or their holds would never end."""

import orjson

from streams.demo import manifests
from streams.demo.manifests import Json, key_of
from streams.demo.workload import SIMULATED
from streams.kafka.reader import Output
from streams.model.codec.reading import read_event
from streams.model.events import Delete, Upsert
from streams.model.records import Source


class Guests:
    def __init__(self) -> None:
        self._pods: dict[str, Json] = {}  # each as it was last sent, by key

    def notice(self, sent: Output) -> None:
        """Takes a record of the topic `pods`."""
        for event in read_event(sent.value, Source(), key=sent.key, tombstone_kind="Pod").events:
            if isinstance(event, Delete) and event.kind == "Pod":
                self._pods.pop(f"{event.namespace}/{event.name}", None)
            elif isinstance(event, Upsert) and event.object.kind == "Pod":
                pod = orjson.loads(event.source)
                if SIMULATED not in pod["metadata"].get("labels", {}):
                    pod["metadata"].pop("resourceVersion", None)  # or the bound pod could count as a repeat
                    self._pods[f"{event.object.namespace}/{event.object.name}"] = {"spec": {}, **pod}

    def obey(self, record: Json) -> list[Json]:
        """Takes a Decision or an Eviction, and returns the events that follow from it."""
        pod = self._pods.get(key_of(record["pod"]))
        if pod is None or pod["metadata"].get("uid", "") != record["pod"]["uid"]:
            return []
        if record["kind"] == "Eviction":
            return [manifests.eviction_result(record), manifests.deleted(pod)]
        if record["status"] == "Scheduled":
            return [manifests.bind_result(record), manifests.bound_to(record["node"], pod)]
        return []
