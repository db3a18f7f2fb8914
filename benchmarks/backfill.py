"""GPU use and jobs' waits with and without backfill, on a made-up stream of jobs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean

import click
import orjson

from benchmarks.engine_alone import COUNT, EngineAlone, require
from streams.demo.manifests import GPU, POD_GROUP, Json, bound_to, deleted, key_of, node, pod, pod_group
from streams.model.base.times import SECOND_US, format_time
from streams.policy import load_config

_NODES = 16
_GPUS_A_NODE = 8
_GPUS = _NODES * _GPUS_A_NODE
_DAY_MINUTES = 24 * 60
_LARGE_SHARE = 0.02  # of the jobs


@dataclass(frozen=True)
class Job:
    name: str
    pod_count: int
    gpus_a_pod: int
    arrival_minute: int
    run_minutes: int
    stated_minutes: int

    @property
    def is_large(self) -> bool:
        return self.pod_count > 1

    @property
    def gpus(self) -> int:
        return self.pod_count * self.gpus_a_pod

    def groups(self) -> list[Json]:
        return [pod_group(self.name, self.pod_count)] if self.is_large else []

    def pods(self, *, states_run_time: bool) -> list[Json]:
        fields: Json = {
            "labels": {POD_GROUP: self.name} if self.is_large else {},
            "resources": {GPU: str(self.gpus_a_pod)},
            "metadata": {"creationTimestamp": format_time(self.arrival_minute * 60 * SECOND_US)},
        }
        if states_run_time:
            fields["activeDeadlineSeconds"] = self.stated_minutes * 60
        cpu, memory = str(8 * self.gpus_a_pod), f"{32 * self.gpus_a_pod}Gi"
        return [pod(f"{self.name}-{n}", cpu, memory, **fields) for n in range(self.pod_count)]


def draw_jobs(seed: int, minutes: int, load_percent: int, most_overstated: float) -> list[Job]:
    """They arrive at random, and together ask for that share of the GPU time."""
    random, asked = Random(seed), 0
    jobs: list[Job] = []
    while asked < _GPUS * minutes * load_percent / 100:
        if random.random() < _LARGE_SHARE:
            size, run_minutes = (random.choice((4, 8)), _GPUS_A_NODE), random.randint(60, 360)
        else:
            size, run_minutes = (1, random.choice((1, 1, 2, 4))), round(5 * 96 ** random.random())
        stated_minutes = math.ceil(run_minutes * random.uniform(1, most_overstated))
        jobs.append(Job(f"job-{len(jobs)}", *size, random.randrange(minutes), run_minutes, stated_minutes))
        asked += jobs[-1].gpus * run_minutes
    return jobs


def start_minutes(jobs: Sequence[Job], config: Json, *, states_run_times: bool) -> dict[Job, int]:
    """Runs until every job has started, with one batch a minute. It shows the last one's placements as bound."""
    nodes = [node(f"n{n:02}", "96", "384Gi", resources={GPU: str(_GPUS_A_NODE)}) for n in range(_NODES)]
    engine = EngineAlone(nodes, config)
    due: defaultdict[int, list[Json]] = defaultdict(list)  # events, by minute
    waiting: dict[str, tuple[Job, Json]] = {}
    for job in jobs:
        pods = job.pods(states_run_time=states_run_times)
        due[job.arrival_minute] += [*job.groups(), *pods]
        waiting |= {key_of(each["metadata"]): (job, each) for each in pods}
    started: dict[Job, int] = {}
    bindings: list[Json] = []
    minute = 0
    while waiting:
        require(bool(due), f"{len(waiting):,} pods wait on an empty cluster")
        outcome, bindings = engine.step([*bindings, *due.pop(minute, [])]), []
        require(not outcome.evictions, "a pod was evicted")
        for key, node_name in outcome.pods("Scheduled").items():
            job, manifest = waiting.pop(key)
            bindings.append(bound_to(str(node_name), manifest))
            gone = [manifest] if job in started else [manifest, *job.groups()]
            require(started.setdefault(job, minute) == minute, f"{job.name} started in part")
            due[minute + job.run_minutes] += map(deleted, gone)
        engine.skip(60 - 0.1)  # the step takes a tenth
        minute += 1
    return started


def describe(runs: Sequence[dict[Job, int]], minutes: int) -> str:
    starts = [each for run in runs for each in run.items()]
    used = sum(job.gpus * min(job.run_minutes, max(0, minutes - start)) for job, start in starts)
    large, small = (
        [(start - job.arrival_minute) / 60 for job, start in starts if job.is_large == is_large]
        for is_large in (True, False)
    )
    require(bool(large and small), "the stream lacks large or small jobs")
    return (
        f"{used / (_GPUS * minutes * len(runs)):.1%} of the GPUs in use; "
        f"{len(large):,} large jobs wait {fmean(large):.1f} h on average and at most {max(large):.1f} h; "
        f"{len(small):,} small ones {fmean(small):.2f} h on average"
    )


def _gpu_policy(**coscheduling: int) -> Json:
    config: Json = orjson.loads(load_config("gpu:default-scheduler").json)
    (entry,) = (each for each in config["profiles"][0]["pluginConfig"] if each["name"] == "Coscheduling")
    entry["args"] |= coscheduling
    return config


@click.command(context_settings={"show_default": True})
@click.option("--days", type=COUNT, default=7, help="For how long jobs arrive.")
@click.option("--load", type=click.IntRange(1, 200), default=90, help="The percentage of the GPU time asked for.")
@click.option(
    "--overstated", type=click.FloatRange(1, 100), default=2.0, help="The most times its run that a job states."
)
@click.option("--seeds", type=COUNT, default=3, help="How many streams to run.")
def main(days: int, load: int, overstated: float, seeds: int) -> None:
    """Run the same streams of jobs through the engine under the `gpu` policy, in three ways."""
    minutes = days * _DAY_MINUTES
    streams = [draw_jobs(seed, minutes, load, overstated) for seed in range(seeds)]
    for title, config, states_run_times in (
        ("no earmarks", _gpu_policy(holdRoomAfterSeconds=0), False),
        ("earmarks", _gpu_policy(), False),
        ("earmarks and backfill", _gpu_policy(), True),
    ):
        runs = [start_minutes(jobs, config, states_run_times=states_run_times) for jobs in streams]
        click.echo(f"{title}: {describe(runs, minutes)}")


if __name__ == "__main__":
    main()
