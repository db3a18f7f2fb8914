"""Fresh jobs and replacements go where brute force puts them, on small random trees and across restarts."""

import json
from collections import Counter
from functools import lru_cache

from streams.model.base.times import SECOND_US
from tests.properties.features import topology
from tests.properties.seeds import for_many_seeds
from tests.properties.story import Story
from tests.properties.tracing import traced
from tests.scenario import START_US, Scenario, batch_of, of_kind
from tests.twins.gang import gang_of
from tests.twins.objects import key_of
from tests.twins.topology import Job
from tests.twins.topology.attempt import placed
from tests.twins.topology.member import NAME

CYCLES = 16


@for_many_seeds
def test_each_turn_is_what_brute_force_gives(seed):
    assert checked_history(seed)["a turn"]


def test_the_histories_reach_every_outcome():
    reached = sum((checked_history(seed) for seed in range(50)), Counter())
    wanted = [
        *(f"won by {rule}" for rule in ("members", "tier", "room", "room above", "name")),
        *("Unschedulable", "UnschedulableAndUnresolvable", "no candidate", "an invalid request", "mixed sizes"),
        *(f"a {age} {mode} job is placed" for age in ("fresh", "running") for mode in ("hard", "soft")),
        *("several replacements", "a replacement after a restart", "a replacement after a tree change"),
        *("the anchor grows", "a hard limit holds a replacement back", "the top score loses"),
        *("a node in no domain", "a direct node", "a tree from labels", "a job with no PodGroup"),
        *("a partition with a request", "a partition is left out", "a partition is undone"),
    ]
    assert {outcome: reached[outcome] for outcome in wanted if reached[outcome] < 3} == {}


@lru_cache(maxsize=100)
def checked_history(seed):
    """Plays one history, checks each cycle, and counts what it reached."""
    story, scenario, reached = Story(seed, [topology.FEATURE], []), Scenario(), Counter()
    story.world.now_us, moves = START_US, topology.FEATURE.opening
    for _ in range(CYCLES):
        circumstances = ["a tree change"] if topology.rewire_and_fail in moves else []
        if story.chance(0.3):
            scenario.restart(story.sample(list(scenario.rows.values()), len(scenario.rows)))
            circumstances.append("a restart")
        for turn in run_cycle(story, scenario, moves):
            reached.update(set(check_turn(story.world, turn, circumstances)))
        check_nobody_is_overlooked(story.world)
        story.world.now_us += SECOND_US
        weights = topology.FEATURE.moves
        moves = story.choices(list(weights), list(weights.values()), k=story.pick(1, 1, 2, 3))
    return reached


def run_cycle(story, scenario, moves):
    events = []
    for move in moves:
        for event in move(story):
            story.world.hear(event)
            events.append(event)
    with traced() as turns:
        records = [json.loads(record) for record in scenario.run(batch_of(story.world.now_us, events))]
    assert not of_kind("DeadLetter", records)
    return turns


def check_turn(world, turn, circumstances):
    """A member that gets no Decision must have been told the same before."""
    job, decisions = Job(world, world.pods[turn.key]), turn.of_kind("Decision")
    anchor, expected, sent = job.tree.anchor(job.peers()), job.turn(), []
    for key, outcome in expected.items():
        if decisions and key_of(decisions[0]["pod"]) == key:
            sent.append(decisions.pop(0))
            world.follow(sent[-1])
        assert_agrees(world.pods[key].decision, outcome)
    assert decisions == []
    assert {decision["gang"]["hyperNode"] for decision in sent} == {job.hyper_node()}
    yield from ("a turn", *job.notes, *(decision["status"] for decision in sent))
    yield from reached_by_placements(job, [decision for decision in sent if decision["node"]])
    if job.request:
        yield from reached_by_job(job, anchor, expected, circumstances)


def assert_agrees(decision, outcome):
    assert decision, f"no Decision for {outcome}"
    where = f"{key_of(decision['pod'])} at {decision['time']}: {decision.get('message')}"
    assert (decision["status"], decision["node"]) == (outcome.status, outcome.node), where
    assert {reason["plugin"] for reason in decision["reasons"]} == outcome.plugins, where
    if outcome.node:
        scored = {name: each["scores"] for name, each in decision["nodes"].items() if "scores" in each}
        assert {name: scores[NAME] for name, scores in scored.items() if NAME in scores} == outcome.scores, where


def check_nobody_is_overlooked(world):
    """The search is greedy, so a retry is owed only to a job whose waiting members are alike."""
    for leader in {gang_of(world, pod): pod for pod in world.queue()}.values():
        job = Job(world, leader)
        pending = job.unit.pending()
        assert all(pod.decision for pod in pending)
        if len({(pod.request["cpu"], job.unit.partition_of(pod)) for pod in pending}) == 1:
            assert placed(job.turn()) == {}, f"at {world.now_us}"


def reached_by_placements(job, decisions):
    world, tree = job.world, job.tree
    pods = [world.pods[key_of(decision["pod"])] for decision in decisions]
    for pod, decision in zip(pods, decisions, strict=True):
        leaf, totals = tree.leaves[pod.node], [each.get("total", 0) for each in decision["nodes"].values()]
        facts = {
            "the top score loses": decision["nodes"][pod.node]["total"] < max(totals),
            "a node in no domain": job.request and leaf is tree.root,
            "a direct node": job.request and leaf.name and any(each.parent is leaf for each in tree.domains),
            "a tree from labels": job.request and "/" in leaf.name,
            "a job with no PodGroup": "/podgroup-" in decision["gang"]["name"],
            "a partition with a request": job.request_of(job.unit.partition_of(pod)),
            "mixed sizes": job.request and pod.request != pods[0].request,
        }
        yield from (fact for fact, holds in facts.items() if holds)


def reached_by_job(job, anchor, outcomes, circumstances):
    count, missed = len(placed(outcomes)), [each for each in outcomes.values() if not each.node]
    is_replaced = anchor and count
    facts = {
        f"a {'running' if anchor else 'fresh'} {'hard' if job.request.is_hard else 'soft'} job is placed": count,
        "several replacements": anchor and count > 1,
        "the anchor grows": is_replaced and job.tree.anchor(job.peers()) is not anchor,
        "a hard limit holds a replacement back": anchor and any(NAME in each.plugins for each in missed),
        "a partition is undone": count
        and any(each.is_resolvable and "Coscheduling" in each.plugins for each in missed),
        **{f"a replacement after {each}": is_replaced for each in circumstances},
    }
    return [fact for fact, holds in facts.items() if holds]
