"""`moorline worker`."""

from __future__ import annotations

import os
import re
import socket
from typing import TYPE_CHECKING

import click

from streams.cli.flags.environment import flag
from streams.cli.flags.kafka import kafka_flags, split_address
from streams.cli.flags.worker import DEFAULT_ADDRESS, token_flag
from streams.cli.logs import start_logging
from streams.cli.messages import load_config_or_stop, stop, warn

if TYPE_CHECKING:
    from streams.kafka.connection import Connection
    from streams.kafka.topics import Topics
    from streams.pipeline.http_token import HttpToken

_UNITS_MS = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}


def _read_retention(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    return -1 if text == "forever" else _read_ms(text, ", nor 'forever'")


def _read_ms(text: str, other_forms: str = "") -> int:
    if match := re.fullmatch(r"([1-9][0-9]{0,8})([smhd])", text):
        return int(match[1]) * _UNITS_MS[match[2]]
    raise click.BadParameter(f"{text!r} is not a time such as 90m, 36h or 7d{other_forms}.")


def _check_retentions(journal_ms: int, checkpoints_ms: int | None, interval_ms: int) -> None:
    if 0 <= journal_ms <= interval_ms:
        warn("--checkpoint-interval is not shorter than --journal-retention, so at times there will be no history")
    if checkpoints_ms is not None and checkpoints_ms >= 0 and not 0 <= journal_ms < checkpoints_ms:
        raise click.UsageError("--checkpoint-retention must be longer than --journal-retention.")


def _advertised_url(advertise: tuple[str, int] | None, http: tuple[str, int]) -> str:
    host, port = advertise or http
    if host in ("0.0.0.0", "::"):
        host = _own_address()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _own_address() -> str:
    """In a container the host's name stands for its address, but other containers cannot look it up."""
    try:
        return str(socket.getaddrinfo(socket.gethostname(), None)[0][4][0])
    except OSError:
        return socket.gethostname()


@click.command("worker", short_help="Schedule the pods that arrive on Kafka.")
@kafka_flags
@flag("--config", metavar="FILE", help="A KubeSchedulerConfiguration, or a shipped policy: gpu or services.")
@flag(
    "--http",
    default=DEFAULT_ADDRESS,
    metavar="HOST:PORT",
    callback=lambda _context, _parameter, text: split_address(text),
    help="Where to serve the page, its JSON routes, /metrics, /healthz and /readyz.",
)
@token_flag("Holds a token that /why, /status and /lists then want, since they name every tenant's pods.")
@flag(
    "--advertise",
    metavar="HOST:PORT",
    callback=lambda _context, _parameter, text: split_address(text) if text else None,
    help="Where the other workers reach --http. Default: that address, or this host's if it is a wildcard.",
)
@flag("--partitions", default=4, type=click.IntRange(1, 1000), help="Of each topic. It can never change.")
@flag("--replication-factor", type=click.IntRange(1, 100), help="Of new topics. Default: 3, or one for each broker.")
@flag("--journal-retention", default="7d", metavar="TIME", callback=_read_retention, help="Of a new journal.")
@flag(
    "--checkpoint-interval",
    default="1h",
    metavar="TIME",
    callback=lambda _context, _parameter, text: _read_ms(text),
    help="How often to write the state from which a history can start.",
)
@flag(
    "--checkpoint-retention",
    metavar="TIME",
    callback=_read_retention,
    help="Of a new checkpoints topic. Default: a day longer than the journal's.",
)
@flag("--session-timeout", default=6, type=click.IntRange(3, 30), help="Seconds until a silent worker is replaced.")
@flag("--no-spare", is_flag=True, help="Keep no copy of other workers' clusters: less memory, and a slower takeover.")
@flag("--shadow", is_flag=True, help="Place nothing; judge the nodes that another scheduler chooses.")
@flag("--verbose", is_flag=True, help="Also log what Faust and the Kafka clients do.")
def command(
    connection: Connection,
    topics: Topics,
    config: str | None,
    http: tuple[str, int],
    http_token: HttpToken,
    advertise: tuple[str, int] | None,
    partitions: int,
    replication_factor: int | None,
    journal_retention: int,
    checkpoint_interval: int,
    checkpoint_retention: int | None,
    session_timeout: int,
    no_spare: bool,
    shadow: bool,
    verbose: bool,
) -> None:
    """Read events from Kafka, place pods, and send the decisions back. Missing topics are created.

    Workers with the same prefix share the clusters among them, and take over from one another.
    """
    # Before NumPy loads. The engine's vectors are too short to share out, and waiting threads would only spin.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    _check_retentions(journal_retention, checkpoint_retention, checkpoint_interval)
    config_json = None if config is None else load_config_or_stop(config).json

    from streams.kafka.admin import Layout
    from streams.model.events import PolicyChange
    from streams.pipeline.routes.http import CannotListen
    from streams.pipeline.settings import Settings
    from streams.pipeline.worker import run_on_uvloop, run_worker
    from streams.policy import ConfigError

    start_logging(verbose)
    layout = Layout(partitions, replication_factor, journal_retention, checkpoint_retention)
    policy, url = PolicyChange(config_json, shadow), _advertised_url(advertise, http)
    interval_us = checkpoint_interval * 1000
    settings = Settings(
        connection, topics, layout, policy, *http, session_timeout, url, interval_us, not no_spare, http_token
    )
    try:
        run_on_uvloop(run_worker(settings))
    except CannotListen as error:
        stop([f"moorline: {error}"])
    except ConfigError as error:
        stop([f"moorline: this release cannot read a configuration that is stored in Kafka: {'; '.join(error.faults)}"])
