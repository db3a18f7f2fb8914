"""`moorline demo --keep`, as a newcomer meets it: the printed commands go to a shell, and the address to a browser."""

import os
import re
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from streams.cli.main import moorline
from streams.demo.processes import Server
from tests.demo.test_demo import check_cleaned_up
from tests.pipeline.installation import eventually

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture(scope="module")
def kept(kafka_can_run, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("scratch")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, "-m", "streams", "demo", "--keep", "--port", str(taken.getsockname()[1])]
        with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}, **PIPES) as demo:
            try:
                output = ""
                while "Ctrl-C stops everything" not in output:
                    line = demo.stdout.readline()
                    assert line, f"the demo ended early:\n{output}{demo.stderr.read()}"
                    output += line
                yield SimpleNamespace(process=demo, output=output, scratch=scratch)
            finally:
                demo.terminate()


def printed(kept, words):
    (command,) = [each for each in re.findall(r"^  ([^ #](?:.*\|\n)?.*)", kept.output, re.MULTILINE) if words in each]
    return command


def paste(kept, words):
    done = subprocess.run(printed(kept, words), shell=True, timeout=120, **PIPES)
    return " ".join((done.stdout + done.stderr).split())


def test_the_terminal_shows_the_longest_wait_its_cause_and_who_borrows(kept):
    assert "is taken, so the worker gets another" in kept.output
    assert "default" in paste(kept, " status")
    pending = paste(kept, " get pending")
    assert pending.index("stalled") < pending.index("has 2 of 3 members") < pending.index("backup")
    assert "has 2 of 3 members" in paste(kept, " why default/stalled-0")
    assert re.search(r"ads .* from vision", paste(kept, " get quotas"))


def test_the_first_screen_of_the_page_shows_the_same(kept, browser):
    with browser.tab(re.search(r"Open its page: (\S+)", kept.output)[1]) as tab:
        tab.wait_for("Who borrows from whom")

        assert re.search(r"default/stalled .* Waits for its gang .* has 2 of 3 members", tab.texts("tbody tr")[0])
        assert re.match(r"ads borrows \d+.* from vision", tab.texts(".borrowers li")[0])
        tab.click("default/stalled")
        tab.wait_for("default/stalled-0 is waiting", "h1")
        assert tab.faults() == []


def test_a_pod_from_kafkas_console_producer_is_placed_and_bound(kept):
    assert "kafka-console-producer" in printed(kept, "echo ")
    assert paste(kept, "echo ") == ""

    eventually(lambda: "default/hello is bound to node-" in paste(kept, " why default/hello"))


def test_tail_shows_evictions_alone(kept, tmp_path):
    with Server(["sh", "-c", "exec " + printed(kept, " tail ")], tmp_path / "tail.log") as tail:
        tail.wait_until(lambda: "QuotaReclaim" in tail.log.read_text())
        assert '"kind":"Decision"' not in tail.log.read_text()


def test_ctrl_c_leaves_nothing_behind(kept):
    kept.process.send_signal(signal.SIGINT)
    _, errors = kept.process.communicate(timeout=60)

    assert (kept.process.returncode, errors.strip()) == (130, "Stopped. Nothing is left running.")
    check_cleaned_up(" ".join(set(re.findall(r"127\.0\.0\.1:\d+", kept.output))), kept.scratch)


@pytest.mark.parametrize("flags", ["--keep --no-kafka", "--port 10251", "--keep endless"])
def test_flags_that_contradict_each_other_are_refused(flags):
    result = CliRunner().invoke(moorline, ["demo", *flags.split()])

    assert result.exit_code == 2 and "--keep" in result.stderr
