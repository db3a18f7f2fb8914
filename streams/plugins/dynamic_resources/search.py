"""The depth-first search that meets all of a pod's requests on one node. It knows devices only by their index."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from streams.plugins.dynamic_resources.pools import Consumption, members

MOST_PICKS = 10_000
MOST_DEVICES_IN_A_CLAIM = 32


class Option(NamedTuple):
    """One alternative of a request."""

    want: int  # its index among the pod's
    claim: int
    needs: int
    devices: int  # those that it could take if it were alone, with a bit for each
    admin_access: bool
    constraints: tuple[int, ...]  # the indexes of those that bind it


class Problem(NamedTuple):
    """Nodes that look alike have equal ones."""

    requests: tuple[tuple[Option, ...], ...]
    alike: tuple[tuple[int, ...], ...]  # by constraint and device: the devices with the same value as that one
    consumption: tuple[Consumption, ...]  # by device
    counters_left: tuple[int, ...]


Picks = tuple[tuple[int, int], ...]  # each want with a device, in the order picked


class Miss(Enum):
    NO_SOLUTION = auto()
    GAVE_UP = auto()


class _State(NamedTuple):
    picks: Picks
    taken: int
    claim: int  # the one that the latest pick was for
    taken_by_claim: int
    allowed: tuple[int, ...]  # by constraint: the devices that agree with its picks
    counters_left: tuple[int, ...]


def solve(problem: Problem) -> Picks | Miss:
    return _Search(problem).run()


class _Search:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._picks_left = MOST_PICKS

    def run(self) -> Picks | Miss:
        """The stack has the ways left to meet each request so far. A pod may have too many requests to recurse."""
        problem = self._problem
        stack = [iter([_State((), 0, 0, 0, (-1,) * len(problem.alike), problem.counters_left)])]
        while stack:
            state = next(stack[-1], None)
            if self._picks_left < 0:
                return Miss.GAVE_UP
            if state is None:
                stack.pop()
            elif len(stack) > len(problem.requests):
                return state.picks
            else:
                stack.append(self._meet(problem.requests[len(stack) - 1], state))
        return Miss.NO_SOLUTION

    def _meet(self, request: tuple[Option, ...], state: _State) -> Iterator[_State]:
        for option in request:
            if option.claim != state.claim:
                state = state._replace(claim=option.claim, taken_by_claim=0)
            if state.taken_by_claim.bit_count() + option.needs <= MOST_DEVICES_IN_A_CLAIM:
                in_the_way = state.taken_by_claim if option.admin_access else state.taken
                yield from self._pick(option, option.needs, option.devices & ~in_the_way, state)

    def _pick(self, option: Option, needs: int, candidates: int, state: _State) -> Iterator[_State]:
        if not needs:
            yield state
            return
        for constraint in option.constraints:
            candidates &= state.allowed[constraint]
        for device in members(candidates):
            if candidates.bit_count() < needs or self._picks_left < 0:
                return
            candidates ^= 1 << device
            self._picks_left -= 1
            if after := self._take(option, device, state):
                yield from self._pick(option, needs - 1, candidates, after)

    def _take(self, option: Option, device: int, state: _State) -> _State | None:
        """None if a counter has no room for it."""
        allowed, counters_left = state.allowed, state.counters_left
        if (consumption := self._problem.consumption[device]) and not option.admin_access:
            left = list(counters_left)
            for counter, nanos in consumption:
                left[counter] -= nanos
                if left[counter] < 0:
                    return None
            counters_left = tuple(left)
        for constraint in option.constraints:
            allowed = (*allowed[:constraint], self._problem.alike[constraint][device], *allowed[constraint + 1 :])
        bit, picks = 1 << device, (*state.picks, (option.want, device))
        return _State(picks, state.taken | bit, state.claim, state.taken_by_claim | bit, allowed, counters_left)
