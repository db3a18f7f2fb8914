"""A deleted pod is remembered for ten minutes from its last deletion, across a restart too."""

import pytest

from streams.engine.apply.deletions import Deletions
from streams.engine.cluster.saved import Saved, read_rows
from streams.engine.cluster.store import Store

MINUTE_US = 60_000_000


@pytest.mark.parametrize("restarts", [False, True])
def test_a_pod_that_was_listed_again_and_deleted_again_is_remembered_anew(restarts):
    store = Store(Saved())
    deletions = Deletions(store)
    store.clock.now_us = 0
    deletions.remember("ns/a", "1")
    deletions.forget("ns/a", "1")
    assert (deletions.has("ns/a", "1"), deletions.next_us()) == (False, None)
    for minute, key in ((1, "ns/b"), (1, "ns/c"), (2, "ns/a"), (3, "ns/b")):
        store.clock.now_us = minute * MINUTE_US
        deletions.remember(key, "1")
    rows = store.take_rows({})
    if restarts:
        store = Store(read_rows(rows))
        deletions = Deletions(store)

    def at(minute):
        store.clock.now_us = minute * MINUTE_US
        deletions.forget_old()
        tombstones = [row.key for row in store.take_rows({}) if row.value is None]
        return tombstones, [name for name in "abc" if deletions.has(f"ns/{name}", "1")], deletions.next_us()

    assert at(10) == ([], ["a", "b", "c"], 11 * MINUTE_US)
    assert at(11) == (["deleted/ns/b/1", "deleted/ns/c/1"], ["a"], 12 * MINUTE_US)
    assert at(12) == (["deleted/ns/a/1"], [], None)
