"""The documents of a file, parsed into events."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import orjson

from streams.model.codec.generated_names import GeneratedNames
from streams.model.codec.reading import Parsed
from streams.model.events import PolicyChange
from streams.model.files.documents import Document, describe_empty, read_documents
from streams.model.records import Source
from streams.policy import ConfigError, check_config

DEFAULT_CLUSTER = "default"


class Input(NamedTuple):
    file: str
    document: Document
    parsed: Parsed

    @property
    def cluster(self) -> str:
        return self.parsed.cluster or DEFAULT_CLUSTER

    @property
    def place(self) -> str:
        return f"{self.file}:{self.document.line}"


def read_input(file: str, document: Document, names: GeneratedNames | None = None) -> Input:
    """`names` has read the documents before this one, if there are any."""
    _, parsed = (names or GeneratedNames()).read(document.json, Source(file=file, line=document.line), DEFAULT_CLUSTER)
    return Input(file, document, parsed)


def read_inputs(file: str, names: GeneratedNames, warn: Callable[[str], None]) -> Iterator[Input]:
    """Raises UnreadableFile."""
    document = None
    for document in read_documents(file):
        yield read_input(file, document, names)
    if document is None:
        warn(describe_empty(file))


def check_policy_change(change: PolicyChange, place: str) -> list[str]:
    """Returns the warnings of a POLICY event, or raises ConfigError. Both say where the event stands."""
    if change.config is None:
        return []
    try:
        config = check_config(orjson.loads(change.config))
    except orjson.JSONDecodeError as error:
        raise ConfigError([f"{place}: config: not JSON: {error.msg}"]) from None
    except ConfigError as error:
        raise ConfigError([f"{place}: {fault}" for fault in error.faults]) from None
    return [f"{place}: {warning}" for warning in config.warnings]
