"""Finds the domain in which an attempt places the most members."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from streams.engine.placement.outcomes import Failure, Placement
from streams.engine.state.entities import PodState


@dataclass(slots=True)
class Result:
    placed: dict[PodState, Placement] = field(default_factory=dict)  # in the order made
    missed: dict[PodState, Failure] = field(default_factory=dict)  # likewise
    is_enough: bool = False

    @property
    def first_miss(self) -> Failure | None:
        return next(iter(self.missed.values()), None)


@dataclass(frozen=True, slots=True)
class Candidates:
    domains: Sequence[int]  # of two that take equally many, the earlier wins
    most: Sequence[int]  # for each, an upper bound on the members that it can take

    def best(self, count_in: Callable[[int], int | None], fewest: int = 0) -> int | None:
        """`count_in` tries a domain, and gives None if that fails. A domain that cannot win is not tried."""
        best: tuple[int, int] | None = None  # the count, and minus the place
        for place in sorted(range(len(self.domains)), key=lambda place: -self.most[place]):
            if self.most[place] < fewest or (best and (self.most[place], -place) < best):
                break
            count = count_in(self.domains[place])
            if count is not None and (best is None or (count, -place) > best):
                best = count, -place
        return self.domains[-best[1]] if best else None


class DomainSearch:
    """`attempt` leaves its placements standing, and `undo` takes those of a result back."""

    def __init__(
        self, candidates: Candidates, attempt: Callable[[int], Result], undo: Callable[[Result], None]
    ) -> None:
        self._candidates = candidates
        self._attempt = attempt
        self._undo = undo
        self._standing: tuple[int, Result] | None = None
        self._failed: dict[int, Result] = {}

    def winner(self, fewest: int) -> Result | None:
        """The best result that is enough. Its placements stand; with None, nothing does."""
        domain = self._candidates.best(self._count_if_enough, fewest)
        if domain is None:
            return None
        if self._standing is None or self._standing[0] != domain:
            self._count_if_enough(domain)
        assert self._standing is not None
        return self._standing[1]

    def nearest_miss(self) -> Result:
        """Where there is no winner: the failure that placed the most."""
        domain = self._candidates.best(lambda domain: len(self._failure_in(domain).placed))
        assert domain is not None
        return self._failed[domain]

    def _failure_in(self, domain: int) -> Result:
        if domain not in self._failed:
            self._count_if_enough(domain)
        return self._failed[domain]

    def _count_if_enough(self, domain: int) -> int | None:
        if self._standing:
            self._undo(self._standing[1])
            self._standing = None
        result = self._attempt(domain)
        if result.is_enough:
            self._standing = domain, result
            return len(result.placed)
        self._undo(result)
        self._failed[domain] = result
        return None
