"""Names that are like an unknown one. Each suggestion has a `cluster`, and the name under its kind, such as `pod`."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import islice

from streams.engine.engine import Engine
from streams.engine.explain.summary import subject_names
from streams.replay.why.question import Json, Question

_MOST_SUGGESTED = 5
_MOST_COMPARED = 200  # names, for each piece of the name that is looked for
_LEAST_LIKENESS = 0.6


def names_in(engine: Engine, kind: str) -> Collection[str]:
    return engine.cluster.pods if kind == "pod" else subject_names(engine.cluster, kind)


def suggest(engines: Mapping[str, Engine], question: Question) -> list[Json]:
    return most_similar(question, _candidates(engines, question))


def most_similar(question: Question, candidates: Iterable[Json]) -> list[Json]:
    kind, name = question.kind, _without_namespace(question.name)

    def likeness(candidate: Json) -> float:
        other = _without_namespace(candidate[kind])
        return max(SequenceMatcher(None, name, other).ratio(), _LEAST_LIKENESS if name in other else 0)

    ranked = sorted(
        {(-likeness(each), each[kind] != question.name, each["cluster"], each[kind]) for each in candidates}
    )
    alike = [{"cluster": cluster, kind: other} for unlike, _, cluster, other in ranked if -unlike >= _LEAST_LIKENESS]
    return alike[:_MOST_SUGGESTED]


def _candidates(engines: Mapping[str, Engine], question: Question) -> Iterator[Json]:
    """Comparing every name would take seconds. Most slips leave one half of the name as it was."""
    for cluster, engine in engines.items():
        if question.name in names_in(engine, question.kind):  # however many namespaces have one like it
            yield {"cluster": cluster, question.kind: question.name}
    name = _without_namespace(question.name)
    half = max(1, len(name) // 2)
    pieces = (name, name[:half], name[half:], "")
    tests = [(str.endswith, f"/{name}"), *((str.__contains__, piece) for piece in pieces)]
    for matches, piece in tests:
        found = (
            {"cluster": cluster, question.kind: other}
            for cluster, engine in engines.items()
            for other in names_in(engine, question.kind)
            if matches(other, piece)
        )
        yield from islice(found, _MOST_COMPARED)


def _without_namespace(name: str) -> str:
    return name.split("/", 1)[-1]
