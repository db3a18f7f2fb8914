"""The table of ACLs in docs/kafka.md, on a broker that allows nothing else. Each command logs in with its own token."""

import asyncio
import json
import re
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest
from aiokafka.protocol.admin import CreateAclsRequest, DescribeAclsRequest

from streams.demo.control_plane import ClusterCommand
from streams.demo.jar_broker import jars_can_run
from streams.demo.manifests import bind_result, node, pod
from streams.demo.worker import WorkerProcess
from streams.kafka.admin import Layout, count_partitions, ensure_topics
from streams.kafka.connection import Connection, KafkaProblem
from streams.kafka.security import Security
from streams.kafka.token_file import TokenFile
from streams.kafka.topics import INPUTS, OUTPUTS, Topics
from tests.conftest import skip_loudly
from tests.kafka.secured_broker import make_certificates, new_token, secured_broker
from tests.kube.fixtures import api_server  # noqa: F401
from tests.pipeline.installation import eventually, moorline

PAGE = Path(__file__).parents[2] / "docs/kafka.md"
COMMANDS = ("produce", "pause", "resume", "tail", "export")

# Kafka's own numbers.
RESOURCES = {"topic": 2, "group": 3, "transactional id": 5}
OPERATIONS = {"Read": 3, "Write": 4, "Create": 5, "Describe": 8, "DescribeConfigs": 10}
LITERAL, PREFIXED = 3, 4
ALLOW = 3

AUTHORIZER = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",  # the broker itself, and this test on the open listener
}
LOG_EVERY_VERDICT = "-Dorg.slf4j.simpleLogger.log.kafka.authorizer.logger=debug"
VERDICT = re.compile(r"Principal = User:(\S+) is (\w+) operation = (\w+) from .*? on resource = (\w+):LITERAL:(\S+)")


class Grant(NamedTuple):
    user: str
    resource: str
    names: tuple[str, ...]
    operation: str

    def covers(self, prefix, user, operation, resource, name):
        """The arguments are spelled as in the broker's log."""
        is_own = (self.user, self.operation.upper()) == (user, operation.replace("_", ""))
        return is_own and self.is_on(prefix, resource, name)

    def is_on(self, prefix, resource, name):
        patterns = (re.escape(prefix + each).replace(r"\*", ".*") for each in self.names)
        return self.resource.title().replace(" ", "") == resource and any(re.fullmatch(p, name) for p in patterns)


def documented_grants():
    rows = re.findall(
        r"^\| (`.*) \| (.*) \| (.*) \| (.*) \|$", PAGE.read_text().partition("\n## ACLs")[2], re.MULTILINE
    )
    families = {"inputs": INPUTS, "outputs": OUTPUTS}
    return [
        Grant(command, resource, tuple(families.get(names) or re.findall("`(.*?)`", names)), operation)
        for commands, resource, names, operations in rows
        for command in re.findall("`(.*?)`", commands)
        for operation in operations.split(", ")
    ]


async def allow(address, prefix, grants):
    async with Connection(address).admin() as admin:
        for user, resource, names, operation in grants:
            for name in names:
                pattern = (prefix + name.rstrip("*"), PREFIXED if name.endswith("*") else LITERAL)
                rule = (RESOURCES[resource], *pattern, f"User:{user}", "*", OPERATIONS[operation], ALLOW)
                await admin._send_request(CreateAclsRequest(*rule))
        async with asyncio.timeout(60):  # rules take effect in order, a moment after they are stored
            while not (await admin._send_request(DescribeAclsRequest(*rule))).resources:
                await asyncio.sleep(0.02)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logins")
    make_certificates(folder)
    return folder


@pytest.fixture(scope="module")
def kafka(files):
    if not jars_can_run():
        skip_loudly("a broker with an authorizer needs Java 17 and Maven")
    with secured_broker(files, AUTHORIZER, [LOG_EVERY_VERDICT]) as running:
        yield running


