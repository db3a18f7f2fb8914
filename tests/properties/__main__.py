"""Looks for a history that breaks a property, or shows one."""

import json
import random
import time

import click

from streams.model.base.times import format_time
from tests.properties.closed_loop.history import play as play_closed_loop
from tests.properties.history import play
from tests.properties.search import failures, load_properties, name_of
from tests.properties.seeds import PROPERTIES


@click.command()
@click.argument("seed", type=click.IntRange(min=0), required=False)
@click.option("--seconds", type=click.FloatRange(min=0), help="Try fresh seeds for this long, from SEED if given.")
@click.option("--check", is_flag=True, help="Try SEED alone, and print where each property fails.")
@click.option("--only", default="", metavar="TEXT", help="Try only the properties with this in their name or file's.")
@click.option("--closed-loop", is_flag=True, help="Print SEED's closed loop, in place of its random history.")
def main(seed, seconds, check, only, closed_loop):
    """Try the properties on fresh seeds. With SEED alone, print its history as input for `moorline replay`."""
    if seed is None and seconds is None:
        raise click.UsageError("give a SEED, or --seconds")
    if seconds is None and not (check or only):
        print_history((play_closed_loop if closed_loop else play)(seed))
        return
    load_properties()
    if not any(only in name_of(test) for test in PROPERTIES):
        raise click.UsageError(f"no property has {only!r} in its name")
    first = random.randrange(10**9) if seed is None else seed
    raise SystemExit(1 if search(first, seconds or 0, only, verbose=check) else 0)


def search(first, seconds, only, *, verbose):
    """Tries at least one seed. Returns how many failed."""
    seed, failed_count, end = first, 0, time.monotonic() + seconds
    while seed == first or time.monotonic() < end:
        if found := failures(seed, only):
            failed_count += 1
            click.echo(f"seed {seed} fails. To repeat it: python -m tests.properties {seed} --check")
            for name, trace in found.items():
                click.echo(f"  {name}\n{trace}" if verbose else f"  {name}")
        seed += 1
    click.echo(f"{failed_count:,} of {seed - first:,} seeds failed, from {first} to {seed - 1}.")
    return failed_count


def print_history(cycles):
    for cycle in cycles:
        for event in cycle.events or [{"type": "TICK"}]:
            watch_event = event if "type" in event else {"type": "MODIFIED", "object": event}
            print(json.dumps({"time": format_time(cycle.time_us), **watch_event}))


if __name__ == "__main__":
    main()
