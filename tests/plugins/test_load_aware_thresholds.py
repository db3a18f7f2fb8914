import json

import pytest

from tests.scenario import Scenario, node, pod, policy, profile, report, statuses


@pytest.mark.parametrize(("tracked", "status"), [([], "Unschedulable"), (["ephemeral-storage"], "Scheduled")])
def test_a_nodes_prod_threshold_displaces_the_usual_ones_only_if_its_resource_is_tracked(tracked, status):
    hot = node("hot")
    custom = json.dumps({"prodUsageThresholds": {"ephemeral-storage": 50}})
    hot["metadata"]["annotations"] = {"scheduling.koordinator.sh/usage-thresholds": custom}
    tracking = policy(profile(LoadAwareScheduling={"supportedResources": tracked}))

    assert statuses(Scenario().at(0, tracking, hot, report("hot", 0, cpu="9"), pod("web"))) == {"web": status}
