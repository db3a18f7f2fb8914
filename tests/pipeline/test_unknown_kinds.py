"""What a later release says or stores about a kind of its own harms nothing in this one."""

import json

from streams.demo import manifests
from streams.engine.base.step import Row
from streams.kafka.topics import partition_of_cluster
from streams.model.base.times import format_time
from streams.pipeline.journal.formats import FORMAT_HEADERS
from tests.pipeline.installation import PARTITIONS, eventually, moorline
from tests.scenario import Scenario, node, placements, pod

GADGET = {"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": {"name": "g"}}
PARTITION = partition_of_cluster("default", PARTITIONS)


def marker(phase, kind, *kinds):
    return {"type": "SYNC", "phase": phase, "kind": kind} | ({"kinds": kinds} if kinds else {})


def test_an_unknown_kind_in_a_marker_pauses_nothing_and_the_known_ones_still_do():
    scenario = Scenario()
    assert scenario.at(0, marker("begin", "Gadget", "Gadget", "Node"), node("n1"), pod("web")) == []
    assert scenario.at(1, marker("begin", "Node", "Gadget", "Node"), node("n1")) == []
    assert placements(scenario.at(2, marker("end", "Node"))) == {"web": "n1"}
    assert "Gadget" not in json.dumps(scenario.table("progress"))


def test_a_list_that_a_later_release_left_open_pauses_nothing_and_is_closed_by_its_end():
    notes = {"feed": {"kinds": ["Gadget"], "listIds": {"Gadget": ""}}, "listed/Gadget/0": {"keys": ["other"]}}
    rows = [Row("progress", key, json.dumps(note).encode()) for key, note in notes.items()]
    scenario = Scenario()
    scenario.restart([*rows, Row("objects", "Gadget/g", json.dumps(GADGET).encode())])

    assert placements(scenario.at(0, node("n1"), pod("web"))) == {"web": "n1"}
    scenario.at(1, marker("end", "Gadget"))

    assert scenario.table("progress")["feed"]["listIds"] == {}
    assert "listed/Gadget/0" not in scenario.table("progress")
    assert scenario.table("objects")["Gadget/g"] == GADGET


def test_a_row_is_kept_the_journal_is_passed_over_and_only_an_input_is_a_dead_letter(installation):
    def checkpoints():
        installation.send("nodes", manifests.node("n1"))  # a checkpoint falls due with a batch
        records = installation.read("checkpoints")
        return records if records and records[-1].key == b"closing" else None

    installation.create_topics()
    stored = {"headers": FORMAT_HEADERS, "partition": PARTITION}
    installation.send("scheduler-objects-changelog", GADGET, key=b"default/Gadget/g", **stored)
    events = [{"type": "MODIFIED", "object": GADGET}, manifests.deleted(GADGET), marker("begin", "Gadget", "Gadget")]
    entries = [[offset, 0, 0, event] for offset, event in enumerate([*events, manifests.node("n1")])]
    installation.send("journal", {"cluster": "default", "source": "later/0", "entries": entries}, **stored)
    worker = installation.worker("--checkpoint-interval", "1s")
    installation.send("pods", marker("end", "Gadget"), GADGET, manifests.pod("first"))

    assert installation.wait_for("default", "first", "Scheduled")["node"] == "n1"
    (letter,) = eventually(lambda: installation.records("dead-letters", "default"))
    assert (letter["field"], letter["source"]["topic"]) == ("kind", installation.prefix + "pods")
    eventually(lambda: "a SYNC of the unknown kind" in worker.log())
    installation.assert_history_replays()

    since = format_time((eventually(checkpoints)[-1].timestamp + 1) * 1000)
    installation.send("pods", manifests.pod("second"))
    second = installation.wait_for("default", "second", "Scheduled")
    history = installation.run("export", "--since", since).stdout
    assert ["objects", "Gadget/g", GADGET] in json.loads(history.splitlines()[0])["rows"]
    assert second in map(json.loads, moorline("replay", "-", stdin=history).stdout.splitlines())
    rows = [each.value for each in installation.read("scheduler-objects-changelog") if b"Gadget" in each.key]
    assert list(map(json.loads, rows)) == [GADGET]
