"""A KubeSchedulerConfiguration becomes profiles of plugins."""

from streams.policy.config import Config, ConfigError, check_config, read_policy
from streams.policy.files import find_config, is_about_config, load_config

__all__ = ["Config", "ConfigError", "check_config", "find_config", "is_about_config", "load_config", "read_policy"]
