"""No series outlives its object or goes unannounced, whichever gauge it belongs to."""

from tests.properties.history import aftermaths, play
from tests.properties.seeds import for_calm_seeds
from tests.scenario import Scenario, matches
from tests.twins import quota
from tests.twins.membership import named_gang


@for_calm_seeds
def test_a_deleted_objects_series_vanish_and_a_cleanup_names_them(seed):
    scenario, before, owners_before = Scenario(explain=False), [], set()
    for world, cycle in aftermaths(play(seed)):
        scenario.run(cycle.batch)
        after, owners, cleanups = scenario.series(), living_owners(world), cycle.records_of("MetricCleanup")
        matchers = [matcher for cleanup in cleanups for matcher in cleanup["series"]]
        gone = owners_before - owners if has_deletion(cycle) else set()
        still = {tuple(series.items()) for series in after}
        for series in before:
            is_of_quota = series["__name__"].startswith(("scheduler_elastic_quota_", "moorline_quota_"))
            if tuple(series.items()) not in still and (is_of_quota or gone & series.items()):
                assert any(matches(matcher, series) for matcher in matchers), f"{series} at {cycle.time_us}"
        dead = owners_before - owners - {("node", name) for name in world.reports}  # a report may precede its node
        assert not [series for series in after if dead & series.items()]
        for cleanup in cleanups:
            if cleanup["object"]["kind"] in ("ElasticQuota", "Queue"):
                assert not [series for series in after for matcher in cleanup["series"] if matches(matcher, series)]
        before, owners_before = after, owners


def has_deletion(cycle):
    return any(event.get("type") == "DELETED" for event in cycle.events)


def living_owners(world):
    """The label and value by which a series belongs to each node, quota and gang."""
    owners = {("node", name) for name in world.nodes} | {("name", name) for name in quota.statuses(world)}
    owners |= {("gang", name) for name in world.objects["PodGroup"]}
    return owners | {("gang", name) for name in map(named_gang, world.pods.values()) if name}
