"""Tells the labels and annotations that ask something of a scheduler from all others."""

from collections.abc import Container, Iterable
from functools import lru_cache

_SCHEDULER_DOMAINS = (
    "koordinator.sh",
    "volcano.sh",
    "scheduling.k8s.io",
    "scheduling.x-k8s.io",
    "scheduling.sigs.k8s.io",
    "scheduler.alpha.kubernetes.io",
    "yunikorn.apache.org",
    "kai.scheduler",
    "run.ai",
)
# Controllers and schedulers write these to keep their own books, and they ask for nothing.
_BOOKKEEPING = frozenset(
    (
        *(f"volcano.sh/{name}" for name in ("job-name", "job-namespace", "job-type", "job-version", "job-retry-count")),
        *(f"volcano.sh/{name}" for name in ("task-index", "task-spec", "template-uid", "queue-name")),
        *(f"quota.scheduling.koordinator.sh/{name}" for name in ("request", "child-request", "runtime", "allocated")),
        *(f"quota.scheduling.koordinator.sh/non-preemptible-{name}" for name in ("request", "used")),
        "scheduling.koordinator.sh/resource-status",
        "node.koordinator.sh/extended-resource-spec",
        # Admission plugins read these on a Namespace.
        *(f"scheduler.alpha.kubernetes.io/{name}" for name in ("defaultTolerations", "tolerationsWhitelist")),
        "scheduler.alpha.kubernetes.io/node-selector",
    )
)
_LONGEST_KEY = 317  # a prefix of 253, a slash and a name of 63
_MOST_NAMED = 32


def is_a_schedulers(domain: str) -> bool:
    """For the prefix of a key, or an API group."""
    return any(domain == each or domain.endswith(f".{each}") for each in _SCHEDULER_DOMAINS)


@lru_cache(maxsize=4096)
def _asks_a_scheduler(key: str) -> bool:
    return key not in _BOOKKEEPING and is_a_schedulers(key.partition("/")[0])


def ignored_keys(keys: Iterable[str], read: Container[str]) -> list[str]:
    """Of an object's labels or annotations: those that are meant for a scheduler, and that Moorline does not read."""
    found = [key for key in keys if key not in read and len(key) <= _LONGEST_KEY and _asks_a_scheduler(key)]
    return sorted(found)[:_MOST_NAMED] if found else found
