import json
import random

import pytest

from streams.model.codec.writing import write_event, write_tick
from streams.model.events import Checkpoint
from streams.model.files.documents import UnreadableFile
from streams.model.records import encode_record
from streams.policy import check_config
from streams.replay.run import Replay
from tests.properties.history import play
from tests.scenario import CLUSTER, Scenario, node, pod, policy, time_us


def checkpoint(rows, when_us):
    """In three parts."""
    rows = list(rows.values())
    return [write_event(Checkpoint(n + 1, 3, rows[n::3]), cluster=CLUSTER, time_us=when_us) for n in range(3)]


def replay(tmp_path, lines, **settings):
    (tmp_path / "history").write_bytes(b"\n".join(lines))
    warnings = []
    steps = Replay(warnings.append, **settings).run([str(tmp_path / "history")])
    return [encode_record(record) for records in steps for record in records], warnings


def event(manifest, seconds):
    when = json.loads(write_tick(CLUSTER, time_us(seconds)))
    return json.dumps(when | {"type": "ADDED", "object": manifest}).encode()


@pytest.fixture
def export():
    scenario = Scenario()
    scenario.at(0, policy(), node("n1", unschedulable=True), pod("old"))
    end = write_tick(CLUSTER, time_us(2), last=True)
    return [*checkpoint(scenario.rows, time_us(0)), event(pod("new"), 1), event(node("n2"), 2), end]


@pytest.mark.parametrize("seed", range(5))
def test_a_history_goes_on_from_a_checkpoint_as_if_it_had_never_stopped(tmp_path, seed):
    cycles = play(seed)
    gaps = [n for n in range(len(cycles) - 1) if cycles[n].batch.time_us < cycles[n + 1].batch.time_us]
    stop = random.Random(seed).choice(gaps)
    lines, expected, last_us = checkpoint(cycles[stop].rows, cycles[stop].batch.time_us), [], None
    for cycle in cycles[stop + 1 :]:
        if cycle.batch.time_us == last_us:
            break  # a file would join it to the batch before
        last_us = cycle.batch.time_us
        lines += [write_event(each, cluster=CLUSTER, time_us=last_us) for each in cycle.batch.events]
        lines.append(write_tick(CLUSTER, last_us))
        expected += cycle.records

    assert replay(tmp_path, lines, explain=True)[0] == expected


def test_a_whole_export_gets_no_warning(tmp_path, export):
    records, warnings = replay(tmp_path, export)
    assert ([json.loads(each)["node"] for each in records], warnings) == ([None, "n2", "n2"], [])


def test_another_configuration_takes_effect_at_the_checkpoint(tmp_path, export):
    lenient = policy({"plugins": {"multiPoint": {"disabled": [{"name": "NodeUnschedulable"}]}}})["config"]
    first = json.loads(replay(tmp_path, export, config=check_config(lenient))[0][0])
    assert (first["pod"]["name"], first["node"], first["time"]) == ("old", "n1", json.loads(export[0])["time"])


@pytest.mark.parametrize("start", [0, 3], ids=["from a checkpoint", "with no policy"])
def test_a_forced_shadow_run_only_judges(tmp_path, export, start):
    lines = [*export[start:-1], event(pod("new", nodeName="n2"), 3)]
    assert [json.loads(each)["kind"] for each in replay(tmp_path, lines, shadow=True)[0]] == ["Verdict"]


@pytest.mark.parametrize(
    ("kept", "message"), [([0, 1, 2, 3], "is cut off at 20"), ([3, 4, 5], "starts without a checkpoint")]
)
def test_a_lost_start_or_end_is_named(tmp_path, export, kept, message):
    (warning,) = replay(tmp_path, [export[n] for n in kept])[1]
    assert message in warning


@pytest.mark.parametrize(
    ("kept", "message"),
    [
        ([0, 1], "cut off after part 2 of 3"),
        ([0, 3, 4, 5], "cut off after part 1 of 3"),
        ([1, 2, 3], "lacks part 1 of 3"),
        ([0, 2, 3], "lacks part 2 of 3"),
        ([0, 1, 2, 3, 0, 1, 2], "must begin the history"),
    ],
)
def test_a_checkpoint_that_is_not_whole_stops_the_replay(tmp_path, export, kept, message):
    with pytest.raises(UnreadableFile, match=message):
        replay(tmp_path, [export[n] for n in kept])


def test_a_damaged_row_stops_the_replay(tmp_path):
    with pytest.raises(UnreadableFile, match="is damaged"):
        replay(tmp_path, [write_event(Checkpoint(1, 1, [("progress", "policy", b"[]")]), time_us=1)])
