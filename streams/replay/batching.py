"""Cuts the events of files into each cluster's batches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from streams.model.events import Batch, Event
from streams.replay.dump_time import newest_time_us
from streams.replay.inputs import Input


@dataclass(slots=True)
class _OpenBatch:
    time_us: int | None = None  # None until one of the cluster's events carries a time
    dump_time_us: int = 0  # stands in if none ever does
    events: list[Event] = field(default_factory=list)

    def close(self, now_us: int | None) -> Batch:
        fallback_us = self.dump_time_us if now_us is None else now_us
        return Batch(fallback_us if self.time_us is None else self.time_us, self.events)


def cut_batches(inputs: Iterable[Input], now_us: int | None = None) -> Iterator[tuple[str, Batch]]:
    """Yields a cluster's batch as soon as a later time closes it. The last ones follow by time, then by cluster.

    `now_us` is the time of a cluster whose events carry none.
    """
    batches: defaultdict[str, _OpenBatch] = defaultdict(_OpenBatch)
    for item in inputs:
        time_us = item.parsed.time_us
        if time_us is None and not item.parsed.events:
            continue
        batch = batches[item.cluster]
        if batch.time_us is None:
            batch.time_us = time_us
            if time_us is None and now_us is None:
                batch.dump_time_us = max(batch.dump_time_us, newest_time_us(item))
        elif time_us is not None and time_us > batch.time_us:
            yield item.cluster, batch.close(now_us)
            batch = batches[item.cluster] = _OpenBatch(time_us)
        batch.events += item.parsed.events
    last = [(cluster, batch.close(now_us)) for cluster, batch in batches.items()]
    yield from sorted(last, key=lambda pair: (pair[1].time_us, pair[0]))
