"""Runs the commands that the chart and the compose file give to containers, as processes on loopback."""

import re
import subprocess
import urllib.request
from pathlib import Path

from streams.demo.processes import LOOPBACK, Server, free_ports
from tests.kube.fixtures import find_binary
from tests.pipeline.installation import MOORLINE

ROOT = Path(__file__).parents[2]

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def run(name, *arguments, stdin=None):
    """The output of a tool that must succeed."""
    done = subprocess.run(
        [find_binary(name), *map(str, arguments)], input=stdin, capture_output=True, text=True, timeout=90
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def fetch(address, route):
    with _DIRECT.open(f"http://{address}{route}", timeout=30) as response:
        return response.read().decode()


def outside_container(text, mounts):
    """`mounts` maps paths in the container to paths here."""
    return next((text.replace(inside, str(here)) for inside, here in mounts.items() if inside in text), text)


class Container(Server):
    def __init__(self, arguments, variables, log):
        self.http = f"{LOOPBACK}:{free_ports(1)[0]}"
        arguments = [re.sub(r"^--http=.*", f"--http={self.http}", each) for each in arguments]
        settings = [f"{name}={value}" for name, value in {**variables, "TMPDIR": log.parent}.items()]
        super().__init__(["env", *settings, *MOORLINE, *arguments], log)

    def wait_for_route(self, route):
        self.wait_until(lambda: fetch(self.http, route))
