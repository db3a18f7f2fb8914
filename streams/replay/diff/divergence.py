"""The first decision in which two runs differ, and each policy's reasons for it."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from msgspec import to_builtins

from streams.model.base.objects import object_key
from streams.model.records import Decision, Eviction, Record
from streams.replay.diff.recording import key_of
from streams.replay.diff.simulation import Simulation

Json = dict[str, Any]


class Choice(NamedTuple):
    """A Decision or Eviction without its id and wording, which may differ while the outcome does not."""

    time_us: int
    key: str  # of the pod that is being placed
    outcome: str
    node: str | None
    victim: str = ""


def choices_in(records: Iterable[Record], time_us: int) -> list[Choice]:
    choices = []
    for record in records:
        if isinstance(record, Decision):
            choices.append(Choice(time_us, key_of(record), record.status, record.node))
        elif isinstance(record, Eviction):
            choices.append(Choice(time_us, _beneficiary(record), "Eviction", record.node, key_of(record)))
    return choices


def first_difference(first: Sequence[Choice], second: Sequence[Choice]) -> Choice | None:
    """The earliest choice that only one run made. Order within a cycle is no difference in itself."""
    unshared = set(first) ^ set(second)
    in_order = (choice for pair in zip_longest(first, second) for choice in pair if choice in unshared)
    return min(filter(None, in_order), key=lambda choice: choice.time_us, default=None)


def explain(simulations: Sequence[Simulation], choice: Choice) -> list[Json]:
    """Each run's view of the pod, and of the nodes that either chose. The simulations are new, and explain it."""
    found = [_run_until(simulation, choice) for simulation in simulations]
    chosen = dict.fromkeys(decision.node for decision, _ in found if decision and decision.node)
    return [_describe(simulation, *each, list(chosen)) for simulation, each in zip(simulations, found, strict=True)]


def _run_until(simulation: Simulation, choice: Choice) -> tuple[Decision | None, list[Eviction]]:
    """The pod's Decision that stands at that time, and the Evictions for it then."""
    decision, evictions = None, []
    for batch, step in simulation.run():
        if batch.time_us > choice.time_us:
            break
        records = step.records if step else []
        own = [record for record in records if isinstance(record, Decision) and key_of(record) == choice.key]
        decision = own[-1] if own else decision
        if batch.time_us == choice.time_us:
            evictions = [each for each in records if isinstance(each, Eviction) and _beneficiary(each) == choice.key]
    return decision, evictions


def _beneficiary(eviction: Eviction) -> str:
    return object_key(eviction.for_pod.namespace, eviction.for_pod.name)


def _describe(simulation: Simulation, decision: Decision | None, evictions: list[Eviction], nodes: list[str]) -> Json:
    victims = list(map(key_of, evictions))
    undecided: Json = {"status": None, "node": None, "message": "", "victims": victims, "weights": {}, "nodes": {}}
    if move := next((each for each in evictions if each.to), None):
        return undecided | {"status": "Eviction", "node": move.to, "message": move.message}
    if decision is None:
        return undecided
    profile, explained = simulation.policy.profile_for(decision.scheduler_name), decision.nodes or {}
    return {
        "status": decision.status,
        "node": decision.node,
        "message": decision.message,
        "victims": victims,
        "weights": dict(profile.weights) if profile else {},
        "nodes": {name: to_builtins(explained[name]) for name in nodes if name in explained},
    }
