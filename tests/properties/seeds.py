from hypothesis import HealthCheck, Phase, given, settings, strategies

from tests.properties.features import has_gpu_shares, has_resource_claims, has_storage, is_calm

SEEDS = range(35)  # each pair of a history's mood (of 5) and its kind of storage or devices (of 7)

# Every property, with the test for the seeds that it applies to. `python -m tests.properties` runs them on others.
PROPERTIES = {}


def for_many_seeds(test):
    """Runs the test with the seeds that all properties share."""
    return for_seeds(lambda seed: True, test)


def for_calm_seeds(test):
    """Leaves out the histories with pauses and earmarks."""
    return for_seeds(is_calm, test)


def for_storage_seeds(test):
    return for_seeds(has_storage, test)


def for_device_seeds(test):
    return for_seeds(lambda seed: has_resource_claims(seed) or has_gpu_shares(seed), test)


def for_seeds(applies, test):
    """A smaller seed is no simpler, so nothing is shrunk."""
    PROPERTIES[test] = applies
    seeds = list(filter(applies, SEEDS))
    configure = settings(
        max_examples=len(seeds),
        derandomize=True,
        deadline=None,
        phases=[Phase.explicit, Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    return configure(given(seed=strategies.sampled_from(seeds))(test))
