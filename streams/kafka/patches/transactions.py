"""Once a transaction has failed, aiokafka answers each further call as if it were the caller's mistake."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from aiokafka.errors import IllegalOperation


@contextmanager
def with_true_cause(producer: Any) -> Iterator[None]:
    """Raises what the broker said instead, such as that the producer is fenced."""
    try:
        yield
    except (IllegalOperation, AssertionError) as symptom:
        waiter = producer._txn_manager._transaction_waiter
        if waiter and waiter.done() and not waiter.cancelled() and (cause := waiter.exception()):
            raise cause from symptom
        raise
