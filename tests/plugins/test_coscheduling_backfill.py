"""A gang of two whole nodes has had the earmark since 100 s. The pods in its way end at 500 s and 1,000 s."""

import pytest

from streams.replay.why.text.lines import describe
from tests.scenario import (
    Restarting,
    Scenario,
    deleted,
    members,
    node,
    of_kind,
    placements,
    pod,
    pod_group,
    policy,
    profile,
    timestamp,
)

EARLY = pod("early", nodeName="n1", activeDeadlineSeconds=500)
LATE = pod("late", nodeName="n2", activeDeadlineSeconds=1000)


@pytest.fixture(params=[Scenario, Restarting])
def earmarked(request):
    scenario, soon = request.param(), policy(profile(Coscheduling={"holdRoomAfterSeconds": 100}))
    scenario.at(0, soon, node("n1"), node("n2"), EARLY, LATE, pod_group("big", 2), *members("big", 2, cpu="10"))
    assert expected_starts(scenario.at(100)) == [timestamp(1000)]
    return scenario


def expected_starts(records):
    return [status["expectedStart"] for status in of_kind("GangStatus", records)]


def test_only_a_pod_that_ends_by_the_expected_start_gets_in(earmarked):
    pods = [pod("just", activeDeadlineSeconds=890), pod("over", activeDeadlineSeconds=891), pod("endless")]

    assert placements(earmarked.at(110, *pods)).keys() == {"just"}
    assert expected_starts(earmarked.at(111)) == []
    assert earmarked.engine.why("default/big-0")["gang"]["expectedStart"] == timestamp(1000)


def test_a_later_start_lets_a_waiting_pod_in(earmarked):
    assert placements(earmarked.at(110, pod("over", activeDeadlineSeconds=900))) == {}

    records = earmarked.at(120, LATE | {"status": {"startTime": timestamp(20)}})

    assert (placements(records).keys(), expected_starts(records)) == ({"over"}, [timestamp(1020)])


def test_an_early_end_brings_the_start_forward(earmarked):
    records = earmarked.at(110, deleted(LATE), pod("over", activeDeadlineSeconds=391))

    assert (placements(records), expected_starts(records)) == ({}, [timestamp(500)])


@pytest.mark.parametrize(
    "deadline", [{}, {"activeDeadlineSeconds": 2**31 - 1, "status": {"startTime": "9999-01-01T00:00:00Z"}}]
)
def test_a_pod_in_the_way_with_no_end_stops_backfill(earmarked, deadline):
    records = earmarked.at(110, pod("endless", nodeName="n1", **deadline), pod("brief", activeDeadlineSeconds=1))

    assert (placements(records), expected_starts(records)) == ({}, [None])


def test_the_gang_starts_on_time_after_backfill(earmarked):
    short = pod("short", activeDeadlineSeconds=890)
    earmarked.at(110, short)

    records = earmarked.at(1000, *map(deleted, (EARLY, LATE, short)))

    assert (placements(records).keys(), expected_starts(records)) == ({"big-0", "big-1"}, [None])


def test_why_gives_the_deadline_that_would_let_a_pod_in(earmarked):
    earmarked.at(110, pod("endless"))
    assert "activeDeadlineSeconds of at most 890 " in "".join(describe(earmarked.engine.why("default/endless")))
    assert "backfill" not in earmarked.engine.why("default/big-0")

    earmarked.at(120, pod("in-the-way", nodeName="n1"))
    assert "do not say when they end" in "".join(describe(earmarked.engine.why("default/endless")))
