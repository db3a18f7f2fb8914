"""The steps of docs/architecture.md, followed to the letter in a copy of the source."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from streams.plugins.registry import PLUGINS
from streams.policy.catalog import CATALOG
from tests.scenario import deleted, node, pod, timestamp

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/architecture.md").read_text()
MAINTENANCE = {"apiVersion": "example.com/v1", "kind": "Maintenance", "metadata": {"name": "n1"}, "reason": "a disk"}

NEW_FILES = re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL)
EDITS = re.findall(r"^--- (\S+)\n((?:[ +].*\n)+)", PAGE, re.MULTILINE)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkout")
    for folder in ("streams", "deploy"):
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for path, text in NEW_FILES:
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_text(text)
    for path, hunks in EDITS:
        text = (root / path).read_text()
        for context, added in re.findall(r"^ (.*\n)((?:\+.*\n)+)", hunks, re.MULTILINE):
            assert text.count(f"\n{context}") == 1, f"{path} must have this line once: {context}"
            text = text.replace(f"\n{context}", f"\n{context}" + re.sub(r"(?m)^\+", "", added))
        (root / path).write_text(text)
    return root


def python(checkout, *arguments, stdin=None):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return subprocess.check_output([sys.executable, *arguments], cwd=checkout, env=environment, input=stdin, text=True)


def test_the_steps_leave_the_engine_alone():
    paths = [path for path, _ in NEW_FILES + EDITS]
    assert len(paths) == 9
    assert not [path for path in paths if path.startswith("streams/engine/")]


def test_the_new_plugin_acts_on_the_new_kind(checkout):
    agent = pod("agent")
    agent["metadata"]["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "a", "controller": True}
    ]
    events = [{"type": "ADDED", "object": each} for each in (node("n1"), MAINTENANCE, agent, pod("web"))]
    events = [event | {"time": timestamp(0)} for event in events] + [deleted(MAINTENANCE) | {"time": timestamp(9)}]

    output = python(checkout, "-m", "streams", "replay", "-", stdin="\n".join(map(json.dumps, events)))

    records = [json.loads(line) for line in output.splitlines()]
    assert [(each["pod"]["name"], each["time"], each["node"], each["message"]) for each in records] == [
        ("agent", timestamp(0), "n1", ""),
        ("web", timestamp(0), None, "0/1 nodes are available: 1 node(s) were under maintenance."),
        ("web", timestamp(9), "n1", ""),
    ]


def test_the_new_kind_gets_its_schema(checkout):
    python(checkout, *re.search(r"`python (-m streams.model.schemas.*?)`", PAGE)[1].split())
    assert "reason" in json.loads((checkout / "schemas/events/Maintenance.json").read_text())["properties"]


def test_every_path_on_the_page_exists():
    packages = "|".join(folder.name for folder in (ROOT / "streams").iterdir() if folder.is_dir())
    paths = re.findall(rf"`((?:{packages})/[\w/.]+)`", PAGE)
    assert len(paths) > 15
    assert [path for path in paths if not (ROOT / "streams" / path).exists()] == []


def test_the_registry_and_the_catalog_agree():
    """A profile switches on only what the catalog names, so any other would never be asked."""
    assert CATALOG.keys() - {plugin.name for plugin in PLUGINS} == {"NodeName"}  # a pod with one is bound already
    for plugin in PLUGINS:
        if {"local_filters", "wide_filters"} & vars(plugin).keys():
            assert plugin.name in CATALOG
        if {"scorer", "wide_scorer"} & vars(plugin).keys():
            assert CATALOG[plugin.name].default_weight
