"""Which waiting pods the engine is bound to have placed."""

from tests.twins.gang import Unit, gang_of, possible_turns
from tests.twins.gang.attempt import INDEX_KEYS
from tests.twins.gang.definition import TASK
from tests.twins.scheduler import feasible_nodes


def overlooked(world, pods):
    """The keys of those that a retry would place."""
    return [pod.key for pod in pods if feasible_nodes(world, pod) and (not gang_of(world, pod) or is_due(world, pod))]


def is_due(world, member):
    """The search is greedy: with unlike members, less room or other scores can turn a failure into a success.

    No retry is owed for that. So a unit is judged only if its need is met already or its members are alike.
    """
    unit = Unit(world, member)
    pending = unit.pending()
    if pending[0] is not member or not unit.is_complete():
        return False
    if not unit.is_met() and any(likeness(pod) != likeness(member) for pod in pending):
        return False
    return any(outcome["node"] for turn in possible_turns(world, member) for outcome in turn.values())


def likeness(pod):
    metadata = pod.json["metadata"]
    marks = metadata["labels"] | metadata.get("annotations", {})
    read = {key: value for key, value in marks.items() if key not in (TASK, *INDEX_KEYS)}
    owner = metadata["namespace"], metadata.get("ownerReferences")
    return pod.json["spec"], pod.json["status"], owner, read
