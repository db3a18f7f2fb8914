import pytest
from click.testing import CliRunner

from streams.cli.main import moorline
from streams.model.codec.writing import write_event
from streams.model.events import PolicyChange
from tests.policy.configs import configuration
from tests.replay.histories import node, pod, write


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(*files):
    return CliRunner().invoke(moorline, ["check", *files], catch_exceptions=False)


def test_configurations_and_events_are_told_apart(tmp_path):
    write(tmp_path / "config", configuration(extenders=[{}]))
    write(tmp_path / "events", node(), pod("a", annotations={"about": "KubeSchedulerConfiguration"}))
    result = check("config", "events")
    assert result.exit_code == 0
    assert result.stdout.splitlines() == ["ok    config: a configuration, 1 warning", "ok    events: 2 events"]
    assert result.stderr.startswith("warning: config: extenders: ")


def test_an_unreadable_event_gives_status_1_with_its_line_and_field(tmp_path):
    write(tmp_path / "events", node(), pod("a", cpu="much"))
    result = check("events")
    assert result.exit_code == 1
    assert result.stderr.startswith("events:2: spec.containers[0].resources.requests.cpu: ")


def test_every_file_is_checked_and_the_worst_status_wins(tmp_path):
    write(tmp_path / "config", configuration(colour="red"))
    write(tmp_path / "other", {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}})
    (tmp_path / "export").write_bytes(write_event(PolicyChange(b"{}")))
    write(tmp_path / "good", node())
    result = check("config", "other", "absent", "export", "good")
    assert result.exit_code == 2
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["FAIL"] * 4 + ["ok"]
    assert "config: colour: unknown field" in result.stderr
    assert "other: holds no KubeSchedulerConfiguration and no event" in result.stderr
    assert "export:1: kind: must be KubeSchedulerConfiguration" in result.stderr


def test_a_fault_in_a_list_names_its_object(tmp_path):
    write(tmp_path / "dump", {"apiVersion": "v1", "kind": "List", "items": [pod("a"), pod("b", cpu="much")]})
    assert check("dump").stderr.startswith("dump:1: Pod default/b: spec.containers[0]")
