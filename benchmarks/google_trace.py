"""Google's usage series of May 2011, and the day of a cluster that is made up around them.

The trace has no requests, sizes or arrival times. Every such choice is one of the constants below.
"""

import csv
import gzip
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from streams.demo.manifests import Json, controlled_by, node, pod

STEP_SECONDS = 300
DAY_STEPS = 288
FILLING_STEPS = 24  # the cluster starts empty, and gets its first pods over two hours

_NODE_CORES = (16, 32)
_NODE_GIB_PER_CORE = 4
_POD_CORES = (1, 2, 4, 8)  # a pod's size: what 100% of its series stands for
_POD_GIB_PER_CORE = 2
_CPU_REQUEST_SHARE = 1 / 3  # of its size. The mean series is at 22%, so the mean pod uses two thirds of its request
_MEMORY_REQUEST_SHARE = 1 / 2
_MEAN_LIFE_STEPS = 72  # six hours

Series = NDArray[np.float64]  # one row a step; the columns are CPU and memory


@dataclass(frozen=True)
class ServiceNode:
    name: str
    cores: int

    @property
    def gib(self) -> int:
        return self.cores * _NODE_GIB_PER_CORE

    def manifest(self) -> Json:
        return node(self.name, str(self.cores), f"{self.gib}Gi")


@dataclass(frozen=True)
class ServicePod:
    name: str
    cores: int
    usage: Series  # in cores and GiB
    first_step: int
    end_step: int  # it is deleted then, placed or not

    def manifest(self, moves: int = 0) -> Json:
        """Each has a ReplicaSet of its own, which makes a new pod after every move."""
        cpu_milli = round(self.cores * _CPU_REQUEST_SHARE * 1000)
        memory_mib = round(self.cores * _POD_GIB_PER_CORE * _MEMORY_REQUEST_SHARE * 1024)
        return pod(f"{self.name}.{moves}", f"{cpu_milli}m", f"{memory_mib}Mi", metadata=controlled_by(self.name))


def read_series(folder: Path) -> list[Series]:
    """One for each day of each job, as shares of the job's size."""
    path = folder / "google_2011_usage.csv.gz"
    job_days: defaultdict[tuple[str, str], dict[str, list[float]]] = defaultdict(dict)
    try:
        with gzip.open(path, "rt") as text:
            for row in csv.DictReader(text, restval=""):
                job_days[row["job"], row["day"]][row["resource"]] = [float(row[f"t{at}"]) for at in range(DAY_STEPS)]
        series = [np.column_stack([percent["cpu"], percent["memory"]]) / 100 for percent in job_days.values()]
    except KeyError as error:
        raise click.ClickException(f"{path} lacks the column or resource {error}") from error
    except (OSError, EOFError, ValueError) as error:
        raise click.ClickException(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    if not series:
        raise click.ClickException(f"{path} has no rows")
    return series


def make_nodes(count: int) -> list[ServiceNode]:
    return [ServiceNode(f"node-{index}", _NODE_CORES[index % len(_NODE_CORES)]) for index in range(count)]


def make_pods(series: list[Series], requested_cores: float, seed: int) -> list[ServicePod]:
    """Pods come and go at random, at a rate that keeps about `requested_cores` asked for."""
    random = np.random.default_rng(seed)
    population = requested_cores / (float(np.mean(_POD_CORES)) * _CPU_REQUEST_SHARE)
    arrivals = random.poisson(population / _MEAN_LIFE_STEPS, DAY_STEPS)
    filling_rate = population / _MEAN_LIFE_STEPS / (1 - (1 - 1 / _MEAN_LIFE_STEPS) ** FILLING_STEPS)  # some leave early
    arrivals[:FILLING_STEPS] = random.poisson(filling_rate, FILLING_STEPS)
    pods = []
    for index, first_step in enumerate(np.repeat(range(DAY_STEPS), arrivals).tolist()):
        cores = int(random.choice(_POD_CORES))
        usage = series[random.integers(len(series))] * (cores, cores * _POD_GIB_PER_CORE)
        end_step = first_step + int(random.geometric(1 / _MEAN_LIFE_STEPS))
        pods.append(ServicePod(f"pod-{index}", cores, usage, first_step, end_step))
    return pods
