import json
import os
import re
import shutil
import subprocess
import threading
import warnings
from collections import Counter
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from click.testing import CliRunner

from streams.cli.main import moorline
from streams.demo import manifests
from streams.demo.manifests import node, pod
from tests.replay.histories import write

ROOT = Path(__file__).parents[2]
SPREAD, PACK, HISTORY = (str(ROOT / "examples" / name) for name in ("spread.yaml", "pack.yaml", "history.jsonl"))
POLICIES = ("--config", SPREAD, "--config", PACK)

HOSTILE = "\"'><img src=stray onerror=\"document.title='broken'\"><style>&amp;<!--\x1b[2J\u202e"
SHOWN = HOSTILE.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e")


def diff(*arguments, stdin=None):
    return CliRunner().invoke(moorline, ["diff", *map(str, arguments)], input=stdin, catch_exceptions=False)


def test_the_manual_shows_what_the_example_prints():
    result = diff(*POLICIES, HISTORY)
    assert (result.exit_code, result.stderr) == (0, "")
    shown = re.search(r"```text\n(A: .*?)```", (ROOT / "docs/replay.md").read_text(), re.DOTALL)[1]
    assert shown in result.stdout.replace(f"{ROOT}/", "")
    assert "Load is modelled" in result.stdout


def test_json_has_each_cluster_and_reads_standard_input():
    events = [{"type": "ADDED", "cluster": name, "object": each} for name in "ba" for each in (node("n"), pod("p"))]
    result = diff(*POLICIES, "--output", "json", "-", stdin="\n".join(map(json.dumps, events)))
    clusters = json.loads(result.stdout)["clusters"]
    assert [(each["cluster"], each["runs"][1]["pods"]["placed"], each["firstDifference"]) for each in clusters] == [
        ("a", 1, None),
        ("b", 1, None),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--config", SPREAD, HISTORY), "exactly twice"),
        (("--config", "-", "--config", PACK, "-"), "only once"),
        (("--config", SPREAD, "--config", "missing.yaml", HISTORY), "missing.yaml"),
        ((*POLICIES, "--html", "missing/page.html", HISTORY), "there is no folder missing"),
        ((*POLICIES, PACK), "no event that Moorline reads"),
    ],
)
def test_a_wrong_call_is_named(arguments, message):
    result = diff(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_page_never_overwrites_an_input(tmp_path):
    history = write(tmp_path / "history", node("n"))
    assert diff(*POLICIES, "--html", history, history).exit_code == 2
    assert "Node" in Path(history).read_text()


def test_an_unreadable_event_is_counted_and_an_idle_policy_is_warned_of(tmp_path):
    result = diff(*POLICIES, "--html", tmp_path / "page", write(tmp_path / "history", node("n"), pod("p", "lots")))
    assert result.exit_code == 1
    assert "Left out as unreadable: 1 event" in result.stdout
    assert "the policies had no pod to place" in result.stderr


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = Counter(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.texts.append(text)


def find_chromium():
    if found := shutil.which("chromium") or shutil.which("chromium-browser"):
        return found
    if os.environ.get("CI"):
        pytest.fail("chromium is not on PATH", pytrace=False)
    warnings.warn("THE TEST IN A REAL BROWSER IS SKIPPED: chromium is not on PATH", stacklevel=2)
    return pytest.skip("chromium is not on PATH")


def open_in_browser(page):
    """The page as Chromium holds it once loaded, and every path that Chromium asked its server for."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-sync"]
    flags += ["disable-component-update", f"user-data-dir={page.parent / 'profile'}", "dump-dom"]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [find_chromium(), *(f"--{flag}" for flag in flags)]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=page.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            address = f"http://127.0.0.1:{server.server_port}/{page.name}"
            done = subprocess.run([*command, address], capture_output=True, text=True, timeout=120, check=True)
        finally:
            server.shutdown()
    return Page(done.stdout), requests


def test_hostile_names_are_only_text_in_a_terminal_and_in_a_browser(tmp_path):
    resource = "example.com/</svg></title><script>document.title='broken'</script>"
    nodes = [node(f"{HOSTILE}{number}", resources={manifests.GPU: "8", resource: "2"}) for number in range(2)]
    pods = [pod(f"{HOSTILE}{number}", resources={manifests.GPU: "1", resource: "1"}) for number in range(2)]
    policy = shutil.copy(PACK, tmp_path / f"{HOSTILE}.yaml")
    file = tmp_path / "page.html"
    result = diff("--config", SPREAD, "--config", policy, "--html", file, write(tmp_path / "history", *nodes, *pods))
    assert result.exit_code == 0, result.output
    assert f"B places it on {SHOWN}0" in result.stdout
    assert "\x1b" not in result.stdout

    # Without the page's content policy, so that the escaping alone has to hold.
    html, removed = re.subn(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", file.read_text())
    assert removed == 1
    file.write_text(html)
    page, requests = open_in_browser(file)
    assert requests == ["/page.html"]
    assert (page.tags["script"], page.tags["img"], page.tags["style"], page.tags["svg"]) == (0, 0, 1, 6)
    assert not page.attributes & {"src", "onerror"}
    assert {f"B places it on {SHOWN}0", f"{resource} allocated", f"B: {tmp_path}/{SHOWN}.yaml"} <= set(page.texts)
    assert "broken" not in page.texts
