"""The gauges of waits and of the policy."""

import json

import pytest

from streams.model.events import Batch, PolicyChange
from streams.policy import load_config
from streams.telemetry import read_gauges
from streams.telemetry.reading import policy_checksum
from tests.scenario import Restarting, Scenario, deleted, members, node, pod, pod_group, policy, profile, time_us


@pytest.fixture(params=[Scenario, Restarting])
def scenario(request):
    return request.param()


def longest_waits(scenario):
    return {reason: wait for (reason,), wait in scenario.gauge("moorline_longest_wait_seconds").items() if wait}


def policies(scenario):
    (gauge,) = [gauge for gauge in read_gauges(scenario.engine) if gauge.name == "moorline_policy_info"]
    return [labels for labels, _ in gauge.samples]


def test_the_longest_wait_of_each_reason_grows_until_its_pod_is_gone_or_placed(scenario):
    scenario.at(0, node("n1"), pod("z-first", cpu="20"))
    scenario.at(100, pod("a-second", cpu="20"), pod_group("job", 2), *members("job", 1))
    scenario.at(400)
    assert longest_waits(scenario) == {"Unschedulable": 400, "WaitingForGang": 300}

    scenario.at(500, deleted(pod("z-first")))
    assert longest_waits(scenario) == {"Unschedulable": 400, "WaitingForGang": 400}

    scenario.at(600, node("n2", cpu="30"), *members("job", 2))
    assert longest_waits(scenario) == {}


def test_a_gated_pod_has_no_wait(scenario):
    scenario.at(0, node("n1"), pod("gated", schedulingGates=[{"name": "example.com/later"}]))
    scenario.at(400)
    assert longest_waits(scenario) == {}


def test_the_policys_checksum_follows_its_settings_and_not_the_files_layout(scenario, tmp_path):
    def after(seconds, **thresholds):
        config = policy(profile(LoadAwareScheduling={"usageThresholds": thresholds}))["config"]
        (tmp_path / "policy.json").write_text(json.dumps(config, indent=seconds))
        scenario.run(Batch(time_us(seconds), [PolicyChange(load_config(tmp_path / "policy.json").json)]))
        scenario.at(seconds + 0.5)
        return policies(scenario)

    assert policies(scenario) == []
    first = after(0, cpu=50, memory=60)
    assert first == [(policy_checksum(scenario.engine.policy_change), "live")]
    assert after(1, memory=60, cpu=50) == first
    assert after(2, memory=60, cpu=51) != first

    scenario.at(3, {"type": "POLICY", "config": None, "shadow": True})
    assert policies(scenario) == [("default", "shadow")]
