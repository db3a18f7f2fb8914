"""What a waiting pod's status should say."""

from typing import Any

from streams.model.records import Decision

Json = dict[str, Any]

# New nodes cure none of these.
_REASON_OF_PLUGIN = {
    "ElasticQuota": "WaitingForQuota",
    "DefaultBinder": "BindRefused",
    "DynamicResources": "Unsupported",
    "DeviceShare": "Unsupported",
    "Reservation": "Unsupported",
}


def waiting_reason(decision: Decision) -> str:
    """Autoscalers buy nodes for the pods whose reason is `Unschedulable`, and for no others."""
    return decision.wait_reason or _reason_from_plugins(decision)


def _reason_from_plugins(decision: Decision) -> str:
    """For the Decisions of a worker that is too old to send `waitReason`."""
    if decision.status == "Error":
        return "SchedulerError"
    plugins = [reason.plugin for reason in decision.reasons]
    for plugin in plugins:
        if plugin in _REASON_OF_PLUGIN:
            return _REASON_OF_PLUGIN[plugin]
    # In a cluster with no nodes, a complete gang has no other plugin to show either.
    gang_alone = set(plugins) == {"Coscheduling"} and "no nodes available" not in decision.message
    return "WaitingForGang" if gang_alone and decision.status == "UnschedulableAndUnresolvable" else "Unschedulable"


def status_patch(decision: Decision, pod: Json, now: str) -> Json | None:
    """None if the pod says so already. With its resourceVersion, the patch cannot land on a pod bound since."""
    status = pod.get("status", {})
    old: Json = next((each for each in status.get("conditions") or () if each["type"] == "PodScheduled"), {})
    new = {"type": "PodScheduled", "status": "False", "reason": waiting_reason(decision), "message": decision.message}
    nominated = decision.node if decision.status == "Preempting" else None
    if new.items() <= old.items() and status.get("nominatedNodeName") == nominated:
        return None
    if old.get("status") != "False":
        new["lastTransitionTime"] = now
    return {
        "metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]},
        "status": {"conditions": [new], "nominatedNodeName": nominated},
    }
