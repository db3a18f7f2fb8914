"""A fault that is not one pod's or one object's stops its cluster, says so, and loses nothing."""

import json

import pytest

from streams.engine.base.step import Row
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints
from streams.engine.state.roles import Listener
from streams.model.events import Batch, BringBack, SetAside
from streams.plugins.registry import PLUGINS
from tests.scenario import Scenario, batch_of, deleted, full_list, node, placements, pod, policy, profile, time_us

IN_A_STEP = ["on_time", "before_cycle", "after_cycle", "take_news", "eased_nodes", "take_woken"]
ON_A_RESTORE = ["__init__", "after_restore", "on_add", "wait_rules"]


class Faulty(Plugin, Listener, RetryHints):
    name = "Faulty"
    broken = ""


def hook(name):
    def method(self, *arguments):
        if name == Faulty.broken:
            raise RuntimeError(f"a bug in {name}")
        return getattr(super(Faulty, self), name)(*arguments)

    return method


for each in (*IN_A_STEP, *ON_A_RESTORE, "take_over_from", "wake_us", "gauges"):
    setattr(Faulty, each, hook(each))


@pytest.fixture
def running(monkeypatch):
    """`held` has most of the only node."""
    monkeypatch.setattr(Faulty, "broken", "")
    scenario = Scenario(plugins=(*PLUGINS, Faulty))
    assert placements(scenario.at(0, node("n1"), pod("held", cpu="6"))) == {"held": "n1"}
    return scenario


def is_aside(scenario):
    return bool(scenario.gauge("moorline_paused")["fault",])


def hear_own_events(scenario, seconds):
    return [json.loads(each) for each in scenario.run(Batch(time_us(seconds), scenario.engine.events_to_journal()))]


def assert_waits_and_says_why(scenario, words):
    assert scenario.at(5, pod("small"), pod("large", cpu="6")) == []
    assert is_aside(scenario)
    answer = scenario.engine.why("default/small")
    assert (answer["paused"], words in answer["troubles"]["fault"]) == (["fault"], True)


def assert_goes_on(records):
    assert placements(records) == {"small": "n1"}, "the hold must still keep `large` out"


@pytest.mark.parametrize("name", IN_A_STEP)
def test_a_hook_that_raises_sets_the_cluster_aside_until_a_full_list(running, name):
    Faulty.broken = name
    (warning,) = running.engine.step(batch_of(time_us(1), [node("n1")])).warnings
    assert f"a bug in {name}" in warning
    assert_waits_and_says_why(running, f"a bug in {name}")

    Faulty.broken = ""
    assert running.at(6) == []

    assert_goes_on(running.at(7, *full_list(node("n1"), pod("held", cpu="6"), pod("small"), pod("large", cpu="6"))))
    assert not is_aside(running)


@pytest.mark.parametrize("name", IN_A_STEP)
def test_a_new_worker_tries_once_and_a_mended_one_goes_on(running, name):
    Faulty.broken = name
    running.at(1)
    running.restart()
    assert running.engine.events_to_journal() == [BringBack()]
    assert hear_own_events(running, 2) == []
    if name == "on_time":  # it is not asked in the step that brings it back
        running.at(3)
    assert running.engine.events_to_journal() == []
    assert_waits_and_says_why(running, f"a bug in {name}")

    Faulty.broken = ""
    running.restart()

    assert_goes_on(hear_own_events(running, 6))


@pytest.mark.parametrize("name", ON_A_RESTORE)
def test_a_fault_on_a_restore_enters_the_journal_and_resume_tries_again(running, name):
    Faulty.broken = name
    running.restart()
    assert running.engine.events_to_journal() == [SetAside(f"RuntimeError: a bug in {name}")]
    assert_waits_and_says_why(running, f"a bug in {name}")
    hear_own_events(running, 6)

    Faulty.broken = ""

    assert_goes_on(running.at(7, {"type": "RESUME"}))


def test_a_fault_in_wake_us_acts_only_once_it_is_in_the_journal(running):
    Faulty.broken = "wake_us"
    assert running.engine.wake_us is None
    assert placements(running.at(1, pod("tiny", cpu="10m"))) == {"tiny": "n1"}
    hear_own_events(running, 2)
    assert_waits_and_says_why(running, "a bug in wake_us")


def test_a_fault_on_a_change_of_policy_keeps_the_policy(running):
    Faulty.broken = "take_over_from"
    running.at(1, policy(profile(Coscheduling={"enablePreemption": True})))
    assert_waits_and_says_why(running, "a bug in take_over_from")
    assert "enablePreemption" in running.table("progress")["policy"]["config"]


def test_a_fault_in_gauges_costs_only_that_plugins_own(running):
    Faulty.broken = "gauges"
    assert running.gauge("moorline_holds") == {(): 1}
    assert "a bug in gauges" in running.engine.step(Batch(time_us(1))).warnings[0]


def test_what_the_cycle_decided_before_the_fault_is_sent_and_held(running):
    Faulty.broken = "after_cycle"
    assert placements(running.at(1, pod("next", cpu="4"))) == {"next": "n1"}
    assert running.table("load-cache").keys() == {"default/held", "default/next"}


def test_a_cycle_that_would_never_end_is_a_fault(running, monkeypatch):
    running.at(1, pod("large", cpu="6"))
    monkeypatch.setattr(
        Faulty, "take_news", lambda self, changes: self.cluster.wake(self.cluster.pods["default/large"])
    )
    running.at(2, pod("large", cpu="7"))
    assert "the cycle does not end" in running.engine.why("default/large")["troubles"]["fault"]


DAMAGE = {
    "an object": Row("objects", "Node/other", b'{"kind":"Node","metadata":7}'),
    "a load row": Row("load-cache", "default/other", b"[]"),
    "a pod's progress": Row("progress", "pod/default/other", b"{"),
    "a note of the feed's": Row("progress", "unreadable/default/other", b"{}"),
}


@pytest.mark.parametrize("row", DAMAGE.values(), ids=DAMAGE)
def test_a_row_that_cannot_be_read_stays_until_a_full_list_replaces_it(running, row):
    running.restart([*running.rows.values(), row])
    hear_own_events(running, 1)
    assert_waits_and_says_why(running, "cannot be read")
    running.restart()
    assert BringBack() not in running.engine.events_to_journal()
    hear_own_events(running, 6)
    assert (row.table, row.key) in running.rows

    assert running.at(6.5, {"type": "RESUME"}) == []

    listed = full_list(node("n1"), pod("held", cpu="6"), pod("small"), pod("large", cpu="6"))
    assert_goes_on(running.at(7, *listed))

    assert (row.table, row.key) not in running.rows
    running.restart()
    assert not is_aside(running)


def test_a_release_that_can_read_the_row_finds_the_hold_but_no_pod_that_was_deleted_meanwhile(running):
    running.at(1, pod("gone", cpu="4"))
    sound = {key: row for key, row in running.rows.items() if key[1].startswith("Pod/")}
    running.restart([row._replace(value=b"{}") if key in sound else row for key, row in running.rows.items()])
    hear_own_events(running, 2)
    running.at(3, deleted(pod("gone")))
    assert_waits_and_says_why(running, "cannot be read")

    running.restart([sound.get(key, row) for key, row in running.rows.items()])

    assert_goes_on(hear_own_events(running, 6))
