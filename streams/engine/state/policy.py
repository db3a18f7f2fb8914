"""A scheduling policy, as the engine needs it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    name: str
    pre_filters: frozenset[str]  # the names of the plugins that are on at each point
    filters: frozenset[str]
    post_filters: frozenset[str]
    weights: Mapping[str, int]  # of the plugins that are on at `score`
    args: Mapping[str, Any]  # by plugin name, defaults included
    opted_in: frozenset[str] = frozenset()  # the plugins that are off unless named, and are named


@dataclass(frozen=True, slots=True)
class Policy:
    profiles: tuple[Profile, ...]
    takes_every_name: bool = False
    initial_backoff_seconds: int = 1
    max_backoff_seconds: int = 10

    def profile_for(self, scheduler_name: str) -> Profile | None:
        if self.takes_every_name:
            return self.profiles[0]
        return next((profile for profile in self.profiles if profile.name == scheduler_name), None)


# Turns the `config` of a PolicyChange into a Policy.
PolicyReader = Callable[[bytes | None], Policy]
