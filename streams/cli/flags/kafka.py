"""The flags of every command that reaches a broker, and one line for whatever goes wrong there."""

from __future__ import annotations

import functools
import logging
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from streams.cli.flags.environment import flag
from streams.cli.flags.security import security_flags
from streams.cli.messages import CANNOT_RUN, say
from streams.kafka.topics import DEFAULT_PREFIX, MAX_CLUSTER_BYTES, Topics

if TYPE_CHECKING:
    from streams.kafka.security import Security

_Command = Callable[..., None]


def split_address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+)):([0-9]{1,5})", text.strip())
    if match is None or not 0 < int(match[3]) < 65536:
        raise click.BadParameter(f"{text!r} is not HOST:PORT.")
    return match[1] or match[2], int(match[3])


def check_cluster(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    if name is not None and not (name.isprintable() and 0 < len(name.encode()) <= MAX_CLUSTER_BYTES):
        raise click.BadParameter(f"a cluster's name is printable text of 1 to {MAX_CLUSTER_BYTES} bytes.")
    return name


def _check_broker(context: click.Context, parameter: click.Parameter, text: str) -> str:
    for server in text.split(","):
        split_address(server)
    return text


def _check_prefix(context: click.Context, parameter: click.Parameter, text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{0,200}", text):
        raise click.BadParameter("Kafka takes only letters, digits, '.', '_' and '-' here, and 200 at most.")
    return text


def kafka_flags(command: _Command) -> _Command:
    """Adds the flags, and calls the command with a `connection` and `topics` made from them."""

    @flag("--broker", required=True, metavar="HOST:PORT", callback=_check_broker, help="Several take commas between.")
    @flag("--prefix", default=DEFAULT_PREFIX, callback=_check_prefix, help="What the names of topics start with.")
    @security_flags
    @functools.wraps(command)
    def connected(broker: str, prefix: str, security: Security, **others: Any) -> None:
        from aiokafka.errors import KafkaError

        from streams.kafka.connection import Connection, KafkaProblem

        # The clients log every retry, and futures that they abandon. What matters of it is raised.
        for name in ("aiokafka", "asyncio"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            return command(connection=Connection(broker, security), topics=Topics(prefix), **others)
        except KafkaProblem as problem:
            say(f"moorline: {problem}")
        except (KafkaError, TimeoutError) as error:
            say(f"moorline: Kafka at {broker} failed: {str(error) or 'it stopped answering'}")
        raise click.exceptions.Exit(CANNOT_RUN)

    return connected
