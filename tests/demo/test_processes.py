import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from streams.demo.processes import LOOPBACK, Server, ServerFailed, free_ports

OWNER = """
import sys, time
from streams.demo.processes import Server, scratch_folder
with scratch_folder("test") as folder:
    listen = f"import socket, time; s = socket.create_server(('127.0.0.1', {sys.argv[1]})); print('up', flush=True); time.sleep(60)"
    with Server([sys.executable, "-c", listen], folder / "server.log") as server:
        server.wait_until(server.log.read_text)
        print(folder, flush=True)
        time.sleep(60)
"""  # noqa: E501


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_server_and_its_folder_end_with_their_owner(how):
    (port,) = free_ports(1)
    with subprocess.Popen([sys.executable, "-c", OWNER, str(port)], stdout=subprocess.PIPE, text=True) as owner:
        folder = Path(owner.stdout.readline().strip())
        assert listens(port) and folder.is_dir()
        owner.send_signal(how)
    deadline = time.monotonic() + 20
    while folder.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not folder.exists()
    assert not listens(port)


def test_a_free_port_is_handed_out_once_and_can_be_listened_on():
    ports = free_ports(500)  # chosen at random from some thousands, a few of so many would be the same

    assert len(set(ports)) == len(ports)
    assert not listens(ports[0])
    with socket.create_server((LOOPBACK, ports[0])):
        assert listens(ports[0])


def test_a_server_that_ends_early_is_reported_with_its_last_words(tmp_path):
    command = ["sh", "-c", "echo no space left; exit 3"]
    with Server(command, tmp_path / "etcd.log") as server, pytest.raises(ServerFailed) as failure:
        server.wait_until(lambda: False)
    assert str(failure.value) == "etcd ended with status 3\nno space left"


def test_a_server_that_never_gets_ready_is_given_up(tmp_path):
    with Server(["sleep", "60"], tmp_path / "slow.log") as server, pytest.raises(ServerFailed, match="not ready"):
        server.wait_until(lambda: False, timeout_seconds=0)
