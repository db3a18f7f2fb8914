"""Validates a file, be it a configuration, events or both, without scheduling anything."""

from collections import Counter
from dataclasses import dataclass, field

from streams.model.base.objects import object_key
from streams.model.events import PolicyChange, Rejected
from streams.model.files.documents import Document, UnreadableFile, read_documents
from streams.policy import ConfigError, find_config, is_about_config
from streams.replay.inputs import Input, check_policy_change, read_input


@dataclass(slots=True)
class FileCheck:
    """Each message names the file."""

    has_config: bool = False
    events: int = 0  # readable or not
    skipped: Counter[str] = field(default_factory=Counter)  # by kind
    faults: list[str] = field(default_factory=list)  # each would stop the program
    dead_letters: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def check_file(file: str) -> FileCheck:
    check = FileCheck()
    config_documents = []
    try:
        for document in read_documents(file):
            if is_about_config(document):
                config_documents.append(document)
            else:
                _check_events(read_input(file, document), check)
    except UnreadableFile as error:
        check.faults.append(str(error))
    if config_documents:
        _check_config(config_documents, file, check)
    elif not (check.events or check.faults):
        check.faults.append(f"{file}: holds no KubeSchedulerConfiguration and no event that Moorline reads")
    return check


def _check_events(item: Input, check: FileCheck) -> None:
    is_tick = item.parsed.time_us is not None and not (item.parsed.events or item.parsed.skipped)
    check.events += len(item.parsed.events) + is_tick
    check.skipped.update(item.parsed.skipped)
    for event in item.parsed.events:
        if isinstance(event, Rejected):
            # A List's items all have its line.
            subject = event.subject if len(item.parsed.events) > 1 else None
            which = f"{subject.kind} {object_key(subject.namespace, subject.name)}" if subject else ""
            check.dead_letters.append(": ".join(filter(None, (item.place, which, event.field, event.message))))
        elif isinstance(event, PolicyChange):
            try:
                check.warnings += check_policy_change(event, item.place)
            except ConfigError as error:
                check.faults += error.faults


def _check_config(documents: list[Document], file: str, check: FileCheck) -> None:
    check.has_config = True
    try:
        check.warnings += [f"{file}: {warning}" for warning in find_config(documents, file).warnings]
    except ConfigError as error:
        check.faults += [fault if fault.startswith(f"{file}:") else f"{file}: {fault}" for fault in error.faults]
