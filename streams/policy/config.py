"""Checks a KubeSchedulerConfiguration, and turns it into the engine's Policy."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import orjson

from streams.engine.state.policy import Policy
from streams.model.base import limits
from streams.model.base.faults import NESTED_TOO_DEEPLY
from streams.plugins.shared.arguments import Field, Findings
from streams.policy.catalog import ALIASES, CATALOG
from streams.policy.profiles import read_profiles

KIND = "KubeSchedulerConfiguration"

_API_VERSION = "kubescheduler.config.k8s.io/v1"
_OLDER_API_VERSIONS = (f"{_API_VERSION}beta2", f"{_API_VERSION}beta3")

# These tune the kube-scheduler process, not its choices.
_IGNORED = (
    "parallelism",
    "leaderElection",
    "clientConnection",
    "enableProfiling",
    "enableContentionProfiling",
    "healthzBindAddress",
    "metricsBindAddress",
    "delayCacheUntilActive",
    "percentageOfNodesToScore",
)


class ConfigError(Exception):
    """A configuration that cannot be used. Each fault is one line, most of them led by a field's path."""

    def __init__(self, faults: list[str]) -> None:
        super().__init__(faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(self.faults)


@dataclass(frozen=True, slots=True)
class Config:
    json: bytes  # the bare KubeSchedulerConfiguration, with sorted keys
    warnings: list[str]


def check_config(document: Any) -> Config:
    """Raises ConfigError with every fault of a bare KubeSchedulerConfiguration."""
    _check_size(document)
    _, findings = _read(document)
    if findings.faults:
        raise ConfigError(findings.faults)
    return Config(orjson.dumps(_without_credentials(document), option=orjson.OPT_SORT_KEYS), findings.warnings)


def _without_credentials(document: dict[str, Any]) -> dict[str, Any]:
    """The JSON goes to Kafka and into exports. An extender can have a private key, and a foreign plugin a token."""
    kept = deepcopy(document)
    kept.pop("extenders", None)
    for profile in filter(None, kept.get("profiles") or ()):
        for entry in filter(None, profile.get("pluginConfig") or ()):
            if ALIASES.get(entry["name"], entry["name"]) not in CATALOG:
                entry.pop("args", None)
    return kept


@lru_cache(maxsize=32)
def read_policy(config: bytes | None) -> Policy:
    """With no configuration, one profile with every default takes pods of any scheduler name.

    Some release has checked this configuration, so a fault in it is a later release's addition. An unknown field is
    passed over, and an unknown value gives way to the default. Refusing it would block a rollback.
    """
    policy, _ = _read({"apiVersion": _API_VERSION, "kind": KIND} if config is None else orjson.loads(config))
    return replace(policy, takes_every_name=config is None)


def _check_size(document: object) -> None:
    level = [document]
    for _ in range(limits.MOST_NESTING):
        groups = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [member for group in groups for member in group]
    if any(isinstance(each, dict | list) for each in level):
        raise ConfigError([f"the {KIND} is {NESTED_TOO_DEEPLY}"])
    if len(orjson.dumps(document)) > limits.MOST_CONFIG_BYTES:
        raise ConfigError([f"a {KIND} must be at most {limits.format_size(limits.MOST_CONFIG_BYTES)} as JSON"])


def _read(document: Any) -> tuple[Policy, Findings]:
    if not isinstance(document, dict):
        raise ConfigError([f"a {KIND} must be an object"])
    findings = Findings()
    root = Field(document, findings)
    _check_header(root)
    initial_backoff_seconds, max_backoff_seconds = _read_backoff(root)
    profiles = read_profiles(root["profiles"])
    root.refuse_unknown()
    policy = Policy(
        profiles=profiles,
        initial_backoff_seconds=initial_backoff_seconds,
        max_backoff_seconds=max_backoff_seconds,
    )
    return policy, findings


def _check_header(root: Field) -> None:
    if root["kind"].value != KIND:
        root["kind"].fault(f"must be {KIND}")
    version = root["apiVersion"]
    if version.value in _OLDER_API_VERSIONS:
        version.warn(f"{version.value} is read as {_API_VERSION}")
    elif version.value != _API_VERSION:
        version.fault(f"must be {_API_VERSION}")
    if root["extenders"].value:
        root["extenders"].warn("Moorline calls no extenders; ignored")
    root.ignore(*_IGNORED)


def _read_backoff(root: Field) -> tuple[int, int]:
    initial_seconds = root["podInitialBackoffSeconds"].integer(1, least=1)
    max_seconds = root["podMaxBackoffSeconds"].integer(10)
    if max_seconds < initial_seconds:
        default = "" if root["podMaxBackoffSeconds"].given else f", and is {max_seconds} by default"
        root["podMaxBackoffSeconds"].fault(f"must be at least podInitialBackoffSeconds ({initial_seconds}){default}")
    return initial_seconds, max_seconds
