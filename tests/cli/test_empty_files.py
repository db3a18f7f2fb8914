import asyncio
import json
import subprocess

import pytest

from streams import replay_files
from streams.demo.manifests import node, pod
from streams.kafka.admin import Layout, ensure_topics
from streams.kafka.connection import Connection
from streams.kafka.topics import Topics
from tests.pipeline.installation import MOORLINE

WARNING = "holds no events: it is empty"


def moorline(*arguments):
    return subprocess.run([*MOORLINE, *map(str, arguments)], input="", capture_output=True, text=True, timeout=90)


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "cluster.json").write_text(json.dumps([node("n1"), pod("web")]))
    return tmp_path / "cluster.json"


@pytest.mark.parametrize("command", ["replay", "why web", "diff --config gpu --config services"])
def test_a_command_warns_once_of_an_empty_file_among_others(command, cluster):
    done = moorline(*command.split(), cluster, "-")

    assert (done.returncode, done.stderr.count(WARNING)) == (0, 1)
    assert f"standard input: {WARNING}" in done.stderr


def test_so_does_produce(broker, prefix):
    asyncio.run(ensure_topics(Connection(broker.address), Topics(prefix), Layout(1)))

    done = moorline("produce", "--broker", broker.address, "--prefix", prefix, "-")

    assert (done.returncode, f"warning: standard input: {WARNING}" in done.stderr) == (0, True)


@pytest.mark.parametrize("content", [b"", b" \r\n", b"\xef\xbb\xbf", b"\xff\xfe", b"# none\n---\n"])
def test_what_counts_as_empty(content, tmp_path):
    (tmp_path / "pods.yaml").write_bytes(content)

    with pytest.warns(UserWarning, match=f"pods.yaml: {WARNING}"):
        assert list(replay_files(tmp_path / "pods.yaml")) == []


def test_a_list_with_no_items_gets_no_warning(tmp_path, recwarn):
    (tmp_path / "pods.yaml").write_text("kind: List\nitems: []")

    assert list(replay_files(tmp_path / "pods.yaml")) == []
    assert recwarn.list == []
