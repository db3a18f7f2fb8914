import os

from hypothesis import HealthCheck, Phase, given, settings, strategies

from tests.properties.features import is_calm

HISTORIES = int(os.environ.get("MOORLINE_TEST_HISTORIES", "50"))
SEEDS = range(HISTORIES)


def for_many_seeds(test):
    """Runs the test with the seeds that all properties share."""
    return for_seeds(SEEDS, test)


def for_calm_seeds(test):
    """Leaves out the histories with pauses and earmarks."""
    return for_seeds([seed for seed in SEEDS if is_calm(seed)], test)


def for_seeds(seeds, test):
    """A smaller seed is no simpler, so nothing is shrunk."""
    configure = settings(
        max_examples=len(seeds),
        derandomize=True,
        deadline=None,
        phases=[Phase.explicit, Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    return configure(given(seed=strategies.sampled_from(seeds))(test))
