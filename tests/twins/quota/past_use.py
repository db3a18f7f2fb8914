"""Use beyond `min`, added up from one end of a period or halving to the next."""

from typing import NamedTuple

from tests.twins.units import duration_us


class Meter(NamedTuple):
    time_us: int
    total: int = 0
    past_use: int = 0
    # As the last cycle left them.
    borrowed: int = 0
    half_life_us: int = 0
    period_us: int = 0

    def at(self, end_us):
        time_us, total, past_use = self[:3]
        while time_us < end_us and (total or past_use or self.borrowed):
            next_us = min(end_us, *((time_us // each + 1) * each for each in (self.half_life_us, self.period_us)))
            time_us, total = next_us, total + self.borrowed * (next_us - time_us)
            if time_us % self.half_life_us == 0:
                total //= 2
            if time_us % self.period_us == 0:
                past_use = total
        return self._replace(time_us=end_us, total=total, past_use=past_use)


def meter_of(world, name):
    return world.meters.get(name, Meter(world.now_us)).at(world.now_us)


def read_meters(ledger):
    """For the end of each cycle."""
    world, tree, meters = ledger.world, ledger.tree, {}
    fair_share = tree.args.get("fairShare")
    for name, quota in tree.quotas.items() if fair_share else ():
        resource = fair_share["resource"]
        used = 0 if tree.ancestors(name) is None else ledger.used(name, resource)
        meters[name] = meter_of(world, name)._replace(
            borrowed=max(0, used - quota.min.get(resource, 0)),
            half_life_us=duration_us(fair_share.get("halfLife", "168h")),
            period_us=duration_us(fair_share.get("period", "5m")),
        )
    world.meters = meters
