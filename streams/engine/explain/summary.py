"""What can be said of many pods at once, such as a gang's or a quota's, as JSON."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.queue import turn_order
from streams.engine.explain.why import Json, describe_pod
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import LastDecision, PodState
from streams.engine.state.roles import Role
from streams.model.base.times import format_time

_MOST_CAUSES = 10


class Summary(NamedTuple):
    facts: Json
    waiting: Sequence[PodState]


class Summarizer(Role):
    """The role that answers `why` for one kind of subject other than a pod."""

    def names_of(self, kind: str) -> Collection[str]:
        return ()

    def summarize(self, name: str) -> Summary:
        raise NotImplementedError


def subject_names(cluster: Cluster, kind: str) -> list[str]:
    return [name for plugin in cluster.plugins.overriding(Summarizer.summarize) for name in plugin.names_of(kind)]


def describe_subject(placer: Placer, kind: str, name: str) -> Json | None:
    """None if it is unknown. The pod that is first in the queue is described in full."""
    cluster = placer.cluster
    plugins = cluster.plugins.overriding(Summarizer.summarize)
    if (plugin := next((each for each in plugins if name in each.names_of(kind)), None)) is None:
        return None
    facts, waiting = plugin.summarize(name)
    ranking = cluster.ranking()
    in_order = sorted(waiting, key=lambda pod: turn_order(pod, ranking))
    return {
        "cluster": cluster.name,
        "time": format_time(cluster.now_us),
        "subject": {"kind": kind, "name": name},
        "state": "waiting" if waiting else "settled",
        **facts,
        "waitingPods": len(waiting),
        "causes": _causes(in_order),
        "first": describe_pod(placer, in_order[0]) if waiting else None,
    }


def _causes(in_order: list[PodState]) -> list[Json]:
    """The pods by what their last Decision said, the commonest first."""
    by_decision: defaultdict[LastDecision | None, list[PodState]] = defaultdict(list)
    for pod in in_order:
        told = pod.last_decision
        by_decision[told and LastDecision(told.status, told.plugins, wait_reason=told.wait_reason)].append(pod)
    return [
        {
            "status": told and told.status,
            "waitReason": told and told.wait_reason,
            "plugins": list(told.plugins) if told else [],
            "pods": len(pods),
            "first": pods[0].key,
        }
        for told, pods in sorted(by_decision.items(), key=lambda item: -len(item[1]))[:_MOST_CAUSES]
    ]
