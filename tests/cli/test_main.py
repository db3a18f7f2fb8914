import json
import signal
import subprocess
import sys

import pytest

import streams
from streams.cli.main import main, moorline
from tests.replay.histories import added, node, pod, tick


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as ending:
        main(arguments)
    return ending.value.code, *capsys.readouterr()


def test_version(capsys):
    assert run(capsys, "--version") == (0, f"moorline {streams.__version__}\n", "")


def test_help_lists_every_command_without_loading_the_engine_or_kafka():
    command = [sys.executable, "-X", "importtime", "-m", "streams", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [name for name in moorline.list_commands(None) if f"\n  {name} " not in result.stdout] == []
    assert [name for name in ("numpy", "faust", "aiokafka", "streams.model") if name in result.stderr] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["reply"], "Did you mean 'replay'?"),
        (["replay"], "Missing argument"),
        (["replay", "--explian", "-"], "--explain"),
        (["replay", "--output", "xml", "-"], "'xml'"),
        (["replay", "--now", "noon", "-"], "RFC 3339"),
        (["replay", "--config", "-", "-"], "both"),
        (["replay", "--config", "absent.yaml", "-"], "absent.yaml"),
        (["replay", "absent.jsonl"], "does not exist"),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2(capsys, arguments, cause):
    status, out, err = run(capsys, *arguments)
    (line,) = err.splitlines()
    assert (status, out) == (2, "")
    assert cause in line


def send(process, *documents):
    process.stdin.write("".join(json.dumps(document) + "\n" for document in documents))
    process.stdin.flush()


@pytest.fixture(params=["jsonl", "table"])
def replaying(request):
    """A replay of standard input that has printed its first batch, and waits for more."""
    command = [sys.executable, "-m", "streams", "replay", "--output", request.param, "-"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        send(process, added(node(), 1), added(pod("a"), 1), tick(2))
        assert process.stdout.readline()
        yield process
        process.kill()


def test_ctrl_c_ends_quietly(replaying):
    replaying.send_signal(signal.SIGINT)
    assert replaying.wait(30) == 130
    assert replaying.stderr.read().strip() == ""


def test_a_reader_that_leaves_ends_it_quietly(replaying):
    replaying.stdout.close()
    send(replaying, added(pod("b"), 3), tick(4))
    assert replaying.wait(30) == 141
    assert replaying.stderr.read() == ""
