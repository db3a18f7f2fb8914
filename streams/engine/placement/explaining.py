"""What the program that runs an engine wants to know of placements. None of it changes where a pod goes."""

from typing import NamedTuple

from streams.engine.state.entities import PodState


class Explaining(NamedTuple):
    pods: bool | str  # whose Decisions get every node's scores: all, none, or the one with this key
    keeps_choices: bool  # for a later question about any pod

    def includes(self, pod: PodState) -> bool:
        return self.pods is True or self.pods == pod.key


NOTHING = Explaining(pods=False, keeps_choices=False)
