"""Upper bounds on how many of a group's members can be placed, so that doomed attempts need not be made."""

from streams.engine.columns import Floats
from streams.engine.groups import Group
from streams.engine.placer import Placer
from streams.engine.pods import PodState
from streams.model.pod import Shape


class Prospects:
    """For one state of the cluster."""

    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self._copies: dict[Shape, tuple[Floats, int]] = {}

    def might_fit(self, group: Group) -> bool:
        most = sum(self._placer.admitted_copies(pod, min(count, self._room(pod)[1])) for pod, count in group.shapes)
        return most >= max(1, group.fewest_needed)

    def _room(self, pod: PodState) -> tuple[Floats, int]:
        """By node, and in all."""
        shape = pod.pod.shape
        if shape not in self._copies:
            copies = self._placer.most_copies(pod)
            self._copies[shape] = copies, int(copies.sum())
        return self._copies[shape]
