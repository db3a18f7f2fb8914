"""What `why` is asked about."""

from typing import Any, NamedTuple

from streams.model.base.limits import MOST_NAME_CHARACTERS
from streams.model.base.objects import read_pod_key

Json = dict[str, Any]

KINDS = ("pod", "gang", "quota")

_LONGEST_NAME = 4 * MOST_NAME_CHARACTERS  # a Workload's gang is named after several things


class Question(NamedTuple):
    kind: str
    name: str  # a pod's or a gang's begins with its namespace


def read_question(kind: str, text: str) -> Question:
    """From what a person types. Raises ValueError."""
    if kind == "pod":
        return Question(kind, read_pod_key(text))
    if len(text) > _LONGEST_NAME or not (text.isprintable() and all(text.split("/"))):
        form = "NAMESPACE/NAME" if kind == "gang" else "a quota's name"
        raise ValueError(f"must be {form}, in at most {_LONGEST_NAME:,} printable characters")
    return Question(kind, f"default/{text}" if kind == "gang" and "/" not in text else text)


def question_of(answer: Json) -> Question:
    if "subject" in answer:
        return Question(answer["subject"]["kind"], answer["subject"]["name"])
    return Question("pod", "{namespace}/{name}".format(**answer["pod"]))


def clusters_having(unknown: Json) -> list[str]:
    """Those that have the very name that the asked cluster lacks."""
    kind, name = question_of(unknown)
    return [each["cluster"] for each in unknown["similar"] if each[kind] == name]
