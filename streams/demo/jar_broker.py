"""Apache Kafka run straight from its Maven jars, for machines with no Docker engine."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from streams.demo.processes import LOOPBACK, Server, free_ports, scratch_folder

KAFKA_VERSION = "4.1.1"

_CLUSTER_ID = "bW9vcmxpbmUta2Fma2EtMQ"  # any 16 bytes, in base64

_POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.moorline</groupId><artifactId>throwaway-broker</artifactId><version>1</version>
  <dependencies>{}</dependencies>
</project>
"""
# What Maven fetches for each folder of the cache. The console producer needs no jar that the broker lacks, but its own.
_DEPENDENCIES = {
    "kafka": f"""
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
    """,
    "kafka-tools": f"""
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka-tools</artifactId><version>{KAFKA_VERSION}</version>
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
    """,
}

# A broker that lives for minutes gains more from a quick start than from the optimising compiler.
_QUICK_START_FLAGS = ("-Xms128m", "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
# As Kafka's own start script sets them. The serial collector stops a busy broker for 50 ms or more every few seconds.
_SERVER_FLAGS = ("-Xms1G", "-Xmx1G", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35")

SINGLE_BROKER_PROPERTIES = {
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "group.initial.rebalance.delay.ms": "0",
    "auto.create.topics.enable": "false",
    "log.cleaner.dedupe.buffer.size": str(16 << 20),
    "log.index.size.max.bytes": str(1 << 20),
}


class JarBroker:
    """Keeps its address and its data from one start to the next."""

    description = f"Apache Kafka {KAFKA_VERSION}, from its Maven jars"

    def __init__(self, folder: Path, properties: Mapping[str, str], *, as_server: bool = False) -> None:
        port, controller_port = free_ports(2)
        self.address = f"{LOOPBACK}:{port}"
        self.data_folder = folder / "data"
        self._folder = folder
        self._jvm_flags = (*(_SERVER_FLAGS if as_server else _QUICK_START_FLAGS), "-XX:-UsePerfData")
        self._settings = folder / "server.properties"
        self._server: Server | None = None
        own = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "controller.quorum.voters": f"1@{LOOPBACK}:{controller_port}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{LOOPBACK}:{controller_port}",
            "advertised.listeners": f"PLAINTEXT://{self.address}",
            "log.dirs": str(self.data_folder),
            # After a kill, the broker cannot register again until its last session has timed out.
            "broker.heartbeat.interval.ms": "500",
            "broker.session.timeout.ms": "4000",
        }
        settings = {**own, **SINGLE_BROKER_PROPERTIES, **properties}
        self._settings.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))

    def start(self) -> None:
        """Returns once the broker serves clients."""
        if not self.data_folder.exists():
            with self._java("kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", self._settings) as tool:
                tool.wait_for_success()
        server = self._server = self._java("kafka.Kafka", self._settings)
        server.wait_until(lambda: b"Kafka Server started" in server.log.read_bytes())

    def stop(self, grace_seconds: float = 0) -> None:
        """With no grace, this is a crash."""
        if self._server:
            self._server.stop(grace_seconds)
            self._server = None

    def restart(self, grace_seconds: float = 0) -> None:
        self.stop(grace_seconds)
        self.start()

    def console_producer(self) -> list[str]:
        """Maven has Kafka's tools without their scripts, so this writes the one that is wanted."""
        jars = os.pathsep.join(str(_fetch_jars(name) / "*") for name in _DEPENDENCIES)
        java = ["java", *_QUICK_START_FLAGS, "-XX:-UsePerfData", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        command = shlex.join([*java, "-cp", jars, "org.apache.kafka.tools.ConsoleProducer"])
        script = self._folder / "kafka-console-producer.sh"
        script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        script.chmod(0o700)
        return [str(script), "--bootstrap-server", self.address]

    def _java(self, *arguments: str | Path) -> Server:
        return Server(["java", *self._jvm_flags, "-cp", _fetch_jars() / "*", *arguments], self._folder / "kafka.log")


@contextmanager
def jar_broker(properties: Mapping[str, str] | None = None, *, as_server: bool = False) -> Iterator[JarBroker]:
    """A running broker; `properties` are laid over its server.properties."""
    with scratch_folder("kafka") as folder:
        broker = JarBroker(folder, properties or {}, as_server=as_server)
        try:
            broker.start()
            yield broker
        finally:
            broker.stop()


def jars_can_run() -> bool:
    return bool(shutil.which("java") and (_jar_folder().is_dir() or shutil.which("mvn")))


def _jar_folder(name: str = "kafka") -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "moorline" / f"{name}-{KAFKA_VERSION}"


def _fetch_jars(name: str = "kafka") -> Path:
    import fcntl  # not on Windows, which can still use Docker or no broker

    jars = _jar_folder(name)
    if jars.is_dir():
        return jars
    jars.parent.mkdir(parents=True, exist_ok=True)
    # Maven's own repository is not safe for two downloads at once.
    with (jars.parent / "download.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.is_dir():
            _download(_DEPENDENCIES[name], jars)
    return jars


def _download(dependencies: str, jars: Path) -> None:
    with scratch_folder("download", jars.parent) as folder:
        pom, fetched = folder / "pom.xml", folder / "jars"
        pom.write_text(_POM.format(dependencies))
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={fetched}"]
        with Server(["mvn", "--batch-mode", "--quiet", "--file", str(pom), *goal], folder / "maven.log") as maven:
            maven.wait_for_success()
        fetched.rename(jars)  # so the cache is whole or absent
