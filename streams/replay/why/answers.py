"""The answers of `moorline why`, as JSON: what the engines say, at the end of files or in a worker."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from streams.engine.engine import Engine
from streams.replay.inputs import DEFAULT_CLUSTER
from streams.replay.run import Replay
from streams.replay.why.history import PodHistory, describe_choice
from streams.replay.why.question import Json, Question
from streams.replay.why.suggestions import names_in, suggest


def why_in_files(replay: Replay, files: Iterable[str], question: Question, cluster: str | None) -> Json:
    """As things stand at the end of the files. `replay` must explain a pod. Raises what `Replay.run` does."""
    histories: defaultdict[str, PodHistory] = defaultdict(lambda: PodHistory(question.name))  # by cluster
    for name, batch in replay.read_batches(files):
        if (step := replay.step(name, batch)) and question.kind == "pod":
            histories[name].hear_refusals(batch.events)
            histories[name].hear(step.records, step.tally.choices)
    having = {name for name, engine in replay.engines.items() if question.name in names_in(engine, question.kind)}
    had = {name for name, history in histories.items() if history.last_record}
    cluster = cluster or _only(having or had) or _only(replay.engines.keys()) or DEFAULT_CLUSTER
    answer = ask_engines(replay.engines, question, cluster)
    if question.kind != "pod":
        return answer
    history = histories[cluster]
    answer = history.complete(answer)
    if "node" in answer or (answer["state"] == "deleted" and history.placement_of(answer["pod"]["uid"])):
        answer["placement"] = history.describe_placement(answer, replay.checkpoints_us.get(cluster))
    return answer


def ask_engines(engines: Mapping[str, Engine], question: Question, cluster: str) -> Json:
    kind, name = question
    engine = engines.get(cluster)
    if engine and (answer := engine.why(name) if kind == "pod" else engine.why_subject(kind, name)):
        return answer | _kept_placement(engine, name) if kind == "pod" and "node" in answer else answer
    namespace, _, short_name = name.partition("/")
    subject = (
        {"pod": {"namespace": namespace, "name": short_name}} if kind == "pod" else {"subject": question._asdict()}
    )
    unknown = {"cluster": cluster, **subject, "state": "unknown", **(engine.troubles() if engine else {})}
    if engine and kind == "pod" and name in names_in(engine, "gang"):  # the list of waiting workloads shows such names
        unknown["isGang"] = True
    return unknown | {"clusters": sorted(engines), "similar": suggest(engines, question)}


def _kept_placement(engine: Engine, key: str) -> Json:
    """Only the records say which pod a moved one replaces."""
    choice = engine.cluster.pods[key].choice
    return {"placement": describe_choice(choice)} if choice and not choice.moved_from else {}


def _only(names: Iterable[str]) -> str | None:
    first, *others = list(names) or [""]
    return None if others else first
