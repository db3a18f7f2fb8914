"""Runs every property on one seed after another."""

import importlib
import pkgutil
import traceback
from pathlib import Path

from tests.properties.seeds import PROPERTIES


def load_properties():
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name.startswith("test_"):
            importlib.import_module(f"{__package__}.{module.name}")


def failures(seed, name_part=""):
    """The traceback of each property that fails on this seed, by its name."""
    found = {}
    for test, applies in PROPERTIES.items():
        if name_part in test.__name__ and applies(seed):
            try:
                test(seed)
            except Exception:
                found[test.__name__] = traceback.format_exc()
    return found
