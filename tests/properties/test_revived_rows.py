"""A broker that has missed deletions brings any of those rows back. A full list must leave no trace of them."""

import json
import random

from streams.kafka.feed import STORED_KINDS
from streams.model.base.times import SECOND_US
from tests.properties.history import play
from tests.properties.seeds import for_many_seeds
from tests.scenario import Scenario, batch_of

# These go by themselves, in the next cycle that reviews them or within a few minutes.
PASSING = ("deleted/", "failed-node/", "earmark")


def last_values_of_deleted_rows(cycles):
    seen = {}
    for cycle in cycles:
        seen |= cycle.rows
    return [row for key, row in seen.items() if key not in cycles[-1].rows]


def after_full_list(rows, true_rows, time_us):
    """While paused, so that no cycle hides what the list left."""
    scenario = Scenario(explain=False)
    scenario.restart(rows)
    assert scenario.engine.unreported_fault == ""
    begins = [{"type": "SYNC", "phase": "begin", "kind": kind, "kinds": STORED_KINDS} for kind in STORED_KINDS]
    objects = [json.loads(row.value) for row in true_rows if row.table == "objects"]
    ends = [begin | {"phase": "end"} for begin in begins]
    scenario.run(batch_of(time_us, [{"type": "PAUSE"}, *begins, *objects, *ends]))
    return scenario


@for_many_seeds
def test_a_full_list_leaves_the_listed_objects_with_all_that_was_known_of_them_and_nothing_else(seed):
    dice = random.Random(seed)
    cycles = play(seed)[: dice.randint(10, 30)]
    true_rows, time_us = list(cycles[-1].rows.values()), cycles[-1].time_us + 1
    share = dice.choice([0.3, 0.7, 1])
    revived = [row for row in last_values_of_deleted_rows(cycles) if dice.random() < share]

    healed, sound = (after_full_list(rows, true_rows, time_us) for rows in ([*true_rows, *revived], true_rows))

    assert without_stray_reports(healed) == without_stray_reports(sound)
    assert sound.table("load-cache").items() <= healed.table("load-cache").items()
    for key in healed.table("load-cache").keys() - sound.table("load-cache").keys():
        # No row contradicts the old hold of a pod that had no turn after it, being terminating or without a profile.
        pod = sound.engine.cluster.pods[key]
        assert pod.object.terminating or pod.profile is None
    pods = {key.removeprefix("Pod/") for key in sound.table("objects") if key.startswith("Pod/")}
    assert waits(sound).items() <= waits(healed).items()
    assert {key.removeprefix("pod/") for key in healed.table("progress") if key.startswith("pod/")} <= pods

    for scenario in (healed, sound):
        alive = {"type": "HEARTBEAT", "validSeconds": 3600}
        scenario.run(batch_of(time_us + SECOND_US, [{"type": "RESUME"}, alive]))
    assert not healed.gauge("moorline_paused")["fault",]
    assert notes(healed) <= notes(sound)


def without_stray_reports(scenario):
    """When the list deletes a revived Node, the node's report goes with it, listed or not."""
    objects = scenario.table("objects")
    return {key: each for key, each in objects.items() if key.replace("NodeMetric/", "Node/") in objects}


def waits(scenario):
    return {key: row["waitingSinceUs"] for key, row in scenario.table("progress").items() if "waitingSinceUs" in row}


def notes(scenario):
    """Nothing contradicts the old use of a quota that is under fair share now. It fades with each halving."""
    fading = {f"past-use/{name}" for (name,) in scenario.gauge("moorline_quota_past_use_seconds")}
    return {key for key in scenario.table("progress") if not key.startswith(("pod/", *PASSING))} - fading
