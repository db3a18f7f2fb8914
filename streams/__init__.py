"""Moorline: a Kubernetes scheduler that runs as a Kafka stream processor."""

from importlib import import_module
from typing import Any

__all__ = ["ConfigError", "UnreadableFile", "__version__", "replay_files"]

# Loaded on first use, so that a command imports only what it needs.
_HOMES = {
    "ConfigError": "streams.policy",
    "UnreadableFile": "streams.model.files.documents",
    "replay_files": "streams.replay.run",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("moorline")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
