"""A trial refuses a move that it could not undo."""

import pytest

from streams.engine.cluster.trial import Trial
from tests.plugins.test_promises import CLUSTER, user
from tests.scenario import Scenario


def test_a_pod_that_is_supposed_gone_cannot_come_back_as_a_nominee():
    scenario = Scenario()
    scenario.at(0, *CLUSTER, user("a"))
    cluster = scenario.engine.cluster
    pod = cluster.pods["default/a"]
    node, allocations = pod.node, pod.allocations
    assert allocations

    with Trial(cluster) as trial:
        trial.suppose_gone(pod)
        with pytest.raises(AssertionError, match="put_back"):
            trial.suppose_on(pod, node)

    assert (pod.node, pod.allocations) == (node, allocations)
