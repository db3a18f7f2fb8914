import json
import re
from pathlib import Path

import pytest
import yaml

from streams.policy import ConfigError, check_config, load_config
from tests.policy.configs import configuration

BARE = configuration({"schedulerName": "moorline"})
TEXT = yaml.safe_dump(BARE)


def config_map(**data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "scheduler"}, "data": data}


def load(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    return load_config(tmp_path / "config.yaml")


@pytest.mark.parametrize(
    "documents",
    [
        [BARE],
        [{"kind": "ServiceAccount"}, BARE],
        [config_map(note="see: the KubeSchedulerConfiguration: [", script="exit 0", config=TEXT)],
        [{"apiVersion": "v1", "kind": "List", "items": [config_map(config=TEXT)]}],
    ],
)
def test_every_wrapping_gives_the_same_json(tmp_path, documents):
    assert load(tmp_path, yaml.safe_dump_all(documents)).json == check_config(BARE).json


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "holds no KubeSchedulerConfiguration"),
        (yaml.safe_dump(config_map(note="nothing")), "holds no KubeSchedulerConfiguration"),
        (yaml.safe_dump_all([BARE, config_map(config=TEXT)]), "exactly one KubeSchedulerConfiguration, and holds 2"),
        (yaml.safe_dump(config_map(broken=TEXT + "x: [")), "data.broken"),
        (TEXT + "x: [", "config.yaml"),
    ],
)
def test_a_file_needs_exactly_one_readable_configuration(tmp_path, text, fault):
    with pytest.raises(ConfigError, match=fault):
        load(tmp_path, text)


def test_a_missing_file_is_a_fault(tmp_path):
    with pytest.raises(ConfigError, match="absent"):
        load_config(tmp_path / "absent.yaml")


def test_the_manuals_example_is_valid(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/configuration.md").read_text(encoding="utf-8")
    assert load(tmp_path, re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1]).warnings == []


@pytest.mark.parametrize("in_config_map", [False, True])
def test_a_key_given_twice_is_a_fault(tmp_path, in_config_map):
    text = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nprofiles: []\nprofiles: []\n"
    in_json = '{"kind": "KubeSchedulerConfiguration", "profiles": [], "profiles": []}'
    for content, line in ((text, 4), (in_json, 1)):
        path = tmp_path / "config"
        path.write_text(json.dumps({"kind": "ConfigMap", "data": {"c": content}}) if in_config_map else content)
        with pytest.raises(ConfigError, match=f':{line}: the key "profiles" is given twice'):
            load_config(path)
