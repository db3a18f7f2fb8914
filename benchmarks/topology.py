"""What it costs to keep jobs close on the network, and how many stay close with the plugin and without."""

import random
from collections import deque
from dataclasses import dataclass

import click

from benchmarks.engine_alone import COUNT, EngineAlone, describe_times, require, without_plugin
from benchmarks.network import Job, Network
from streams.demo.manifests import Json, deleted

_REPEATS = 6
_REPLACEMENTS = 20
_JOB_SIZES = (2, 4, 4, 8, 8, 12, 32, 64, 128)  # in whole nodes
_BUSY_SHARE = 0.8
_FAILURES_A_JOB = 2
_NODES_DOWN = 10  # when one more fails, the first comes back


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(["speed", "stream"]))
@click.option("--nodes", "node_count", type=click.IntRange(min=1000), default=5000)
@click.option("--jobs", "job_count", type=COUNT, default=500, help="Jobs in the stream.")
@click.option("--seed", default=0)
def main(parts: tuple[str, ...], node_count: int, job_count: int, seed: int) -> None:
    """Measure NetworkTopology on the engine alone, by default both parts."""
    rack_count = node_count * 320 // 5000
    network = Network(node_count, rack_count)
    click.echo(f"{node_count:,} nodes in {rack_count} racks and three tiers")
    if not parts or "speed" in parts:
        _speed(network, gpus_a_member=4, limit=2)
        _speed(network, gpus_a_member=8, limit=3)
    if not parts or "stream" in parts:
        click.echo(f"\n{job_count:,} jobs with {job_count * _FAILURES_A_JOB:,} node failures, seed {seed}")
        for title, config in (("on", None), ("off", without_plugin("NetworkTopology"))):
            click.echo(
                f"  NetworkTopology {title}: {_describe_closeness(_Stream(network, config, seed).run(job_count))}"
            )


def _speed(network: Network, gpus_a_member: int, limit: int) -> None:
    click.echo(f"\nA hard gang of 256, {gpus_a_member} GPUs a member, within tier {limit}")
    engine, request = EngineAlone(network.objects()), {"mode": "hard", "highestTierAllowed": limit}
    repeats = min(_REPEATS, len(network.nodes) // 400)
    jobs = [Job(engine, f"job-{number}", gpus_a_member, request) for number in range(repeats)]
    click.echo(f"  placed: {describe_times([job.start(256) for job in jobs])}")
    job = jobs[-1]
    click.echo(f"  a failed pod replaced: {describe_times([job.replace(0) for _ in range(_REPLACEMENTS)])}")
    times = [job.replace(0, deleted(network.nodes[job.node_names[0]])) for _ in range(_REPLACEMENTS)]
    click.echo(f"  the same, with its node deleted in that batch: {describe_times(times)}")
    require(all(network.tier_spanned(job.node_names) <= limit for job in jobs), "a job is outside its hard limit")


@dataclass
class _Tiers:
    """What one job spanned."""

    lowest_possible: int
    at_start: int
    at_worst: int


class _Stream:
    """No draw depends on a placement, so one seed gives the same jobs and failures under any policy."""

    def __init__(self, network: Network, config: Json | None, seed: int) -> None:
        self._network = network
        self._engine = EngineAlone(network.objects(), config)
        self._draw = random.Random(seed)
        self._running: list[Job] = []
        self._down: deque[Json] = deque()
        self._tiers: dict[str, _Tiers] = {}

    def run(self, job_count: int) -> list[_Tiers]:
        for number in range(job_count):
            self._start(f"job-{number}", self._draw.choice(_JOB_SIZES))
            for _ in range(_FAILURES_A_JOB):
                self._fail_a_node()
        return list(self._tiers.values())

    def _start(self, name: str, size: int) -> None:
        while size + sum(len(job.members) for job in self._running) > _BUSY_SHARE * len(self._network.nodes):
            self._running.pop(self._draw.randrange(len(self._running))).end()
        job = Job(self._engine, name, 8, {"mode": "soft"})
        job.start(size)
        self._running.append(job)
        tier = self._network.tier_spanned(job.node_names)
        self._tiers[name] = _Tiers(self._network.lowest_tier_for(size), tier, tier)

    def _fail_a_node(self) -> None:
        (job,) = self._draw.choices(self._running, [len(job.members) for job in self._running])
        index = self._draw.randrange(len(job.members))
        self._down.append(self._network.nodes[job.node_names[index]])
        repaired = [self._down.popleft()] if len(self._down) > _NODES_DOWN else []
        job.replace(index, deleted(self._down[-1]), *repaired)
        tiers = self._tiers[job.name]
        tiers.at_worst = max(tiers.at_worst, self._network.tier_spanned(job.node_names))


def _describe_closeness(jobs: list[_Tiers]) -> str:
    started = sum(job.at_start == job.lowest_possible for job in jobs) / len(jobs)
    stayed = sum(job.at_worst == job.lowest_possible for job in jobs) / len(jobs)
    return f"{started:.1%} start in their lowest possible tier, and {stayed:.1%} never leave it"


if __name__ == "__main__":
    main()
