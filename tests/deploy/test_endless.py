import asyncio
from collections import Counter

from streams.demo.endless import Simulation
from streams.demo.engine_scheduler import EngineScheduler
from streams.demo.manifests import GPU
from streams.demo.scheduler import read_series
from tests.deploy.programs import ROOT
from tests.pipeline.installation import moorline

POLICY = ROOT / "deploy/compose/policy.yaml"


def simulate(scheduler, seconds):
    async def run():
        simulation, seen = Simulation(scheduler), Counter()
        await simulation.begin()
        for _ in range(seconds):
            await simulation.pass_a_second()
            seen.update(record.get("status", record["kind"]) for record in simulation.cluster.records)
        return simulation.cluster, seen

    return asyncio.run(run())


def test_it_stays_busy_and_bounded_and_a_second_run_replaces_the_first():
    scheduler = EngineScheduler(POLICY, real_time=False)

    cluster, seen = simulate(scheduler, 160)

    assert seen["Scheduled"] > 2 * len(cluster.pods) > 0
    assert seen["Eviction"]
    assert not seen["DeadLetter"] + seen["Error"]
    assert len(read_series(scheduler.scrape(), "moorline_gang_min_members", by="gang")) > 2

    simulate(scheduler, 1)

    assert set(read_series(scheduler.scrape(), "moorline_gang_members", by="gang")) == {
        "default/resident",
        "default/stalled",
    }


def test_one_team_always_borrows_what_another_leaves_idle_and_the_same_work_waits():
    scheduler = EngineScheduler(POLICY, real_time=False)

    cluster, seen = simulate(scheduler, 10)

    used = read_series(scheduler.scrape(), "scheduler_elastic_quota_status", by="name", field="used", resource=GPU)
    assert used["ads"] > 24 and used["vision"] == 0 and used["speech"] > 16
    assert seen["Eviction"]
    waiting = {pod.key.partition("-")[0] for pod in cluster.pods.values() if not pod.node}
    assert waiting == {"default/stalled", "shop/backup", "analytics/warehouse", "ads/sweep"}


def test_without_a_worker_it_says_so_in_one_line(broker, prefix):
    done = moorline("demo", "endless", "--broker", broker.address, "--prefix", prefix)

    assert done.returncode == 2
    (line,) = done.stderr.decode().splitlines()
    assert "worker" in line
