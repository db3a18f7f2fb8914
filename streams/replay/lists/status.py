"""One cluster at a glance."""

import heapq
from collections import Counter
from typing import Any

from streams.engine.apply.feed import FEED_NOTE
from streams.engine.base.stages import Stages
from streams.engine.engine import Engine
from streams.model.base.times import SECOND_US, format_time
from streams.model.events import PolicyChange
from streams.replay.lists.causes import describe_pause, pause_causes, reason_of
from streams.replay.lists.staging import chunks
from streams.telemetry.reading import policy_checksum

Json = dict[str, Any]

_OLD_HOLD_US = 60 * SECOND_US  # a bind takes milliseconds, unless it waits for volumes
_MOST_HOLDS_NAMED = 5
_PER_STAGE = 2000


def read_status(engine: Engine, newest_input_us: int | None) -> Stages[Json]:
    cluster, troubles = engine.cluster, engine.troubles().get("troubles", {})
    heartbeat_us = (cluster.store.note(FEED_NOTE) or {}).get("heartbeatUs")
    status: Json = {
        "name": cluster.name,
        "time": format_time(engine.now_us),
        "trouble": None,  # its worker's, which only a worker can fill in
        "paused": [
            {"cause": each, "message": describe_pause(each, troubles.get(each))} for each in pause_causes(engine)
        ],
        "policy": _policy(engine),
        "feed": {"lastInput": _time(newest_input_us), "lastHeartbeat": _time(heartbeat_us)},
        "nodes": cluster.nodes.count,
        "pods": len(cluster.pods),
    }
    status["gated"] = yield from _gated_count(engine)
    status["waiting"] = yield from _waiting(engine)
    status["holds"] = yield from _holds(engine)
    return status


def _time(time_us: int | None) -> str | None:
    return None if time_us is None else format_time(time_us)


def _policy(engine: Engine) -> Json | None:
    if "policy" in pause_causes(engine):
        return None
    change = engine.policy_change or PolicyChange(None)
    names = [profile.name for profile in engine.cluster.policy.profiles]
    takes_all = engine.cluster.policy.takes_every_name
    return {"checksum": policy_checksum(change), "profiles": ["*"] if takes_all else names, "shadow": change.shadow}


def _gated_count(engine: Engine) -> Stages[int]:
    count = 0
    for pods in chunks(list(engine.cluster.pods.values()), _PER_STAGE):
        yield
        gated = [pod.object for pod in pods if pod.object.gated and pod.profile and not pod.node]
        count += sum(not (pod.terminating or pod.finished) for pod in gated)
    return count


def _waiting(engine: Engine) -> Stages[Json]:
    queue = engine.cluster.queue
    counts: Counter[tuple[str, tuple[str, ...]]] = Counter()
    unparked = queue.due_but_not_parked()
    for decision, cohorts in [(decision, list(cohorts.values())) for decision, cohorts in queue.cohorts.items()]:
        for chunk in chunks(cohorts, _PER_STAGE):
            counts[reason_of(decision), decision.plugins] += sum(cohort.size for cohort in chunk)
            yield
    for pods in chunks(unparked, _PER_STAGE):
        for last, count in Counter(pod.last_decision for pod in pods if pod.pending).items():
            counts[reason_of(last), last.plugins if last else ()] += count
        yield
    ordered = sorted((+counts).items(), key=lambda cause: (-cause[1], cause[0]))
    causes = [{"reason": reason, "plugins": list(plugins), "pods": count} for (reason, plugins), count in ordered]
    return {"pods": counts.total(), "causes": causes}


def _holds(engine: Engine) -> Stages[Json]:
    holds, old_us = list(engine.cluster.unbound.values()), engine.now_us - _OLD_HOLD_US
    old_count = 0
    oldest: list[tuple[int, str, str]] = []
    for pods in chunks(holds, _PER_STAGE):
        yield
        old = [
            (pod.load_time_us, pod.key, pod.node.name)
            for pod in pods
            if pod.node and pod.decision_id and pod.load_time_us < old_us
        ]
        old_count += len(old)
        oldest = heapq.nsmallest(_MOST_HOLDS_NAMED, oldest + old)
    named = [{"pod": key, "node": node, "since": format_time(since_us)} for since_us, key, node in oldest]
    return {"pods": len(holds), "old": old_count, "oldest": named}
