"""Shows where a consumer stands in each partition. aiokafka jumps over expired records, and only logs that it has."""

import time
from typing import Any, NamedTuple

from aiokafka.consumer.subscription_state import TopicPartitionState

_original_await_reset = TopicPartitionState.await_reset
_original_reset_to = TopicPartitionState.reset_to

_OUTDATED_AFTER_MS = 5000


class Position(NamedTuple):
    offset: int  # of the next record that the consumer will hand out
    is_at_end: bool  # as far as a recent answer of the broker's shows


def notice_jumps() -> None:
    """For every consumer in this process."""
    TopicPartitionState.await_reset = _await_reset
    TopicPartitionState.reset_to = _reset_to


def positions(fetcher: Any) -> dict[Any, Position]:
    """Of the assigned partitions that the broker has answered for, which shows that their position is in range."""
    recent_ms = time.time() * 1000 - _OUTDATED_AFTER_MS
    return {
        partition: Position(state.position, state.position >= (state.lso or 0) and state.timestamp > recent_ms)
        for partition, state in _states(fetcher).items()
        if state.has_valid_position and state.timestamp is not None
    }


def take_jumps(fetcher: Any) -> dict[Any, tuple[int, int]]:
    """For each partition with a reset since the last call, the offsets before and after it."""
    return {
        partition: vars(state).pop("jump") for partition, state in _states(fetcher).items() if hasattr(state, "jump")
    }


def _states(fetcher: Any) -> dict[Any, Any]:
    subscription = fetcher._subscriptions.subscription
    assignment = subscription and subscription.assignment
    return dict(assignment._tp_state) if assignment and assignment.active else {}


def _await_reset(state: Any, strategy: int) -> None:
    """A group with no offset for the partition should have begun at 0."""
    vars(state).setdefault("left_offset", state.position if state.has_valid_position else 0)
    state.timestamp = None
    _original_await_reset(state, strategy)


def _reset_to(state: Any, position: int) -> None:
    if (left_offset := vars(state).pop("left_offset", None)) is not None:
        state.jump = getattr(state, "jump", (left_offset,))[0], position
    _original_reset_to(state, position)
