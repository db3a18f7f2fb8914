"""Names many topics in one line of the log."""

from collections.abc import Collection

_MOST_NAMED = 4


def name_topics(names: Collection[str]) -> str:
    named, others = sorted(names)[:_MOST_NAMED], len(names) - _MOST_NAMED
    noun = "topic" if len(names) == 1 else "topics"
    return f"{noun} {', '.join(named)}" + (f" and {others} more" if others > 0 else "")
