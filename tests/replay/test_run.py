import pytest

from streams import ConfigError, replay_files
from streams.model.base.times import parse_time
from streams.model.codec.writing import write_event, write_tick
from streams.model.events import AwaitPolicy, PolicyChange
from streams.policy import check_config
from tests.policy.configs import configuration
from tests.replay.histories import added, at, node, pod, write

NO_FIT = configuration({"plugins": {"filter": {"disabled": [{"name": "NodeResourcesFit"}]}}})


def export(tmp_path, config_json):
    """Two files: an oversized pod arrives while its cluster still awaits a policy, and then the policy."""
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    write(first, added(node(), 1), added(pod("big", cpu="100"), 1))
    first.write_bytes(write_event(AwaitPolicy(), time_us=parse_time(at(1))) + b"\n" + first.read_bytes())
    end = write_tick("default", parse_time(at(2)), last=True)
    second.write_bytes(write_event(PolicyChange(config_json), time_us=parse_time(at(2))) + b"\n" + end)
    return first, second


def outcomes(records):
    return [(record["time"], record["status"]) for record in records]


def test_a_policy_in_the_history_takes_effect(tmp_path):
    assert outcomes(replay_files(*export(tmp_path, check_config(NO_FIT).json))) == [(at(2), "Scheduled")]


def test_a_given_configuration_overrides_the_history_and_keeps_its_pause(tmp_path):
    config = write(tmp_path / "config.json", NO_FIT)
    assert outcomes(replay_files(*export(tmp_path, b'{"kind":"Wrong"}'), config=config)) == [(at(2), "Scheduled")]


def test_giving_the_historys_own_configuration_changes_nothing(tmp_path):
    files = export(tmp_path, check_config(NO_FIT).json)
    assert list(replay_files(*files, config=write(tmp_path / "config.json", NO_FIT))) == list(replay_files(*files))


def test_a_wrong_policy_in_the_history_is_refused_with_its_place(tmp_path):
    with pytest.raises(ConfigError, match=r"second\.jsonl:1: apiVersion: must be"):
        list(replay_files(export(tmp_path, b'{"kind":"KubeSchedulerConfiguration"}')[1]))


def test_a_given_configuration_applies_to_every_cluster(tmp_path):
    events = [added(manifest, cluster=cluster) for cluster in "ba" for manifest in (node(), pod("big", cpu="100"))]
    records = replay_files(write(tmp_path / "events.jsonl", *events), config=write(tmp_path / "config.json", NO_FIT))
    assert [(record["cluster"], record["node"]) for record in records] == [("a", "n1"), ("b", "n1")]


def test_a_now_without_effect_gets_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="--now had no effect"):
        list(replay_files(write(tmp_path / "events.jsonl", added(node(), 1)), now=at(9)))
