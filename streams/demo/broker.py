"""A real Kafka broker for the length of a `with` block."""

from contextlib import AbstractContextManager
from typing import Protocol

from streams.demo.container_broker import container_broker, docker_answers
from streams.demo.jar_broker import jar_broker, jars_can_run


class NoBroker(Exception):
    """This machine has no way to run Kafka."""


class Broker(Protocol):
    @property
    def address(self) -> str:
        """HOST:PORT, on loopback."""

    @property
    def description(self) -> str: ...

    def console_producer(self) -> list[str]:
        """The command that runs Kafka's console producer against it, but for `--topic`. May raise ServerFailed."""


def throwaway_broker(*, as_server: bool = False) -> AbstractContextManager[Broker]:
    """Raises NoBroker at once; entering the block raises ServerFailed if Kafka does not start.

    `as_server` is for measurements: the broker starts slowly, and runs as it would in production.
    """
    if docker_answers():
        return container_broker()
    if jars_can_run():
        return jar_broker(as_server=as_server)
    raise NoBroker("Kafka needs a running Docker engine, or Java 17 and Maven, and this machine has neither")
