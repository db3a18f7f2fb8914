"""A `moorline worker` in a process of its own, for the demo, tests and benchmarks."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Self

_MAIN = "from streams.cli.main import main; main()"
_LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # never through a proxy


class WorkerFailed(Exception):
    """The worker ended, or was not ready in time. The message holds the end of its log."""


class WorkerProcess:
    """As a context manager it starts the worker, without waiting for it, and ends it."""

    def __init__(self, broker: str, prefix: str, *flags: str) -> None:
        self._arguments = ["worker", "--broker", broker, "--prefix", prefix, *flags]
        self._process: subprocess.Popen[bytes] | None = None
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (it outlives the process, for `log`)
        self.http = ""

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._log.close()

    def start(self) -> Self:
        """Also starts it again after `kill` or `stop`."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.http = f"127.0.0.1:{probe.getsockname()[1]}"
        self._process = subprocess.Popen(
            [sys.executable, "-c", _MAIN, *self._arguments, "--http", self.http],
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
        )
        return self

    @property
    def process(self) -> subprocess.Popen[bytes]:
        if self._process is None:
            raise WorkerFailed("the worker has not been started")
        return self._process

    @property
    def pid(self) -> int:
        return self.process.pid

    def log(self) -> str:
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def get(self, route: str) -> tuple[int, str]:
        """The status and body of an HTTP route."""
        try:
            with _LOOPBACK.open(f"http://{self.http}{route}", timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()

    def wait_ready(self, timeout_seconds: float = 90) -> Self:
        deadline = time.monotonic() + timeout_seconds
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if self.get("/readyz")[0] == 200:
                    return self
            except OSError:
                pass  # it is not listening yet
            time.sleep(0.1)
        outcome = "was not ready in time" if self.process.poll() is None else "ended"
        raise WorkerFailed(f"the worker {outcome}: {self.log()[-4000:].strip()}")

    def scrape(self) -> str:
        """The text of /metrics."""
        return self.get("/metrics")[1]

    def cpu_seconds(self) -> float:
        """User and system time so far, of all its threads. Linux only."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def kill(self) -> None:
        """SIGKILL."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def stop(self, timeout_seconds: float = 20) -> int:
        """SIGTERM, then SIGKILL if it lingers. Returns the exit status."""
        self.process.terminate()
        try:
            self.process.wait(timeout_seconds)
        except subprocess.TimeoutExpired:
            self.kill()
        return self.process.returncode
