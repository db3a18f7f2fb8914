import pytest

from streams.model.base.units import with_unit


@pytest.mark.parametrize(
    ("resource", "amount", "text"),
    [
        ("cpu", 1500, "1500m"),
        ("nvidia.com/gpu", 2048, "2048"),
        ("memory", 0, "0"),
        ("memory", 1000, "1000"),
        ("memory", 2**31, "2Gi"),
        ("memory", 10_000 * 2**20, "10000Mi"),
        ("ephemeral-storage", 10**10, "9.31Gi"),
        ("hugepages-2Mi", 2**22, "4Mi"),
        ("koordinator.sh/gpu-memory-ratio", 2048, "2048"),
    ],
)
def test_only_bytes_get_a_binary_unit(resource, amount, text):
    assert with_unit(resource, amount) == text
