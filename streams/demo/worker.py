"""A `moorline worker` in a process of its own, for the demo, tests and benchmarks."""

import sys
import urllib.error
import urllib.request
from contextlib import ExitStack
from typing import Self

from streams.demo.processes import LOOPBACK, Server, ServerFailed, cpu_seconds, free_ports, scratch_folder

WorkerFailed = ServerFailed

_MAIN = "from streams.cli.main import main; main()"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # never through a proxy


class WorkerProcess:
    """As a context manager it starts the worker, without waiting for it, and kills it."""

    program: tuple[str, ...] = ("-c", _MAIN)  # what Python runs

    def __init__(self, broker: str, prefix: str, *flags: str, port: int | None = None) -> None:
        """Without a `port`, each start takes a free one."""
        self.http = ""
        self._port = port
        self._arguments = ["worker", "--broker", broker, "--prefix", prefix, *flags]
        self._running = ExitStack()

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> Self:
        """Also starts it again after `kill` or `stop`."""
        self.http = f"{LOOPBACK}:{self._port or free_ports(1)[0]}"
        folder = self._running.enter_context(scratch_folder("worker"))
        # With its temporary files in the folder, even SIGKILL leaves nothing behind.
        command = ["env", f"TMPDIR={folder}", sys.executable, *self.program, *self._arguments, "--http", self.http]
        self._server = self._running.enter_context(Server(command, folder / "worker.log"))
        return self

    @property
    def pid(self) -> int:
        return self._server.pid

    def log(self) -> str:
        """What it has printed. Empty once it is killed or stopped."""
        return self._server.log.read_text(errors="replace") if self._server.log.exists() else ""

    def get(self, route: str) -> tuple[int, str]:
        """The status and body of an HTTP route."""
        try:
            with _DIRECT.open(f"http://{self.http}{route}", timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()

    def wait_ready(self, timeout_seconds: float = 90) -> Self:
        self._server.wait_until(lambda: self.get("/readyz")[0] == 200, timeout_seconds)
        return self

    def check_running(self) -> None:
        """Raises WorkerFailed, with the end of its log, if it has ended."""
        self._server.wait_until(lambda: True)

    def exit_status(self) -> int | None:
        """None while it runs; negative for a signal."""
        return self._server.exit_status()

    def scrape(self) -> str:
        """The text of /metrics."""
        return self.get("/metrics")[1]

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.pid)

    def kill(self) -> None:
        """SIGKILL."""
        self._running.close()

    def stop(self, timeout_seconds: float = 20) -> None:
        """SIGTERM, then SIGKILL if it lingers."""
        with self._running.pop_all() as running:
            running.callback(self._server.stop, timeout_seconds)
