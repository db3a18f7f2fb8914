"""One cluster's long cycle holds up no other, even in its own partition of the journal."""

import json

from streams.demo.manifests import node, pod
from streams.kafka.topics import partition_of_cluster
from tests.pipeline.installation import PARTITIONS, eventually

NEIGHBOURS = ("west", "north/4")
# While the file exists, no cycle of the cluster `east` ends.
HELD = """
import os, time
from streams.engine.engine import Engine
step_in_stages = Engine.step_in_stages
def held(engine, batch):
    while engine.cluster.name == "east" and os.path.exists({hold!r}):
        open({hold!r} + ".reached", "w").close()
        time.sleep(0.01)
        yield
    return (yield from step_in_stages(engine, batch))
Engine.step_in_stages = held
from streams.cli.main import main
main()
"""


def test_neighbours_pass_a_long_cycle_and_a_crash_repeats_nothing_of_theirs(installation, tmp_path):
    assert [partition_of_cluster(name, PARTITIONS) for name in ("east", *NEIGHBOURS)] == [0, 0, 1]
    hold = tmp_path / "hold"
    worker = installation.worker(program=HELD.format(hold=str(hold))).wait_ready()

    def place(name, clusters):
        for cluster in clusters:
            installation.send("pods", node("n1"), pod(name), cluster=cluster)
            installation.wait_for(cluster, name, "Scheduled")

    def cursor():
        rows = installation.read("scheduler-progress-changelog")
        return [json.loads(row.value) for row in rows if row.key == b"/0/cursor"][-1]

    place("before", ["east", "north/4"])
    hold.touch()
    installation.send("pods", pod("slow"), cluster="east")
    eventually((tmp_path / "hold.reached").exists)
    place("during", NEIGHBOURS)  # `west` is new, so even its marks lie beyond the cursor
    assert cursor()["ahead"]["west"] > cursor()["offset"]
    assert worker.get("/why?pod=default/during&cluster=west")[0] == 200
    unknown = json.loads(worker.get("/why?gang=default/any&lines=1")[1])
    assert (unknown["state"], unknown["missingPartitions"]) == ("unknown", []) and "east" in unknown["busy"]
    assert "Cluster east is in a long cycle, and was not searched: ask with --cluster east." in unknown["lines"]

    worker.kill()
    worker.start()
    place("restarted", NEIGHBOURS)
    assert installation.decisions("east", "slow") == []
    hold.unlink()
    installation.wait_for("east", "slow", "Scheduled")

    eventually(lambda: "ahead" not in cursor())
    assert [each["pod"]["name"] for each in installation.decisions("west")] == ["during", "restarted"]
    installation.assert_history_replays()
