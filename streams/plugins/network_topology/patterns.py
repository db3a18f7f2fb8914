"""Matches a node's name against any number of patterns at once."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

# One RE2 set has a fixed budget of memory, for its program and for the states that it remembers while matching.
_MOST_PATTERNS_IN_A_SET = 512


class PatternSets:
    """RE2 reads a name once for a whole set of patterns, in linear time, so no pattern can stall a worker."""

    def __init__(self, patterns: Iterable[str]) -> None:
        """Each pattern must be within the limits that the reader of HyperNodes checks."""
        distinct = sorted(set(patterns))
        self._sets: list[tuple[Any, Sequence[str]]] = []  # each with its patterns
        for start in range(0, len(distinct), _MOST_PATTERNS_IN_A_SET):
            self._add(distinct[start : start + _MOST_PATTERNS_IN_A_SET])

    def found_in(self, name: str) -> Iterator[str]:
        """The patterns that match some part of the name."""
        encoded = name.encode()
        for compiled, patterns in self._sets:
            for index in compiled.Match(encoded) or ():
                yield patterns[index]

    def _add(self, patterns: Sequence[str]) -> None:
        """Only compiling tells how large a pattern is, so a set that proves too large is halved."""
        import re2  # few clusters need it, and every command pays for an import at the top

        options = re2.Options()
        options.log_errors = False
        compiled = re2.Set.SearchSet(options)
        for pattern in patterns:
            compiled.Add(pattern)
        try:
            compiled.Compile()
        except re2.error:
            if len(patterns) == 1:  # the budget is 32 times the limit of one pattern
                raise
            half = len(patterns) // 2
            self._add(patterns[:half])
            self._add(patterns[half:])
        else:
            self._sets.append((compiled, patterns))
