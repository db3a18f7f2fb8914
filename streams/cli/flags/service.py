"""The flags that `moorline bridge` and `moorline binder` share."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable
from typing import Any

import click

from streams.cli.flags.environment import flag
from streams.cli.flags.kafka import check_cluster, kafka_flags, split_address
from streams.cli.logs import start_logging
from streams.cli.messages import stop
from streams.kafka.topics import DEFAULT_CLUSTER

_Command = Callable[..., None]


def service_flags(port: int) -> Callable[[_Command], _Command]:
    """Adds the flags, starts the log, and calls the command with `settings` made from them."""

    def decorate(command: _Command) -> _Command:
        @kafka_flags
        @flag("--kubeconfig", metavar="FILE", help="Default: $KUBECONFIG, the in-cluster account, ~/.kube/config.")
        @flag("--context", metavar="NAME", help="The kubeconfig's context. Default: its current one at start.")
        @flag("--cluster", default=DEFAULT_CLUSTER, metavar="NAME", callback=check_cluster, help="Its name on Kafka.")
        @flag(
            "--http",
            default=f"127.0.0.1:{port}",
            metavar="HOST:PORT",
            callback=lambda _context, _parameter, text: split_address(text),
            help="Where to serve /metrics, /healthz and /readyz.",
        )
        @flag(
            "--session-timeout", default=6, type=click.IntRange(3, 30), help="Seconds until a silent copy is replaced."
        )
        @flag("--verbose", is_flag=True, help="Also log each refusal, and what the Kafka clients do.")
        @functools.wraps(command)
        def configured(verbose: bool, **flags: Any) -> None:
            from streams.kube.service import CannotStart, Settings

            start_logging(verbose)
            logging.getLogger("streams.kube").setLevel(logging.DEBUG if verbose else logging.INFO)
            logging.getLogger("kubernetes_asyncio").setLevel(logging.CRITICAL)  # it logs what it also raises
            shared = ("connection", "topics", "cluster", "kubeconfig", "context", "http", "session_timeout")
            settings = Settings(*(flags.pop(name) for name in shared))
            try:
                command(settings, **flags)
            except CannotStart as error:
                stop([f"moorline: {error}"])

        return configured

    return decorate
