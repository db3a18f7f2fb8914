"""Plain lines for the standard streams. Names and messages come from users, so none may steer the terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from streams.policy import Config

DEAD_LETTERS = 1
CANNOT_RUN = 2

# Takes one batch's records, each as JSON.
Writer = Callable[[list[bytes]], None]


def printable(text: str) -> str:
    """Spells out line breaks, escapes and other control characters."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def write_lines(lines: list[bytes]) -> None:
    sys.stdout.buffer.write(b"\n".join(lines) + b"\n")
    sys.stdout.buffer.flush()


def say(line: str) -> None:
    # Not click.echo: a progress display replaces sys.stderr to keep such lines above itself.
    print(printable(line), file=sys.stderr, flush=True)


def warn(line: str) -> None:
    say(f"warning: {line}")


def stop(faults: Iterable[str]) -> NoReturn:
    for fault in faults:
        say(fault)
    raise click.exceptions.Exit(CANNOT_RUN)


@contextmanager
def stopping_at_bad_files() -> Iterator[None]:
    """Surrounds a replay, whose files may be unreadable or hold a wrong configuration."""
    from streams.model.files.documents import UnreadableFile
    from streams.policy import ConfigError

    try:
        yield
    except ConfigError as error:
        stop(error.faults)
    except UnreadableFile as error:
        stop([str(error)])


def load_config_or_stop(path: str) -> Config:
    """Prints a configuration's warnings, or its faults and then ends the command with exit status 2."""
    from streams.policy import ConfigError, load_config

    try:
        config = load_config(path)
    except ConfigError as error:
        stop(error.faults)
    for warning in config.warnings:
        warn(warning)
    return config
