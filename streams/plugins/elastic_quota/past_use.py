"""How much each quota has used beyond its `min`, with older use counting less and less.

Use is in the resource's units times microseconds. A row is written only when its rate changes; all else follows from
the time.
"""

from collections.abc import Container
from typing import NamedTuple

from streams.engine.cluster.cluster import Cluster
from streams.plugins.elastic_quota.args import FairShare

_NOTES = "past-use/"


class _Meter(NamedTuple):
    since_us: int
    total: int = 0  # at that time
    sampled: int = 0  # the total at the last end of a period, as of that time
    rate: int = 0

    def total_at(self, time_us: int, half_life_us: int) -> int:
        total, start_us = self.total, self.since_us
        last_halving_us = time_us - time_us % half_life_us
        while start_us < last_halving_us:
            step_us = half_life_us - start_us % half_life_us
            halved = (total + self.rate * step_us) // 2
            is_steady = halved == total and step_us == half_life_us  # and so it stays, however long the gap
            total, start_us = halved, last_halving_us if is_steady else start_us + step_us
        return total + self.rate * max(0, time_us - start_us)


class PastUse:
    def __init__(self, cluster: Cluster, args: FairShare) -> None:
        self._cluster = cluster
        self._args = args
        self._period_start_us = self._period_start()
        self._meters = {
            name: _Meter(note["sinceUs"], *(int(note[field]) for field in ("total", "sampled", "rate")))
            for name, note in cluster.store.notes_under(_NOTES).items()
            if note["resource"] == args.resource
        }
        self._moving = {name for name, meter in self._meters.items() if self._moves(meter)}

    def of(self, name: str) -> int:
        """As sampled at the last end of a period."""
        meter, start_us = self._meters.get(name), self._period_start_us
        if meter is None:
            return 0
        return meter.sampled if start_us <= meter.since_us else meter.total_at(start_us, self._args.half_life_us)

    def set_rate(self, name: str, rate: int) -> None:
        meter = self._meters.get(name)
        is_ahead = meter is not None and meter.since_us > self._cluster.now_us  # the clock has been set back
        if is_ahead or rate != (meter.rate if meter else 0):
            self._write(name, rate)

    def bring_rows_up_to_date(self) -> None:
        """Before the half-life or period changes, which must not rewrite the past."""
        for name, meter in sorted(self._meters.items()):
            self._write(name, meter.rate)

    def keep_only(self, names: Container[str]) -> None:
        for name in [name for name in self._meters if name not in names]:
            self._drop(name)

    def advance(self) -> list[str]:
        """After the clock has moved. Returns the quotas whose past use may have changed."""
        before_us, self._period_start_us = self._period_start_us, self._period_start()
        if before_us == self._period_start_us:
            return []
        has_halved = before_us // self._args.half_life_us != self._period_start_us // self._args.half_life_us
        names = list(self._meters if has_halved else self._moving)
        self._moving = {name for name in self._moving if self._moves(self._meters[name])}
        for name in names:
            if name not in self._moving and not self.of(name):
                self._drop(name)
        return names

    def wake_us(self) -> int | None:
        period_us, half_life_us, start_us = self._args.period_us, self._args.half_life_us, self._period_start_us
        if self._moving:
            return start_us + period_us
        halving_us = start_us - start_us % half_life_us + half_life_us
        return halving_us + -halving_us % period_us if self._meters else None

    def _period_start(self) -> int:
        return self._cluster.now_us - self._cluster.now_us % self._args.period_us

    def _moves(self, meter: _Meter) -> bool:
        """Whether its next sample may differ from the last, even without a halving."""
        return meter.rate > 0 or meter.since_us >= self._period_start_us

    def _write(self, name: str, rate: int) -> None:
        now_us, old = self._cluster.now_us, self._meters.get(name)
        total = old.total_at(now_us, self._args.half_life_us) if old else 0
        meter = self._meters[name] = _Meter(now_us, total, self.of(name), rate)
        self._moving.add(name)
        # As text, since other readers of the table may hold no integer above 64 bits.
        amounts = {"total": str(meter.total), "sampled": str(meter.sampled), "rate": str(rate)}
        self._cluster.store.put_note(_NOTES + name, {"resource": self._args.resource, "sinceUs": now_us, **amounts})

    def _drop(self, name: str) -> None:
        del self._meters[name]
        self._moving.discard(name)
        self._cluster.store.put_note(_NOTES + name, None)


def drop_other_use(cluster: Cluster, args: FairShare | None) -> None:
    """What was counted in another resource, or before fair share was turned off."""
    for name, note in cluster.store.notes_under(_NOTES).items():
        if args is None or note["resource"] != args.resource:
            cluster.store.put_note(_NOTES + name, None)
