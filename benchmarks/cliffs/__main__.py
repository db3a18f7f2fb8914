"""Times each scenario in a process of its own: at its size, at a tenth of that, and on another checkout."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import click
import orjson

from benchmarks.cliffs.scenarios import HALF_SIZE, SCENARIOS
from benchmarks.engine_alone import require
from benchmarks.harness import THIS_BUILD, Build, against_option

_HERE = Path(__file__).parent


class Run(NamedTuple):
    cpu_ms: tuple[float, ...]  # by batch
    decisions: tuple[int, ...]
    effects: tuple[object, ...]  # placements, nominations and evictions

    def __str__(self) -> str:
        ends = f"first batch {self.cpu_ms[0]:,.1f}, last {self.cpu_ms[-1]:,.1f}"
        return f"{sum(self.cpu_ms):,.0f} ms ({ends}), {sum(self.decisions):,} Decisions"


@click.command(context_settings={"show_default": True})
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--size", type=click.IntRange(min=200), default=2000, help="Nodes, for most scenarios.")
@against_option
def main(names: tuple[str, ...], size: int, builds: list[Build]) -> None:
    """Measure the CPU of reading, applying and answering each batch. By default all scenarios."""
    for name in names or SCENARIOS:
        own_size = size // 2 if name in HALF_SIZE else size
        full, tenth = _run(name, own_size), _run(name, own_size // 10)
        click.echo(f"{name}: {full}; {sum(full.cpu_ms) / sum(tenth.cpu_ms):.1f} times its cost at a tenth of the size")
        for build in builds[:-1]:  # the last is this checkout
            other = _run(name, own_size, build)
            require(other.effects == full.effects, "the two checkouts placed or evicted different pods")
            click.echo(f"  {build.name}: {other}; {sum(other.cpu_ms) / sum(full.cpu_ms):.1f} times as much")


def _run(name: str, size: int, build: Build = THIS_BUILD) -> Run:
    printed = subprocess.run(
        [sys.executable, _HERE / "timed.py"],
        input=orjson.dumps(list(SCENARIOS[name](size))),
        env=os.environ | {"PYTHONPATH": str(build.checkout)},
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    return Run(*zip(*map(orjson.loads, printed.splitlines()), strict=True))


if __name__ == "__main__":
    main()
