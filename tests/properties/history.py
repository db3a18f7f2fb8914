"""Plays a random history. Its binder answers real Decisions, so an engine runs while the events are made up."""

import json
from functools import lru_cache
from typing import NamedTuple

from streams.model.base.times import SECOND_US
from streams.model.events import Batch
from tests.properties.features import features_of
from tests.properties.holds import follow_all
from tests.properties.story import Story
from tests.properties.tracing import Turn, holds_of, traced
from tests.scenario import START_US, Scenario, batch_of
from tests.twins.preemption.reclaim import note_overuse
from tests.twins.world import World

CYCLES = 30
# Round steps make ages hit the limits of expiry, settling and backoff exactly.
STEPS_SECONDS = (1, 1, 1, 2, 5, 10, 10, 30, 30, 60, 120)


class Cycle(NamedTuple):
    time_us: int
    events: list[dict]
    batch: Batch
    records: list[bytes]
    rows: dict  # all of them, after this cycle
    wake_us: int | None
    is_paused: bool
    turns: list[Turn]
    holds: dict  # by pod key, after this cycle

    @property
    def decisions(self):
        return self.records_of("Decision")

    @property
    def earmark(self):
        row = self.rows.get(("progress", "earmark"))
        return row and json.loads(row.value)

    def records_of(self, *kinds):
        return [record for record in map(json.loads, self.records) if record["kind"] in kinds]


@lru_cache(maxsize=150)
def play(seed):
    """The properties share what this returns, and must not change it."""
    story, scenario, cycles = Story(seed, *features_of(seed)), Scenario(), []
    story.world.now_us = START_US
    moves = [move for feature in story.features for move in feature.opening]
    for _ in range(CYCLES):
        cycles.append(run_cycle(story, scenario, moves))
        story.world.now_us += next_step_us(story, scenario.engine.wake_us)
        moves = next_moves(story)
    return cycles


def run_cycle(story, scenario, moves):
    world, events = story.world, []
    world.give_up_on_old_victims()
    for move in moves:
        for event in move(story):
            world.hear(event)
            story.sent.append(event)
            events.append(event)
    batch = batch_of(world.now_us, events)
    with traced() as turns:
        records = scenario.run(batch)
    is_paused = any(scenario.gauge("moorline_paused").values())
    engine = scenario.engine
    cycle = Cycle(
        world.now_us,
        events,
        batch,
        records,
        dict(scenario.rows),
        engine.wake_us,
        is_paused,
        turns,
        holds_of(engine.cluster),
    )
    follow_all(world, cycle)
    story.decisions += cycle.decisions
    return cycle


def next_step_us(story, wake_us):
    if wake_us is not None and story.chance(0.2):
        return max(1, wake_us - story.world.now_us - story.pick(0, 0, 0, 1))
    return story.choice(STEPS_SECONDS) * SECOND_US


def next_moves(story):
    """Often one move or none: in a crowded batch, one event's retry hides that another's was missed."""
    moves = {move: weight for feature in story.features for move, weight in feature.moves.items()}
    return story.choices(list(moves), list(moves.values()), k=story.pick(0, 1, 1, 1, 2, 3, 5, 8))


def relive(cycles):
    """Yields each cycle with a world that has heard its events. The caller has it follow the `turns`."""
    world = World()
    for cycle in cycles:
        world.now_us = cycle.time_us
        world.give_up_on_old_victims()
        for event in cycle.events:
            world.hear(event)
        note_overuse(world)
        yield world, cycle


def aftermaths(cycles):
    """Yields each cycle with the world that it leaves."""
    for world, cycle in relive(cycles):
        follow_all(world, cycle)
        yield world, cycle