def test_the_documented_acls_suffice_and_each_is_used(kafka, files, prefix, api_server):  # noqa: F811
    def login(command):
        token = files / f"{command}.token"
        token.write_text(new_token(command))
        return [f"--tls-ca-file={files / 'ca.crt'}", "--sasl-mechanism=OAUTHBEARER", f"--sasl-token-file={token}"]

    def run(command, *arguments):
        result = moorline(command, "--broker", kafka.login, "--prefix", prefix, *login(command), *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout.decode()

    def service(command, *flags):
        return ClusterCommand(command, kafka.login, prefix, api_server.kubeconfig, *login(command), *flags)

    def verdicts(kind):
        found = {each for each in VERDICT.findall(kafka.log.read_text()) if each[-1].startswith((prefix, "kafka-"))}
        return {(user, *what) for user, verdict, *what in found if verdict == kind and user != "ANONYMOUS"}

    def unused_grants():
        """Of those on a resource that any client has used, which for a topic means that it exists."""
        allowed = verdicts("Allowed")
        met = [grant for grant in grants if any(grant.is_on(prefix, *each[2:]) for each in allowed)]
        assert {grant.user for grant in met} == {"worker", "bridge", "binder", *COMMANDS}
        return [grant for grant in met if not any(grant.covers(prefix, *each) for each in allowed)]

    grants = documented_grants()
    asyncio.run(allow(kafka.open, prefix, grants))
    api_server.call("POST", "/api/v1/nodes", node("n1"))
    api_server.call("POST", "/api/v1/namespaces/default/pods", pod("web", schedulerName="moorline"))
    (files / "state.json").write_text(json.dumps(node("n2")) + json.dumps(pod("batch")))
    gone = {"id": "earlier", "pod": {"namespace": "default", "name": "gone"}, "node": "n2"}
    (files / "answer.json").write_text(json.dumps(bind_result(gone)))

    with ExitStack() as running:
        worker = running.enter_context(WorkerProcess(kafka.login, prefix, "--partitions", "1", *login("worker")))
        bridge = running.enter_context(service("bridge"))
        worker.wait_ready()
        run("pause", "--cluster", "other")
        run("produce", "--cluster", "other", "--sync", files / "state.json")
        run("produce", "--cluster", "other", files / "answer.json")
        run("resume", "--cluster", "other")
        eventually(lambda: {"web", "batch"} <= set(re.findall(r"\w+", run("tail", "--no-follow"))))
        # Only now, so that it must look for earlier answers.
        binder = running.enter_context(service("binder", "--write-status"))
        eventually(lambda: '"nodeName"' in api_server.call("GET", "/api/v1/namespaces/default/pods/web"))
        assert '"web"' in run("export", "--since", "2000-01-01T00:00:00Z")
        assert worker.get("/why?pod=default/web")[0] == 200
        eventually(lambda: not [grant for grant in unused_grants() if grant.user == "binder"])  # statuses trail binds
        for process in (worker, bridge, binder):
            assert "Kafka refuses" not in process.wait_ready().log()

    assert verdicts("Denied") == set()
    assert unused_grants() == []


@pytest.mark.parametrize(
    ("operations", "refusal"),
    [
        (["Describe", "DescribeConfigs"], "cannot create topic .*; allow this client Create and Describe on it"),
        (["Create", "DescribeConfigs"], "Kafka refuses to describe topics .* allow this client Describe"),
        (["Create", "Describe"], "Kafka refuses to show the settings of topic .*; allow DescribeConfigs on it"),
    ],
)
def test_a_worker_is_told_which_operation_it_lacks(kafka, files, prefix, operations, refusal):
    asyncio.run(allow(kafka.open, prefix, [Grant("limited", "topic", ("*",), each) for each in operations]))
    with pytest.raises(KafkaProblem, match=refusal):
        asyncio.run(ensure_topics(connect_as("limited", kafka, files), Topics(prefix), Layout(1)))


def test_a_topic_that_may_not_be_described_is_not_called_missing(kafka, files, prefix):
    with pytest.raises(KafkaProblem, match=f"Kafka refuses to describe topic {prefix}pods"):
        asyncio.run(count_partitions(connect_as("stranger", kafka, files), [prefix + "pods"]))


def connect_as(user, kafka, files):
    (files / "token").write_text(new_token(user))
    return Connection(kafka.bare, Security(login=TokenFile(files / "token")))
