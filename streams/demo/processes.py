"""Servers and scratch folders that cannot outlive this process, even if it is killed outright.

Each is watched by a shell that reads a pipe from us. The pipe closes however we end, and the shell then cleans up.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

LOOPBACK = "127.0.0.1"

_RUN_UNTIL_PIPE_CLOSES = 'exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@" </dev/null 3<&-'
_RUN_ONCE_PIPE_CLOSES = 'read -r _; sleep 1; exec "$@"'  # the pause lets servers die before their files go


class ServerFailed(RuntimeError):
    """A server ended, or never became ready. The message ends with the last lines of its log."""


class Server:
    """A child process with a log file. Ctrl-C does not reach it, so that its owner can stop things in order."""

    def __init__(self, command: Sequence[str | Path], log: Path) -> None:
        self.log = log
        self._name = log.stem
        with log.open("wb") as sink:
            self._process = subprocess.Popen(
                ["sh", "-c", _RUN_UNTIL_PIPE_CLOSES, "sh", *command],
                stdin=subprocess.PIPE,
                stdout=sink,
                stderr=sink,
                start_new_session=True,
            )
        self.pid = self._process.pid

    def wait_until(self, ready: Callable[[], object], timeout_seconds: float = 120, pause_seconds: float = 0.1) -> None:
        """Polls `ready`, for which an OSError means "not yet"."""
        deadline = time.monotonic() + timeout_seconds
        while self._process.poll() is None:
            with suppress(OSError):
                if ready():
                    return
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready after {timeout_seconds:.0f} s")
            time.sleep(pause_seconds)
        raise self._failure(f"ended with status {self._process.returncode}")

    def exit_status(self) -> int | None:
        return self._process.poll()

    def wait_for_success(self) -> None:
        """For a program that ends by itself."""
        if status := self._process.wait():
            raise self._failure(f"ended with status {status}")

    def stop(self, grace_seconds: float = 0) -> None:
        """Kills the server, after SIGTERM and a wait if it is given any grace."""
        if grace_seconds:
            self._process.send_signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(grace_seconds)
        self._process.kill()
        self._process.communicate()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _failure(self, what: str) -> ServerFailed:
        last_lines = self.log.read_text(errors="replace").splitlines()[-8:]
        return ServerFailed("\n".join([f"{self._name} {what}", *(line[:300] for line in last_lines)]))


@contextmanager
def run_if_killed(*command: str) -> Iterator[None]:
    """Runs the command if this process dies inside the block, with no chance to unwind."""
    with subprocess.Popen(
        ["sh", "-c", _RUN_ONCE_PIPE_CLOSES, "sh", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()


@contextmanager
def scratch_folder(purpose: str, parent: Path | None = None) -> Iterator[Path]:
    # The folder is made last, so that a signal cannot come between it and its clean-up.
    folder = Path(parent or tempfile.gettempdir()).absolute() / f"moorline-{purpose}-{secrets.token_hex(4)}"
    with run_if_killed("rm", "-rf", str(folder)):
        try:
            folder.mkdir(0o700)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def free_ports(count: int) -> list[int]:
    """For servers that set SO_REUSEADDR, as those written in Python, Go and Java do."""
    return [_reserve_port() for _ in range(count)]


def is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def _reserve_port() -> int:
    """A server takes seconds to start, and a port that was merely free could be given to another meanwhile.

    The end of a connection that closes first stays in TIME_WAIT for a minute, and the kernel gives its port to nobody.
    """
    with socket.create_server((LOOPBACK, 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        port: int = listener.getsockname()[1]
    return port


def cpu_seconds(pid: int) -> float:
    """User and system time of all of a process's threads. Needs Linux."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
