"""Kafka in a container, through testcontainers."""

import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from streams.demo.jar_broker import SINGLE_BROKER_PROPERTIES
from streams.demo.processes import LOOPBACK, ServerFailed, free_ports, run_if_killed

_IMAGE = "confluentinc/cp-kafka:7.6.0"  # the one whose start script testcontainers is written for
_INNER_ADDRESS = "localhost:9092"  # of the listener that testcontainers sets up for use inside the container
_REMOVE = "import docker, sys; docker.from_env().api.remove_container(sys.argv[1], force=True, v=True)"


@dataclass(frozen=True)
class ContainerBroker:
    address: str
    name: str
    description: str = f"Kafka in a container ({_IMAGE})"

    def console_producer(self) -> list[str]:
        return ["docker", "exec", "-i", self.name, "kafka-console-producer", "--bootstrap-server", _INNER_ADDRESS]


def docker_answers() -> bool:
    import docker

    try:
        with closing(docker.from_env(timeout=5)) as client:
            return bool(client.ping())
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def container_broker() -> Iterator[ContainerBroker]:
    from docker.errors import DockerException

    name = f"moorline-kafka-{uuid.uuid4().hex[:8]}"
    (port,) = free_ports(1)
    container = _describe_container(name, port)
    with run_if_killed(sys.executable, "-c", _REMOVE, name):
        try:
            _start(container)
            yield ContainerBroker(f"{LOOPBACK}:{port}", name)
        finally:
            with suppress(DockerException):  # it may never have been created
                container.stop()


def _describe_container(name: str, port: int) -> Any:
    from testcontainers.community.kafka import KafkaContainer
    from testcontainers.core.config import testcontainers_config

    # Its reaper would listen on every interface; run_if_killed does that job.
    testcontainers_config.ryuk_disabled = True
    container: Any = KafkaContainer(_IMAGE).with_kraft().with_name(name)
    # with_bind_ports takes no address. The broker advertises whatever the two getters say.
    container.ports = {str(container.port): (LOOPBACK, port)}
    container.get_container_host_ip = lambda: LOOPBACK
    container.get_exposed_port = lambda _: port
    for key, value in SINGLE_BROKER_PROPERTIES.items():
        container.with_env("KAFKA_" + key.upper().replace(".", "_"), value)
    return container


def _start(container: Any) -> None:
    from docker.errors import DockerException

    try:
        container.start(timeout=120)
    except (DockerException, OSError, RuntimeError) as error:
        raise ServerFailed(f"the container of {_IMAGE} did not start: {error}") from error
