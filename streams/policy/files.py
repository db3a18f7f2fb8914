"""Finds the one KubeSchedulerConfiguration of a file: bare, among other documents, or inside a ConfigMap."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import orjson

from streams.model.base.faults import quote
from streams.model.files.documents import Document, UnreadableFile, read_documents, split_documents
from streams.policy.config import KIND, Config, ConfigError, check_config
from streams.policy.shipped import shipped_policies

_Object = dict[str, Any]


def load_config(path: str | os.PathLike[str]) -> Config:
    """Reads a file, or else a shipped policy: `gpu`, or `gpu:moorline` for that profile alone.

    Raises ConfigError, also for an unreadable file.
    """
    name = os.fspath(path)
    shipped = {} if _names_a_file(name) else shipped_policies()
    policy, _, scheduler_name = name.partition(":")
    try:
        config = find_config(read_documents(os.fspath(shipped.get(policy, name))), name)
    except UnreadableFile as error:
        hint = f"; the shipped policies are {', '.join(shipped)}" if shipped else ""
        raise ConfigError([f"{error}{hint}"]) from None
    return _with_one_profile(config, scheduler_name, name) if policy in shipped and scheduler_name else config


def _with_one_profile(config: Config, scheduler_name: str, name: str) -> Config:
    document = orjson.loads(config.json)
    profiles = {profile["schedulerName"]: profile for profile in document["profiles"]}
    if scheduler_name not in profiles:
        raise ConfigError([f"{name}: no such profile; this policy has {', '.join(profiles)}"])
    return check_config(document | {"profiles": [profiles[scheduler_name]]})


def _names_a_file(name: str) -> bool:
    """A folder does not count: many a repository has one called `services`."""
    return name == "-" or os.sep in name or (os.path.lexists(name) and not os.path.isdir(name))


def find_config(documents: Iterable[Document], name: str) -> Config:
    found: list[_Object] = []
    unreadable: list[str] = []
    documents = list(documents)
    repeats = _repeated_keys(documents, name)
    for manifest in _manifests(documents, name, unreadable):
        if manifest.get("kind") == KIND:
            found.append(manifest)
        for key, text in _embedded_texts(manifest).items():
            where = f"{name}: data.{key}"
            try:
                embedded = list(split_documents(text, where))
            except UnreadableFile as error:
                unreadable.append(str(error))
                continue
            found += [each for each in _manifests(embedded, where, unreadable) if each.get("kind") == KIND]
            repeats += _repeated_keys(embedded, where)
    if not found:
        # What could not be parsed is then the likely cause. Otherwise it was some other text.
        raise ConfigError([*unreadable, f"{name}: holds no {KIND}, bare or in a ConfigMap"])
    if len(found) > 1:
        raise ConfigError([f"{name}: must hold exactly one {KIND}, and holds {len(found)}"])
    try:
        config = check_config(found[0])
    except ConfigError as error:
        raise ConfigError(repeats + error.faults) from None
    if repeats:
        raise ConfigError(repeats)
    return config


def is_about_config(document: Document) -> bool:
    """Whether this is a configuration or a ConfigMap that seems to hold one, valid or not."""
    return KIND.encode() in document.json and any(
        manifest.get("kind") == KIND or _embedded_texts(manifest) for manifest in _manifests([document], "", [])
    )


def _repeated_keys(documents: list[Document], name: str) -> list[str]:
    """The later value would silently undo the earlier. Other manifests in the file are not Moorline's concern."""
    return [
        f"{name}:{line}: the key {quote(key)} is given twice"
        for document in filter(is_about_config, documents)
        for line, key in (*document.repeated_keys, *_repeated_json_keys(document))
    ]


def _repeated_json_keys(document: Document) -> list[tuple[int, str]]:
    """Each with the line on which the document starts."""
    repeated: list[tuple[int, str]] = []

    def note(pairs: list[tuple[str, object]]) -> None:
        repeated.extend((document.line, key) for key, times in Counter(key for key, _ in pairs).items() if times > 1)

    with suppress(RecursionError):  # check_config names that fault
        json.loads(document.json, object_pairs_hook=note)
    return repeated


def _manifests(documents: Iterable[Document], name: str, unreadable: list[str]) -> Iterator[_Object]:
    for document in documents:
        try:
            value = orjson.loads(document.json)
        except orjson.JSONDecodeError as error:
            unreadable.append(f"{name}:{document.line}: not JSON: {error.msg}")
            continue
        items = value.get("items") if isinstance(value, dict) else None
        is_list = isinstance(items, list) and value.get("kind") != KIND
        yield from (item for item in (value["items"] if is_list else [value]) if isinstance(item, dict))


def _embedded_texts(manifest: _Object) -> dict[str, str]:
    data = manifest.get("data")
    if manifest.get("kind") != "ConfigMap" or not isinstance(data, dict):
        return {}
    return {key: text for key, text in data.items() if isinstance(text, str) and KIND in text}
