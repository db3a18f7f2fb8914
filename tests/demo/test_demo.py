"""`moorline demo`, run as a user runs it."""

import os
import re
import signal
import socket
import subprocess
import sys

import pytest

DEMO = [sys.executable, "-c", "from streams.cli.main import main; main()", "demo"]


def play(*flags, **environment):
    return subprocess.run([*DEMO, *flags], env=os.environ | environment, capture_output=True, text=True, timeout=300)


def check_story(result):
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.isascii() and "\x1b" not in result.stdout
    chapters = [" ".join(part.split()) for part in re.split(r"^\d+\. ", result.stdout, flags=re.M)]
    _, hot, dead, burst, borrowing, gang, lost_node, reclaim, devices, fair_share, rebalance = chapters
    assert re.search(r"moved to (node-\d), since on node-1 cpu is at 72.*shop-9 Scheduled on \1", rebalance)
    assert "node-1 is at 62%, and 1 of 9 pods moved." in rebalance
    assert re.search(r"1 Insufficient gpu devices.*The shares went to GPUs 0, 1, 1, and 1.5 GPUs are in use", devices)
    assert re.search(r"cannot allocate all claims.*tune-b got the device large, and 1 is free", devices)
    assert "GPU-hours: llm 4" in fair_share
    assert "robotics got 2 of 2 nodes, and 0 pods were evicted." in fair_share
    assert "15 pods placed, 0 of them on node-3." in hot
    assert re.search(r"backup Unschedulable .*cpu usage exceed threshold.*backup Scheduled on node-3", hot)
    assert re.search(r"repair Unschedulable .*cpu usage exceed threshold.*repair Scheduled on node-3", dead)
    assert int(re.search(r"Placed (\d+) s after the last report", dead)[1]) >= 6
    assert "10 pods placed, 0 of them on node-3." in dead
    assert "300 pods placed on 6 nodes" in burst
    assert "speech 24 40 0 0 0 vision 24 40 44 40 40" in borrowing
    assert re.search(r"Unschedulable .*Insufficient quotas.*vision runs 10 of 11 pods", borrowing)
    assert "The series of speech in /metrics went from 13 to 0." in borrowing
    assert re.search(r"UnschedulableAndUnresolvable .*has \d of 4 members.* Unschedulable .*room for 3 of 4", gang)
    assert "4 members placed, in 1 cycle." in gang
    assert re.search(r"node-3 is lost.*llm-2 Scheduled on node-1 The job is in rack-a. .* node-5, in rack-b", lost_node)
    assert re.search(r"search-0 Preempting .*(ads-\d+ Eviction .*QuotaReclaim.*){2}search-0 Scheduled", reclaim)
    assert "ads 24 48 40 40 40 search 24 48 8 8 8 2 of 12 pods were evicted" in reclaim
    assert "DeadLetter" not in result.stdout and "Error" not in result.stdout


def check_cleaned_up(output, scratch):
    ports = re.findall(r"127\.0\.0\.1:(\d+)", output)
    assert len(ports) == 2, "the broker's and the worker's"
    for port in ports:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", int(port)))
    assert list(scratch.iterdir()) == []


def test_the_story_through_the_engine_alone():
    check_story(play("--no-kafka"))


def test_with_neither_docker_nor_java_it_says_so_and_plays_the_same_story(tmp_path):
    result = play(PATH=str(tmp_path), DOCKER_HOST=f"unix://{tmp_path}/docker.sock")
    assert "has neither" in " ".join(result.stdout.split())
    check_story(result)


def test_a_failed_download_is_one_clear_message_and_leaves_no_half_cache(tmp_path):
    for program in ("java", "mvn"):
        (tmp_path / program).write_text("#!/bin/sh\necho the repository is out of reach\nexit 1\n")
        (tmp_path / program).chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    result = play(PATH=path, XDG_CACHE_HOME=str(tmp_path), DOCKER_HOST=f"unix://{tmp_path}/docker.sock")
    assert result.returncode == 1
    assert "maven ended with status 1\nthe repository is out of reach" in result.stderr
    assert "--no-kafka" in result.stderr and "Traceback" not in result.stderr
    assert [item.name for item in (tmp_path / "moorline").iterdir()] == ["download.lock"]


@pytest.mark.usefixtures("kafka_can_run")
def test_the_story_through_kafka_and_a_worker(tmp_path):
    result = play(TMPDIR=str(tmp_path))
    check_story(result)
    check_cleaned_up(result.stdout, tmp_path)


@pytest.mark.usefixtures("kafka_can_run")
def test_ctrl_c_in_mid_story_leaves_nothing_behind(tmp_path):
    demo, output = start_and_read_until("2. ", TMPDIR=str(tmp_path))
    os.killpg(demo.pid, signal.SIGINT)  # a terminal signals the whole group
    _, errors = demo.communicate(timeout=60)
    assert (demo.returncode, errors.strip()) == (130, "Stopped. Nothing is left running.")
    check_cleaned_up(output, tmp_path)


@pytest.mark.usefixtures("kafka_can_run")
def test_sigterm_during_start_up_leaves_nothing_behind(tmp_path):
    demo, _ = start_and_read_until("Starting a worker", TMPDIR=str(tmp_path))
    demo.terminate()
    _, errors = demo.communicate(timeout=60)
    assert (demo.returncode, errors.strip()) == (143, "Stopped. Nothing is left running.")
    assert list(tmp_path.iterdir()) == []


def start_and_read_until(beginning, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    demo = subprocess.Popen(DEMO, env=os.environ | environment, start_new_session=True, **pipes)
    output = ""
    for line in demo.stdout:
        output += line
        if line.startswith(beginning):
            return demo, output
    pytest.fail(f"the demo ended early:\n{output}{demo.communicate()[1]}")
