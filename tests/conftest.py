import os
import signal
import uuid
import warnings

import pytest

from streams.demo.broker import NoBroker, throwaway_broker
from streams.demo.jar_broker import jar_broker, jars_can_run

SLOWEST_FOLDERS = ("properties", "faults", "pipeline", "kube", "deploy", "demo", "page", "kafka")


def pytest_configure():
    """A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The longest files start first, so that no process is left to finish one alone.

    A file's tests stay in one process. So do all the properties, which share their histories.
    """

    def rank(item):
        folder = item.path.parent.name
        return SLOWEST_FOLDERS.index(folder) if folder in SLOWEST_FOLDERS else len(SLOWEST_FOLDERS)

    items.sort(key=rank)
    for item in items:
        folder = item.path.parent.name
        item.add_marker(pytest.mark.xdist_group(folder if folder == "properties" else f"{folder}/{item.path.stem}"))


def skip_loudly(reason):
    """CI must not pass by leaving out the tests that matter most."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    warnings.warn(f"TESTS ON REAL KAFKA ARE SKIPPED: {reason}", stacklevel=2)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def kafka_can_run():
    """For a test whose subject starts its own broker."""
    try:
        throwaway_broker()
    except NoBroker as error:
        skip_loudly(str(error))


@pytest.fixture(scope="session")
def broker(kafka_can_run):
    """One real Kafka for the whole run. Tests keep apart by `prefix`."""
    with throwaway_broker() as running:
        yield running


@pytest.fixture
def own_broker():
    """`with own_broker(properties) as broker:` gives a broker that the test may stop and restart."""
    if not jars_can_run():
        skip_loudly("a broker that can be restarted needs Java 17 and Maven")
    return jar_broker


@pytest.fixture
def prefix():
    return f"test-{uuid.uuid4().hex[:8]}."
