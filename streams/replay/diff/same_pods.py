"""Has two policies place the same pods, whatever their profiles are called."""

from collections.abc import Sequence

import orjson

from streams.policy import Config, read_policy
from streams.replay.diff.recording import Recording


def compared_names(recording: Recording, configs: Sequence[Config]) -> list[str]:
    """The scheduler names that either policy has, or under which the history placed pods. If no pod has one, all."""
    lives = [life for life in recording.lives if life.is_workload] or recording.lives  # bound pods can still be moved
    asked_for = {life.pod.shape.scheduler_name for life in lives}
    own = {profile.name for config in configs for profile in read_policy(config.json).profiles}
    return sorted((asked_for & (own | recording.served_names)) or asked_for)


def serving(config: Config, names: Sequence[str]) -> Config:
    """Its first profile also stands under each name that it lacks."""
    own = [profile.name for profile in read_policy(config.json).profiles]
    if set(names) <= set(own):
        return config
    document = orjson.loads(config.json)
    first, *others = document.get("profiles") or [{}]
    first = (first or {}) | {"schedulerName": own[0]}
    document["profiles"] = [first, *others, *(first | {"schedulerName": name} for name in names if name not in own)]
    return Config(orjson.dumps(document, option=orjson.OPT_SORT_KEYS), config.warnings)
