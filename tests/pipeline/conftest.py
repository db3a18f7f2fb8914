import pytest

from tests.pipeline.installation import Installation


@pytest.fixture
def installation(broker, prefix):
    with Installation(broker, prefix) as installation:
        yield installation
