"""The engine retries only the pods that a change could help. It must miss none."""

from tests.properties.agreement import RIPE_AFTER_US, gist, is_wrong
from tests.properties.history import aftermaths, play
from tests.properties.seeds import for_calm_seeds
from tests.properties.waiting import beside_idle_room, overlooked
from tests.twins.gang import Unit, gang_of
from tests.twins.scheduler import decide


@for_calm_seeds
def test_no_pod_waits_that_a_full_retry_would_place(seed):
    for world, cycle in aftermaths(play(seed)):
        assert overlooked(world, world.queue()) == [], cycle.time_us
        for pod in world.queue():
            assert pod.decision is not None, f"{pod.key} was never told why it waits"
        assert beside_idle_room(world) == [], cycle.time_us


@for_calm_seeds
def test_no_pod_could_be_placed_before_the_time_at_which_the_engine_asks_to_wake(seed):
    """A worker sends no tick before `wake_us`, so a late one would leave the pod waiting."""
    for world, cycle in aftermaths(play(seed)):
        assert cycle.wake_us is None or cycle.wake_us > cycle.time_us
        world.now_us = 2 * cycle.time_us if cycle.wake_us is None else cycle.wake_us - 1
        assert overlooked(world, world.queue()) == beside_idle_room(world) == [], cycle.time_us
        world.now_us = cycle.time_us


@for_calm_seeds
def test_what_a_member_was_last_told_follows_whether_its_unit_is_complete(seed):
    incomplete = ("UnschedulableAndUnresolvable", None, {"Coscheduling"}, "WaitingForGang", None)
    for world, cycle in aftermaths(play(seed)):
        for pod in world.queue():
            if gang_of(world, pod) and (unit := Unit(world, pod)).pending()[0] is pod:
                told = gist(pod.decision)[:5] == incomplete
                assert told == (not unit.is_complete()), f"{pod.key} at {cycle.time_us}"


@for_calm_seeds
def test_no_lone_pods_message_is_wrong_for_five_minutes(seed):
    wrong_since_us = {}  # by the Decision's id
    for world, cycle in aftermaths(play(seed)):
        lone = [pod for pod in world.queue() if not (gang_of(world, pod) or pod.hold)]
        wrong = {pod.told["id"]: pod.key for pod in lone if is_wrong(pod, decide(world, pod))}
        wrong_since_us = {each: wrong_since_us.get(each, world.now_us) for each in wrong}
        overdue = [wrong[each] for each, since_us in wrong_since_us.items() if world.now_us - since_us >= RIPE_AFTER_US]
        assert overdue == [], cycle.time_us
