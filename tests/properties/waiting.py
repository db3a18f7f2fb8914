"""Which waiting pods the engine is bound to have placed."""

from tests.twins.gang import Unit, gang_of, possible_turns, spare
from tests.twins.gang.attempt import INDEX_KEYS
from tests.twins.gang.definition import TASK
from tests.twins.gang.turn import turn
from tests.twins.scheduler import decide


def overlooked(world, pods):
    """The keys of those that a retry would place."""
    return [pod.key for pod in pods if (is_due(world, pod) if gang_of(world, pod) else decide(world, pod)["node"])]


def beside_idle_room(world):
    """The keys of the pods that a spare turn would place."""
    if not (world.objects["ElasticQuota"] or world.objects["Queue"]):
        return []
    waiting = [pod for pod in world.queue() if pod.decision["status"] == "Unschedulable"]
    return [
        pod.key
        for pod in waiting
        if (is_due(world, pod, is_spare=True) if gang_of(world, pod) else is_lent_to(world, pod))
    ]


def is_lent_to(world, pod):
    return spare.has_waited(world, pod) and spare.lend(world, pod)["node"]


def is_due(world, member, *, is_spare=False):
    """The search is greedy: with unlike members, less room or other scores can turn a failure into a success.

    No retry is owed for that. So a unit is judged only if its need is met already or its members are alike.
    """
    unit = Unit(world, member)
    pending = unit.pending()
    if pending[0] is not member or not unit.is_complete():
        return False
    if not unit.is_met() and any(likeness(pod) != likeness(member) for pod in pending):
        return False
    possible = [turn(world, member, is_spare=True)] if is_spare else possible_turns(world, member)
    return any(outcome["node"] for outcomes in possible for outcome in outcomes.values())


def likeness(pod):
    metadata = pod.json["metadata"]
    marks = metadata["labels"] | metadata.get("annotations", {})
    read = {key: value for key, value in marks.items() if key not in (TASK, *INDEX_KEYS)}
    owner = metadata["namespace"], metadata.get("ownerReferences")
    return pod.json["spec"], pod.json["status"], owner, read
