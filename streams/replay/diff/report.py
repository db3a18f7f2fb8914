"""The comparison, as the JSON that `moorline diff --output json` prints and its other forms are made from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from streams.model.base.times import format_time
from streams.model.events import Batch, Rejected
from streams.model.files.documents import UnreadableFile
from streams.plugins.network_topology.plugin import NetworkTopology
from streams.policy import Config
from streams.replay.diff.divergence import Choice, choices_in, explain, first_difference
from streams.replay.diff.measures import Measures
from streams.replay.diff.recording import Recording
from streams.replay.diff.same_pods import compared_names, serving
from streams.replay.diff.simulation import Simulation
from streams.replay.diff.stand_ins import GRACE_SECONDS
from streams.replay.run import Replay

Json = dict[str, Any]

ASSUMPTIONS = (
    "Load is modelled, not measured. A pod that runs elsewhere, or at another time, takes its usage along: its own "
    "share leaves the old node's reports and its mean joins the new node's. Where a report lists no pods, shares go by "
    "requests. A pod that no report shows uses as much of its requests as the others do. Pods never slow each other.",
    "A pod follows the history for as long as the policy treats it exactly as recorded. After that a simulated binder "
    f"binds it at once and refuses nothing, and an evicted pod is gone after {GRACE_SECONDS} seconds.",
    "Pods arrive when they did, and once placed run as long as they did. One that never ran is withdrawn when it was.",
    "A pod that rebalancing moves comes back under its name once it is gone, and ends when it would have. One that "
    "the history moved, and that stays here, runs until its last replacement ended.",
    "No other evicted pod is replaced. One that was evicted in the history has no known lifetime, so if it is spared "
    "here it runs to the end, beside any recorded replacement.",
    "A simulated pod's claim gets the volume that it is promised, and keeps it until the claim is deleted. A new "
    "volume is always made, and reaches as far as the recorded ones of its class, or else its node's zone.",
    "Both policies place the same pods. A policy with no profile of a pod's scheduler name uses its first.",
    "Nodes, quotas, pauses and the pods of other schedulers come and go as recorded.",
    "Waits count every pod, an unplaced one up to its withdrawal or the end of the history. A large pod asks for more "
    "than half of the median node in some resource.",
)


def compare(files: Iterable[str], policies: Sequence[tuple[str, Config]], warn: Callable[[str], None]) -> Json:
    """Each policy comes with its name. Raises UnreadableFile, or ConfigError for a wrong POLICY event."""
    files = list(files)
    histories: defaultdict[str, list[Batch]] = defaultdict(list)
    for cluster, batch in Replay(warn).read_batches(files):
        histories[cluster].append(batch)
    if not histories:
        raise UnreadableFile(f"{', '.join(files)}: no event that Moorline reads")
    configs = [config for _, config in policies]
    return {
        "policies": [name for name, _ in policies],
        "clusters": [_compare(Recording(name, histories[name], warn), configs, warn) for name in sorted(histories)],
        "assumptions": list(ASSUMPTIONS),
    }


def _compare(recording: Recording, configs: Sequence[Config], warn: Callable[[str], None]) -> Json:
    names = compared_names(recording, configs)
    configs = [serving(config, names) for config in configs]
    simulations = [Simulation(recording, config, warn) for config in configs]
    profiles = [simulation.policy.profiles[0] for simulation in simulations]
    network_profile = next((each for each in profiles if each.args[NetworkTopology.name].tiers), profiles[0])
    runs, choices = zip(*(_run(each, Measures(each, network_profile)) for each in simulations), strict=True)
    events = (event for moment in recording.moments for event in moment.batch.events)
    return {
        "cluster": recording.name,
        "schedulerNames": names,
        "from": format_time(recording.start_us),
        "until": format_time(recording.end_us),
        "unreadableEvents": sum(isinstance(event, Rejected) for event in events),
        "podsEvictedInHistory": sum(life.was_evicted and not life.replacement for life in recording.lives),
        "podsWithoutUsage": sum(life.is_workload and not recording.usages.is_known(life) for life in recording.lives),
        "runs": list(runs),
        "firstDifference": _describe(first_difference(*choices), recording, configs),
    }


def _run(simulation: Simulation, measures: Measures) -> tuple[Json, list[Choice]]:
    choices: list[Choice] = []
    for batch, step in simulation.run(measures.sample_before):
        measures.add(batch, step)
        choices += choices_in(step.records if step else (), batch.time_us)
    return measures.finish(), choices


def _describe(choice: Choice | None, recording: Recording, configs: Sequence[Config]) -> Json | None:
    """Explaining every pod would be slow, so the runs are repeated up to this one. They have warned already."""
    if choice is None:
        return None
    again = [Simulation(recording, config, lambda warning: None, explain=choice.key) for config in configs]
    return {"time": format_time(choice.time_us), "pod": choice.key, "runs": explain(again, choice)}
