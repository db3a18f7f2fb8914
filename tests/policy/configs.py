"""Builders of configurations."""

import pytest

from streams.policy import ConfigError, check_config, read_policy


def configuration(*profiles, **fields):
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return {**header, "profiles": list(profiles), **fields}


def with_args(plugin, args):
    return configuration({"pluginConfig": [{"name": plugin, "args": args}]})


def policy_of(document):
    return read_policy(check_config(document).json)


def faults_of(document):
    with pytest.raises(ConfigError) as refusal:
        check_config(document)
    return refusal.value.faults


def paths(lines):
    return sorted(line.split(": ")[0] for line in lines)
