"""The status of each family's PodGroup. Each function returns the fields to patch, or none if they stand already."""

from streams.kube.binder.conditions import Json
from streams.kube.binder.statuses.records import GangStatus

_SCHEDULED_MESSAGE = "The gang has reached its minimum"


def volcano_fields(gang: GangStatus, old: Json, now: str) -> Json:
    conditions = []
    if gang.reason:
        conditions = [_condition("Unschedulable", "True", gang.reason, gang.message or "", old, now)]
    elif gang.has_started:
        conditions = [_condition("Scheduled", "True", "Scheduled", _SCHEDULED_MESSAGE, old, now)]
    return _unless_present({"phase": gang.phase, **_counts(gang), "conditions": conditions or None}, old)


def native_fields(gang: GangStatus, old: Json, now: str) -> Json:
    """Kubernetes' own controllers write conditions too, and those are kept."""
    name = "PodGroupScheduled" if gang.object.api_version.endswith("/v1alpha2") else "PodGroupInitiallyScheduled"
    present = _find_condition(old, name)
    if present.get("status") == "True":
        return {}
    wanted: Json = {}
    if gang.has_started or gang.ran_earlier:
        wanted = _condition(name, "True", "Scheduled", _SCHEDULED_MESSAGE, old, now)
    elif gang.message:
        wanted = _condition(name, "False", "Unschedulable", gang.message, old, now)
    if wanted == present:
        return {}
    others = [each for each in _conditions(old) if each.get("type") != name]
    return {"conditions": [*others, wanted] if wanted else others}


def scheduler_plugins_fields(gang: GangStatus, old: Json, now: str) -> Json:
    """Koordinator's PodGroup has the same status."""
    phase = "Running" if gang.phase == "Running" else "Pending"
    if gang.phase == "Completed":
        phase = "Failed" if gang.failed else "Finished"
    return _unless_present({"phase": phase, **_counts(gang)}, old)


def _counts(gang: GangStatus) -> Json:
    return {"running": gang.running, "succeeded": gang.succeeded, "failed": gang.failed}


def _unless_present(fields: Json, old: Json) -> Json:
    """A controller written in Go leaves out a zero or an empty list when it updates the object."""
    return {} if all((old.get(name) or None) == (value or None) for name, value in fields.items()) else fields


def _condition(name: str, status: str, reason: str, message: str, old: Json, now: str) -> Json:
    present = _find_condition(old, name)
    wanted = {"type": name, "status": status, "reason": reason, "message": message}
    if all(present.get(field, "") == value for field, value in wanted.items()):
        return present
    since = present.get("lastTransitionTime") if present.get("status") == status else None
    return wanted | {"lastTransitionTime": since or now}


def _find_condition(status: Json, name: str) -> Json:
    return next((each for each in _conditions(status) if each.get("type") == name), {})


def _conditions(status: Json) -> list[Json]:
    """A definition without a schema lets anything be stored there."""
    conditions = status.get("conditions")
    return [each for each in conditions if isinstance(each, dict)] if isinstance(conditions, list) else []
