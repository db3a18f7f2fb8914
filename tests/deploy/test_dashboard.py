"""The generated dashboard. test_installed.py runs its queries on real series."""

import json
from itertools import product

from deploy.dashboard.document import render
from tests.deploy.prometheus import DASHBOARD, panels


def test_the_chart_has_what_the_source_generates():
    assert DASHBOARD.read_text() == render(), "run python -m deploy.dashboard"


def test_the_panels_fill_the_grid_with_no_gap_or_overlap():
    rows = [each for each in json.loads(render())["panels"] if each["type"] == "row"]
    boxes = [each["gridPos"] for each in rows + panels()]
    cells = [(box["y"] + y, box["x"] + x) for box in boxes for y, x in product(range(box["h"]), range(box["w"]))]

    assert sorted(cells) == list(product(range(len(cells) // 24), range(24)))
