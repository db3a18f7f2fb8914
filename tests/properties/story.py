"""The dice and the cluster that features draw their events from."""

import copy
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from streams.model.base.times import SECOND_US, format_time
from tests.twins.world import World


@dataclass(frozen=True)
class Feature:
    """One family of events and fields. Each history switches on some features and leaves the others out.

    moves        functions of the story that yield events, each with its relative frequency
    opening      moves that run once, in the first batch
    node_traits  functions of the story and a new node that change it in place, each with its probability
    pod_traits   the same for a new pod
    arguments    by plugin, a function of the story that gives valid arguments; those of several features add up
    """

    moves: Mapping[Callable, float] = field(default_factory=dict)
    opening: tuple[Callable, ...] = ()
    node_traits: Mapping[Callable, float] = field(default_factory=dict)
    pod_traits: Mapping[Callable, float] = field(default_factory=dict)
    arguments: Mapping[str, Callable] = field(default_factory=dict)


class Story(random.Random):
    def __init__(self, seed, required, optional, chance=0.7):
        super().__init__(seed)
        self.features = [*required, *(feature for feature in optional if self.chance(chance))]
        self.world = World()
        self.sent = []  # every event so far
        self.decisions = []
        self._serial = 0

    def take_over(self, world):
        """Goes on with another story's world, under serial numbers that it never reached."""
        self.world, self._serial = world, 1_000_000

    def chance(self, probability):
        return self.random() < probability

    def pick(self, *choices):
        return self.choice(choices)

    def some(self, choices, probability=0.5):
        """A random part of a dict or a list."""
        kept = [choice for choice in choices if self.chance(probability)]
        return {key: choices[key] for key in kept} if isinstance(choices, dict) else kept

    def one_of(self, candidates):
        """One of them, or none if there are none: for a move to loop over."""
        candidates = list(candidates)
        return [self.choice(candidates)] if candidates else []

    def serial(self):
        self._serial += 1
        return self._serial

    def ago(self, *choices_seconds):
        return format_time(self.world.now_us - self.pick(*choices_seconds) * SECOND_US)

    def decorate(self, thing, traits_by_feature):
        for traits in traits_by_feature:
            for trait, probability in traits.items():
                if self.chance(probability):
                    trait(self, thing)
        return thing

    def revised(self, thing):
        """A copy with the next resourceVersion, to change and send."""
        thing = copy.deepcopy(thing)
        thing["metadata"]["resourceVersion"] = str(self.serial())
        return thing

    def deletion(self, thing):
        return {"type": "DELETED", "object": self.revised(thing)}
