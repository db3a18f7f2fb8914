"""Plays a closed loop: workloads come and nodes die for a few rounds, and then the cluster is left to itself."""

from functools import lru_cache, partial

from streams.model.base.times import SECOND_US
from tests.properties.closed_loop import batch, setup, storage
from tests.properties.closed_loop.controllers import CONTROLLERS, replica
from tests.properties.features import has_storage, is_batch_cluster, is_calm
from tests.properties.features.storage.supply import first_storage
from tests.properties.history import run_cycle
from tests.properties.story import Story
from tests.scenario import START_US, Scenario
from tests.twins.quota.amounts import DOWN

MOST_CYCLES = 200
# An earmark that lapses and starts again keeps the engine's timers going for ever.
QUIET_FOR_US = 3600 * SECOND_US


@lru_cache(maxsize=100)
def play(seed):
    """The cycles until it has settled, or MOST_CYCLES of them."""
    story, scenario, cycles = Story(seed, [], []), Scenario(explain=False), []
    world, is_batch = story.world, is_batch_cluster(seed)
    script = script_of(story, earmarks=not is_calm(seed), volumes=has_storage(seed), is_batch=is_batch)
    before, after = (storage.first_moves(story), storage.LAST_MOVES) if has_storage(seed) else ((), ())
    world.now_us = active_us = START_US
    while len(cycles) < MOST_CYCLES:
        cycle = run_cycle(
            story, scenario, [*before, batch.end_at_deadline, *CONTROLLERS, *(script.pop(0) if script else ()), *after]
        )
        cycles.append(cycle)
        if cycle.events or any(pod.held or pod.eviction or pod.terminating for pod in world.pods.values()):
            active_us = world.now_us
        if script or active_us == world.now_us:
            world.now_us += story.pick(1, 1, 10, 30, *([200, 400] if script and not cycle.records else ())) * SECOND_US
        elif cycle.wake_us and cycle.wake_us < active_us + QUIET_FOR_US:
            world.now_us = cycle.wake_us
        else:
            break
    return cycles


def script_of(story, *, earmarks, volumes, is_batch):
    """The moves of each of the first rounds."""
    has_quotas, apps = story.chance(0.8), [f"w{index}" for index in range(story.randint(3, 6))]
    opening = partial(open_cluster, earmarks=earmarks, has_quotas=has_quotas, is_batch=is_batch)
    script = [[opening], *([] for _ in range(5))]
    script[0] += [first_storage] if volumes else []
    script[1:1] = batch.backfill_script(story) if is_batch and earmarks else []
    for name in apps:
        moves, workload = story.choice(script), setup.new_workload(story, name, apps, has_quotas=has_quotas)
        if volumes and "schedulerName" not in workload.template["spec"]:
            storage.give_claims(story, workload.template)
        if is_batch and "schedulerName" not in workload.template["spec"]:
            batch.give_deadline(story, workload.template)
        moves.append(partial(start, workload))
    for move in story.some([lose_node, scale_down], 0.2):
        story.choice(script[2:]).append(move)
    return script


def open_cluster(story, *, earmarks, has_quotas, is_batch):
    policy = setup.new_policy(story, earmarks=earmarks)
    yield batch.extend_policy(story, policy) if is_batch else policy
    yield from setup.new_nodes(story)
    if has_quotas:
        yield from batch.new_queues(story) if is_batch and story.chance(0.6) else setup.new_quotas(story)


def start(workload, story):
    yield from [workload.group] if workload.group else []
    for _ in range(workload.replicas):
        yield replica(story, workload.template)


def lose_node(story):
    """Its pods stay, as they do until somebody deletes the Node."""
    changed = story.revised(story.choice(list(story.world.nodes.values())))
    changed["spec"]["taints"] = [{"key": story.choice(DOWN), "effect": "NoSchedule"}]
    yield changed


def scale_down(story):
    for known in story.one_of(pod for pod in story.world.pods.values() if pod.node):
        yield story.deletion(known.json)
