"""The public topics, as an AsyncAPI document that refers to the JSON Schemas."""

from streams.model.kinds.registry import KINDS
from streams.model.schemas.json_schema import Schema

# Each topic, with the form of its keys and Moorline's own messages that belong on it. A stored kind names its topic.
INPUT_TOPICS = {
    "nodes": ("name", ()),
    "pods": ("namespace/name", ("Heartbeat",)),
    "node-metrics": ("name", ()),
    "quotas": ("namespace/name", ()),
    "pod-groups": ("namespace/name", ()),
    "hyper-nodes": ("name", ()),
    "resources": ("Kind/name or Kind/namespace/name", ("Pause", "Resume", "Remove")),
    "bind-results": ("namespace/name", ("BindResult", "EvictionResult", "BinderStatus")),
}
OUTPUT_TOPICS = {
    "decisions": ("namespace/name", ("Decision", "Eviction")),
    "metric-cleanup": ("Kind/name or Kind/namespace/name", ("MetricCleanup",)),
    "quota-status": ("cluster/name", ("QuotaStatus",)),
    "gang-status": ("cluster/namespace/name", ("GangStatus",)),
    "dead-letters": ("that of the input", ("DeadLetter",)),
    "shadow": ("namespace/name", ("Verdict", "EvictionPlan")),
}
_ON_EVERY_INPUT = ("WatchEvent", "List", "Array", "Sync")

_DESCRIPTION = (
    "Events in and records out. Any input topic takes any event, and a tombstone deletes the object that its key "
    "names. Order holds within one partition. Read records with isolation.level=read_committed."
)


def describe_topics() -> Schema:
    inputs = {
        topic: (key, (*_kinds_on(topic), *names, *_ON_EVERY_INPUT)) for topic, (key, names) in INPUT_TOPICS.items()
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Moorline", "version": "v1", "description": _DESCRIPTION},
        "defaultContentType": "application/json",
        "channels": {topic: _channel(topic, key, names) for topic, (key, names) in (inputs | OUTPUT_TOPICS).items()},
        "operations": {
            f"{action}-{topic}": {"action": action, "channel": {"$ref": f"#/channels/{topic}"}}
            for action, topics in (("receive", inputs), ("send", OUTPUT_TOPICS))
            for topic in topics
        },
        "components": {
            "messages": {
                name: _message(folder, name)
                for folder, topics in (("events", inputs), ("records", OUTPUT_TOPICS))
                for _, names in topics.values()
                for name in names
            },
            "parameters": {"prefix": {"description": "The workers' --prefix.", "default": "moorline."}},
            "schemas": {
                "Headers": {"type": "object", "properties": {"cluster": {"type": "string", "default": "default"}}}
            },
        },
    }


def _kinds_on(topic: str) -> list[str]:
    return [name for name, kind in KINDS.items() if kind.topic == topic]


def _channel(topic: str, key: str, names: tuple[str, ...]) -> Schema:
    return {
        "address": "{prefix}" + topic,
        "description": f"Key: {key}.",
        "parameters": {"prefix": {"$ref": "#/components/parameters/prefix"}},
        "messages": {name: {"$ref": f"#/components/messages/{name}"} for name in names},
    }


def _message(folder: str, name: str) -> Schema:
    return {
        "name": name,
        "headers": {"$ref": "#/components/schemas/Headers"},
        "payload": {"$ref": f"./{folder}/{name}.json"},
    }
