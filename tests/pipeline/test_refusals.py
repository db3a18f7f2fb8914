"""What stops a command: one line, and a status that says so."""

import asyncio
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.errors import GroupCoordinatorNotAvailableError
from aiokafka.protocol.admin import CreateAclsRequest

from streams.demo.manifests import node, pod
from streams.demo.processes import free_ports
from streams.kube.bridge.upgrades import WorkerUpgrades
from streams.pipeline.journal.formats import FORMAT
from tests.pipeline.installation import PARTITIONS, Installation, eventually, moorline

TICK = b'{"cluster":"default"}'


def only_line(result):
    """Of those that are not the worker's log of its progress."""
    assert result.returncode == 2, result.stderr
    (line,) = [line for line in result.stderr.decode().splitlines() if " INFO " not in line]
    return line


def run_worker(installation, partitions=PARTITIONS, flags=()):
    return installation.run("worker", "--partitions", partitions, "--http", f"127.0.0.1:{free_ports(1)[0]}", *flags)


@pytest.fixture
def closed_port():
    """Bound, so that it is ours, but not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.mark.parametrize("command", [["worker"], ["produce", "-"], ["tail"], ["export"]], ids=lambda words: words[0])
def test_an_unreachable_broker(command, closed_port):
    variables = {"MOORLINE_BROKER": closed_port, "MOORLINE_HTTP": f"127.0.0.1:{free_ports(1)[0]}"}
    line = only_line(moorline(*command, env=os.environ | variables))
    assert line == f"moorline: cannot reach a Kafka broker at {closed_port}; is it running?"


@pytest.mark.parametrize(
    ("flag", "value"), [("--broker", "kafka"), ("--http", ":80"), ("--prefix", "a b"), ("--journal-retention", "7")]
)
def test_a_wrong_flag(flag, value, closed_port):
    assert flag in only_line(moorline("worker", "--broker", closed_port, flag, value))


def test_an_http_port_in_use(closed_port):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = moorline("worker", "--broker", closed_port, "--http", f"127.0.0.1:{taken.getsockname()[1]}")
    assert "cannot listen on" in only_line(result)


def test_one_broker_with_kafkas_default_replication(own_broker):
    defaults = {"transaction.state.log.replication.factor": "3", "transaction.state.log.min.isr": "2"}
    with own_broker(defaults) as broker:
        line = only_line(run_worker(Installation(broker, "lone.")))
    assert "has 1 broker(s), but transaction.state.log.min.isr=2, transaction.state.log.replication.factor=3;" in line


def test_another_number_of_partitions(installation):
    installation.create_topics()
    assert "journal has 2 partitions, but --partitions is 3" in only_line(run_worker(installation, 3))


@pytest.mark.parametrize("topic", ["journal", "scheduler-objects-changelog"])
def test_a_newer_format(installation, topic):
    installation.create_topics()
    installation.send(topic, TICK, key=b"k", headers=[("format", b"%d" % (FORMAT + 1))])

    assert f"has format {FORMAT + 1}, but this release reads format {FORMAT}" in only_line(run_worker(installation))
    assert installation.read("scheduler-progress-changelog") == []


def test_a_journal_whose_start_is_gone(installation):
    async def delete_the_first_record():
        async with installation.connection.admin() as admin:
            await admin.delete_records({TopicPartition(installation.topics.journal, 0): RecordsToDelete(1)})

    installation.create_topics()
    installation.send("journal", TICK, TICK, headers=[("format", b"1")])
    asyncio.run(delete_the_first_record())

    assert "the journal has a gap: offset 0" in only_line(run_worker(installation))
    exported = installation.run("export")
    assert "the start of the journal is gone" in only_line(exported)
    assert exported.stdout == b""


def test_a_table_of_records_that_moorline_did_not_write(installation):
    installation.create_topics()
    installation.send("decisions", {"kind": "Decision"})
    assert "did not write" in only_line(installation.run("tail", "--no-follow", "--output", "table"))


# Kafka's own numbers.
TOPIC, GROUP, TRANSACTIONAL_ID = 2, 3, 5
ALL, READ, WRITE, DESCRIBE = 2, 3, 4, 8
DENY, ALLOW = 2, 3
PREFIXED = 4

WITH_ACLS = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
}


async def deny(installation, resource, name, operation):
    async with installation.connection.admin() as admin:
        for rule in ((ALL, ALLOW), (operation, DENY)):
            request = CreateAclsRequest(resource, installation.prefix + name, PREFIXED, "User:ANONYMOUS", "*", *rule)
            await admin._send_request(request)


def test_what_kafka_will_always_refuse_ends_the_worker(own_broker):
    """One test, so that the cases share a broker and wait side by side."""
    cases = [
        ((TOPIC, "pods", READ), (), "TopicAuthorizationFailed"),
        ((TOPIC, "journal", WRITE), (), "TopicAuthorizationFailed"),
        ((TRANSACTIONAL_ID, "scheduler", WRITE), (), "TransactionalIdAuthorizationFailed"),
        ((GROUP, "scheduler", READ), (), "GroupAuthorizationFailed"),
        (None, ("--session-timeout", 3), "--session-timeout"),
    ]

    def refusal(number):
        rule, flags, _ = cases[number]
        installation = Installation(broker, f"case-{number}.")
        installation.create_topics()
        installation.send("pods", node("n1"), pod("web"))
        if rule:
            asyncio.run(deny(installation, *rule))
        return only_line(run_worker(installation, flags=flags))

    with own_broker(WITH_ACLS) as broker, ThreadPoolExecutor(len(cases)) as threads:
        lines = list(threads.map(refusal, range(len(cases))))
    for line, (*_, cause) in zip(lines, cases, strict=True):
        assert line.startswith("moorline: Kafka refuses to") and cause in line


def test_a_bridge_that_may_not_see_the_workers_group_warns_once_and_goes_on(own_broker, caplog):
    def warnings():
        with suppress(GroupCoordinatorNotAvailableError):  # until the broker has the new rule
            asyncio.run(upgrades.note_releases())
        return [message for message in caplog.messages if "restart the bridge after upgrading" in message]

    with own_broker(WITH_ACLS) as broker:
        installation = Installation(broker, "closed.")
        upgrades = WorkerUpgrades(installation.connection, installation.topics)
        asyncio.run(deny(installation, GROUP, "scheduler", DESCRIBE))
        eventually(warnings)
        assert len(warnings()) == 1
