"""What only a cluster's records can say of a pod: how it was placed, and how it ended."""

from collections.abc import Iterable, Mapping

from msgspec import UNSET

from streams.engine.base.choice import Choice
from streams.model.base.times import format_time, parse_time
from streams.model.events import Event, EvictionResult
from streams.model.records import Decision, Eviction, PodReference, Record
from streams.replay.why.question import Json


class PodHistory:
    """Of one name, which several pods may have had."""

    def __init__(self, key: str) -> None:
        self._key = key
        self.last_record: Decision | Eviction | None = None
        self._decision: Decision | None = None
        self._eviction: Eviction | None = None
        self._placement: Decision | None = None
        self._choice: Choice | None = None  # behind that placement
        self._replaced: str | None = None  # the key of the pod whose move led to it
        self._moves: dict[tuple[str, object], str] = {}  # the pod last moved, by source and target

    def hear(self, records: Iterable[Record], choices: Mapping[str, Choice]) -> None:
        for record in records:
            if isinstance(record, Eviction) and record.to is not UNSET:
                self._moves[record.node, record.to] = _key_of(record.pod)
            if not isinstance(record, Decision | Eviction) or _key_of(record.pod) != self._key:
                continue
            self.last_record = record
            if isinstance(record, Eviction):
                self._eviction = record
                continue
            self._decision = record
            if record.status == "Scheduled":
                self._placement, self._choice = record, choices.get(record.id)
                self._replaced = self._moves.get((self._choice.moved_from, record.node)) if self._choice else None

    def hear_refusals(self, events: Iterable[Event]) -> None:
        """Before the records of the same batch. An Eviction that was refused is not what ended the pod."""
        for event in events if self._eviction else ():
            if not isinstance(event, EvictionResult) or event.evicted or _key_of(event) != self._key:
                continue
            if self._eviction and event.eviction in ("", self._eviction.id):
                self._eviction = None

    def complete(self, answer: Json) -> Json:
        """Adds to an engine's answer. A pod that the engine lacks, and that had a record, has been deleted."""
        if self.last_record is None:
            return answer
        if answer["state"] == "unknown":
            uid = self.last_record.pod.uid
            answer = answer | {"cluster": self.last_record.cluster, "state": "deleted"}
            answer["pod"] = answer["pod"] | {"uid": uid}
            if self._decision and self._decision.pod.uid == uid:
                answer["lastDecision"] = _describe_decision(self._decision)
        if self._eviction and self._eviction.pod.uid != answer["pod"]["uid"]:
            return answer | {"earlierEviction": _describe_eviction(self._eviction)}
        if self._eviction and answer["state"] in ("deleted", "finished"):
            return answer | {"eviction": _describe_eviction(self._eviction)}
        return answer

    def placement_of(self, uid: str) -> Decision | None:
        return self._placement if self._placement and self._placement.pod.uid == uid else None

    def describe_placement(self, answer: Json, checkpoint_us: int | None) -> Json:
        """`answer` is of a pod that is or was on a node. The history may begin with a checkpoint."""
        if self.placement_of(answer["pod"]["uid"]):
            if self._choice is None:
                return no_placement("failed", "a plugin failed when its scores were read")
            return describe_choice(self._choice, self._replaced)
        if checkpoint_us is not None and ("since" not in answer or parse_time(answer["since"]) <= checkpoint_us):
            start = format_time(checkpoint_us)
            return no_placement("historyGone", f"this history holds no Decision for it, and begins only at {start}")
        return no_placement("otherScheduler", "another scheduler placed it, or it was created on its node")


def describe_choice(choice: Choice, replaced: str | None = None) -> Json:
    """`replaced` is the key of the pod whose move led to it."""
    described = {
        "decision": choice.decision_id,
        "time": choice.time,
        "node": choice.node,
        "nodeCount": choice.node_count,
        "feasibleNodes": choice.feasible_count,
        "best": [_describe_scores(choice, node) for node in choice.best],
        "weights": dict(sorted(choice.weights)),
        "held": choice.was_held,
        "failedNodes": list(choice.failed_nodes),
    }
    return described | {"move": {"from": choice.moved_from, "replaces": replaced}} if choice.moved_from else described


def _describe_scores(choice: Choice, node: str) -> Json:
    scored = sorted(zip(choice.weights, choice.scores_of(node), strict=True))
    return {
        "node": node,
        "total": sum(weight * score for (_, weight), score in scored),
        "scores": {plugin: score for (plugin, _), score in scored},
    }


def no_placement(cause: str, message: str) -> Json:
    return {"missing": cause, "message": message}


def _key_of(pod: PodReference | EvictionResult) -> str:
    return f"{pod.namespace}/{pod.name}"


def _describe_decision(decision: Decision) -> Json:
    sent = {"id": decision.id, "time": decision.time, "node": decision.node}
    return sent | {"status": decision.status, "waitReason": decision.wait_reason, "message": decision.message}


def _describe_eviction(eviction: Eviction) -> Json:
    sent = {"id": eviction.id, "time": eviction.time, "node": eviction.node}
    return sent | {"reason": eviction.reason, "message": eviction.message, "for": _key_of(eviction.for_pod)}
