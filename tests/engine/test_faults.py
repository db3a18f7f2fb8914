import pytest

from streams.plugins.registry import PLUGINS
from tests.scenario import Scenario, decisions, node, of_kind, placements, pod, report, statuses

# What a plugin is asked before a pod is placed, and `on_assign`, which it hears in the middle of the trial.
METHODS = ["admit", "local_filters", "scorer", "on_assign"]


def break_plugin(monkeypatch, name, method):
    """Makes the method raise for the pod of 600m, before it has done anything. Its name is not a rule's to read."""
    plugin = next(each for each in PLUGINS if each.name == name)
    sound = getattr(plugin, method)

    def faulty(self, state, *rest):
        if state.object.shape.spec_requests["cpu"] == 600:
            raise RuntimeError("a bug in the plugin")
        return sound(self, state, *rest)

    monkeypatch.setattr(plugin, "reads", (*plugin.reads, "spec_requests"))
    monkeypatch.setattr(plugin, method, faulty)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["NodeResourcesFit", "LoadAwareScheduling"])
def test_a_plugin_that_raises_gives_that_pod_an_error_and_nobody_else(monkeypatch, name, method):
    others = [node("n1", cpu="2"), report("n1", 0), pod("before", cpu="500m"), pod("later", cpu="1")]
    expected = decisions(Scenario().at(0, *others))
    break_plugin(monkeypatch, name, method)
    scenario = Scenario()

    records = scenario.at(0, *others, pod("cursed", cpu="600m"))

    assert statuses(records) == {"before": "Scheduled", "cursed": "Error", "later": "Scheduled"}
    assert "a bug in the plugin" in decisions(records)["cursed"]["message"]
    assert decisions(records)["later"]["nodes"] == expected["later"]["nodes"], "the failed trial left something behind"
    assert scenario.table("load-cache").keys() == {"default/before", "default/later"}


def test_an_error_is_said_once_and_the_pod_is_placed_when_the_fault_is_gone(monkeypatch):
    break_plugin(monkeypatch, "NodeResourcesFit", "admit")
    scenario = Scenario()
    assert statuses(scenario.at(0, node("n1"), pod("cursed", cpu="600m"))) == {"cursed": "Error"}
    assert scenario.at(1, node("n2")) == []

    monkeypatch.undo()
    scenario.restart()

    assert placements(scenario.at(2, node("n3"))) == {"cursed": "n1"}


@pytest.mark.parametrize("was_placed", [False, True])
def test_a_plugin_that_raises_on_an_event_costs_that_object_alone_and_no_restart(monkeypatch, was_placed):
    scenario = Scenario()
    scenario.at(0, node("n1"), node("n2"), *([pod("cursed", cpu="600m")] if was_placed else []))
    break_plugin(monkeypatch, "LoadAwareScheduling", "on_assign")

    records = scenario.at(1, pod("cursed", cpu="600m", nodeName="n1"), pod("a"))

    (letter,) = of_kind("DeadLetter", records)
    assert "a bug in the plugin" in letter["message"]
    assert placements(records) == {"a": "n2"}, "n1 has a pod that is not counted, so it must take no other"
    assert scenario.table("load-cache").keys() == {"default/a"}
    scenario.restart()
    assert placements(scenario.at(2, pod("b"))) == {"b": "n2"}
