import os

from hypothesis import HealthCheck, Phase, given, settings, strategies

HISTORIES = int(os.environ.get("MOORLINE_TEST_HISTORIES", "50"))


def for_many_seeds(test):
    """Runs the test with the seeds that all properties share. A smaller one is no simpler, so nothing is shrunk."""
    configure = settings(
        max_examples=HISTORIES,
        derandomize=True,
        deadline=None,
        phases=[Phase.explicit, Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    return configure(given(seed=strategies.sampled_from(range(HISTORIES)))(test))
