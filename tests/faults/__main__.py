"""The long fault test: `python -m tests.faults`."""

import logging
import time

import click

from tests.faults.auditor import audit
from tests.faults.launcher import FOLLOWING_POINTS, OPENING_POINTS, RUNNING_POINTS
from tests.faults.report import count
from tests.faults.trial import Trial, running_trial

ZOMBIE_POINTS = ("before-fence", "after-fence", "after-restore", "before-advance", *RUNNING_POINTS[:-2])
FAULTS = [
    *[(Trial.kill, point) for point in (*OPENING_POINTS, *FOLLOWING_POINTS, *RUNNING_POINTS) * 2],
    *[(Trial.kill,)] * 15,
    *[(Trial.zombie, point) for point in ZOMBIE_POINTS],
    *[(Trial.lagging_spare, seconds) for seconds in (0, 10, 30)],
    *[(Trial.handover,)] * 2,
    *[(Trial.lose_leader,)] * 3,
    *[(Trial.restart_broker,)] * 2,
    *[(Trial.set_off_bug,), (Trial.expire_inputs,), (Trial.revive_rows,), (Trial.build_backlog,)] * 2,
]


@click.command()
@click.option("--seed", default=1, show_default=True, help="Fixes the workload and the faults, but not their timing.")
@click.option("--tombstone-seconds", default=120, show_default=True, help="Keep it above the longest outage.")
def main(seed, tombstone_seconds):
    """Three brokers, three workers and four clusters, under every kind of fault."""
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # it would report each retry of the feed
    started = time.monotonic()
    with running_trial(seed, brokers=3, workers=3, tombstone_seconds=tombstone_seconds) as trial:
        trial.await_compaction()
        for fault, *arguments in trial.draw.sample(FAULTS, len(FAULTS)):
            click.echo(f"{time.monotonic() - started:4.0f} s  {fault.__name__} {' '.join(map(str, arguments))}")
            fault(trial, *arguments)
        evidence = trial.wind_down()
    for name, number in [*trial.done.items(), *sorted(count(evidence).items())]:
        click.echo(f"{number:8,}  {name}")
    if found := audit(evidence):
        raise click.ClickException("\n".join(f"{check}: {each}" for check in found for each in found[check][:5]))
    click.echo(f"The auditor found nothing wrong. {time.monotonic() - started:.0f} s")


main()
