"""A job's place in the network outlives the worker that chose it."""

from streams.demo.manifests import GPU, POD_GROUP, bound_to, hyper_node, node, pod, pod_group
from streams.demo.scheduler import read_series
from tests.pipeline.installation import eventually

RACKS = {"large": ["big-0", "big-1", "big-2", "big-3"], "small": ["small-0", "small-1", "small-2"]}


def gpu_pod(name, **labels):
    return pod(name, "4", resources={GPU: "8"}, labels=labels)


def test_a_replacement_lands_beside_its_job_after_the_worker_was_killed(installation):
    """The request is soft, and every other score prefers the large rack's nodes, which have far more CPU."""
    worker = installation.worker().wait_ready()
    nodes = [
        node(name, *(("128", "512Gi") if rack == "large" else ("8", "32Gi")), resources={GPU: "8"})
        for rack, names in RACKS.items()
        for name in names
    ]
    racks = [hyper_node(rack, 1, names) for rack, names in RACKS.items()]
    members = {name: gpu_pod(name, **{POD_GROUP: "job"}) for name in ("job-0", "job-1", "job-2")}
    job = pod_group("job", 2, networkTopology={"mode": "soft"})
    installation.send("pods", *nodes, *racks, job, members["job-0"], members["job-1"], cluster="east")
    started = {name: installation.wait_for("east", name, "Scheduled")["node"] for name in ("job-0", "job-1")}
    (spare,) = set(RACKS["small"]) - set(started.values())
    running = {name: bound_to(node_name, members[name]) for name, node_name in started.items()}
    installation.send("pods", *running.values(), cluster="east")
    eventually(lambda: read_series(worker.scrape(), "moorline_gang_members", by="state").get("running") == 2)

    worker.kill()
    worker.start()
    # A filler takes the failed member's node, so that the replacement cannot simply go back there.
    failed, filler = running["job-1"] | {"status": {"phase": "Failed"}}, bound_to(started["job-1"], gpu_pod("filler"))
    installation.send("pods", failed, filler, cluster="east")
    # A stranger of the same size shows where the scores alone lead.
    installation.send("pods", gpu_pod("a-stranger"), members["job-2"], cluster="east")

    replacement = installation.wait_for("east", "job-2", "Scheduled")
    assert (replacement["node"], replacement["gang"]["hyperNode"]) == (spare, "small")
    assert installation.wait_for("east", "a-stranger", "Scheduled")["node"] in RACKS["large"]
    eventually(lambda: read_series(worker.scrape(), "moorline_jobs_by_tier", by="tier") == {"1": 1})
    installation.assert_history_replays()
