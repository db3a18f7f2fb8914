"""Whether this worker can commit, for /readyz and /metrics. Asking never waits for Kafka."""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

log = logging.getLogger(__name__)

# A leader's election takes less, so one broker's restart does not count as trouble.
TROUBLE_SECONDS = 10


class Request(NamedTuple):
    """What an owner wants of Kafka."""

    action: str  # completes "cannot"
    topics: Collection[str]  # those that it writes to
    began_at: float


class KafkaHealth:
    def __init__(self) -> None:
        self._request: Request | None = None  # the owner makes one at a time
        self._failed: dict[int, tuple[Request, str]] = {}  # by journal partition, until its next commit
        self._reached_at = -float("inf")
        self._unreached = "Kafka has not answered yet"
        self._is_logged = False  # the present outage

    def trouble(self) -> str | None:
        """One line, or None while all is well."""
        now = time.monotonic()
        if now - self._reached_at > TROUBLE_SECONDS:
            return self._unreached
        for request, cause in self._failed.values():
            return f"cannot {request.action}: {cause}"
        if self._request and now - self._request.began_at > TROUBLE_SECONDS:
            return f"cannot {self._request.action}: Kafka has not answered for {now - self._request.began_at:.0f} s"
        return None

    def needs(self, topic: str) -> bool:
        """Whether a write to the topic is waiting, or has failed."""
        requests = [self._request, *(request for request, _ in self._failed.values())]
        return any(request and topic in request.topics for request in requests)

    @contextmanager
    def waiting(self, partition: int, action: str, topics: Collection[str] = ()) -> Iterator[None]:
        """Surrounds a request. A timeout inside it is given words."""
        request = self._request = Request(action, topics, time.monotonic())
        try:
            yield
        except TimeoutError as fault:
            cause = f"Kafka has not answered for {time.monotonic() - request.began_at:.0f} s"
            self._failed[partition] = request, cause
            raise TimeoutError(f"cannot {action}: {cause}") from fault
        except Exception as fault:
            self._failed[partition] = request, describe(fault)
            raise
        finally:
            self._request = None

    def note_commit(self, partition: int) -> None:
        self._failed.pop(partition, None)

    def keep_for(self, partitions: Collection[int]) -> None:
        self._failed = {partition: each for partition, each in self._failed.items() if partition in partitions}

    def note_reached(self) -> None:
        self._is_logged = False
        self._reached_at, self._unreached = time.monotonic(), "Kafka does not answer"

    def note_unreached(self, cause: str) -> None:
        self._unreached = cause
        if not self._is_logged:
            self._is_logged = True
            log.warning("%s; trying again", cause)


def describe(fault: BaseException) -> str:
    return str(fault) or ("Kafka does not answer" if isinstance(fault, TimeoutError) else type(fault).__name__)
