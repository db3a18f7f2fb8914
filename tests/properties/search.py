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


def name_of(test):
    return f"{test.__module__.rpartition('.')[2]}::{test.__name__}"


def failures(seed, name_part=""):
    """The traceback of each property that fails on this seed, by its name."""
    found = {}
    for test, applies in PROPERTIES.items():
        if name_part in name_of(test) and applies(seed):
            try:
                test(seed)
            except Exception:
                found[name_of(test)] = traceback.format_exc()
    return found
