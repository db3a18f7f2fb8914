"""The parts of a cluster that react to the scheduler. Each is a move: it yields the events of one round."""

from tests.properties.closed_loop.setup import OTHER_SCHEDULER
from tests.properties.features.pods import instance, unbound
from tests.twins.objects import allocatable, dig
from tests.twins.units import instant_us

GRACE_SECONDS = 30


def bind(story):
    for known in [pod for pod in story.world.pods.values() if pod.held]:
        yield bound(story, known, known.node)


def bound(story, known, node_name):
    changed = story.revised(known.json)
    changed["spec"]["nodeName"] = node_name
    changed["status"].pop("nominatedNodeName", None)
    return changed


def evict(story):
    for known in [pod for pod in story.world.pods.values() if pod.eviction and not pod.terminating]:
        yield from replace(story, known)


def replace(story, known):
    """Like a ReplicaSet, which makes the next pod as soon as one starts to terminate."""
    changed = story.revised(known.json)
    changed["metadata"]["deletionTimestamp"] = story.ago(-GRACE_SECONDS)
    yield changed
    yield replica(story, unbound(story, known))


def replica(story, template):
    made = instance(story, template, f"{template['metadata']['labels']['app']}-{story.serial()}")
    made["metadata"]["creationTimestamp"] = story.ago(0)
    return made


def finish_terminating(story):
    """A pod may end at any time within its grace period."""
    for known in [pod for pod in story.world.pods.values() if pod.terminating]:
        if instant_us(known.json["metadata"]["deletionTimestamp"]) <= story.world.now_us or story.chance(0.3):
            yield story.deletion(known.json)


def run_other_scheduler(story):
    """Like kube-scheduler for pods that ask only for cpu: it binds, or else evicts and nominates."""
    world = story.world
    waiting = [
        pod for pod in world.pods.values() if pod.json["spec"].get("schedulerName") == OTHER_SCHEDULER and not pod.node
    ]
    for pod in sorted(waiting, key=world.place_in_queue):
        nominated = pod.json["status"].get("nominatedNodeName")
        names = [name for name, node in world.nodes.items() if not dig(node, "spec", "taints")]
        names.sort(key=lambda name: name != nominated)
        needed = {name: victims_on(world, pod, name) for name in names}
        plans = sorted((name for name in names if needed[name] is not None), key=lambda name: len(needed[name]))
        if plans and not needed[plans[0]]:
            yield bound(story, pod, plans[0])
        elif plans and not any(other.terminating and other.node == nominated for other in world.pods.values()):
            changed = story.revised(pod.json)
            changed["status"]["nominatedNodeName"] = plans[0]
            yield changed
            for victim in needed[plans[0]]:
                if not victim.terminating:
                    yield from replace(story, victim)


def victims_on(world, pod, name):
    """None if no eviction makes room. Like kube-scheduler, it sees the nominations of its own pods alone."""
    here, victims = world.pods_on(world.nodes[name]), []
    nominees = [other for other in world.holders_against(pod, name) if not other.hold]
    lacking = sum(each.request["cpu"] for each in (pod, *here, *nominees)) - allocatable(world.nodes[name])["cpu"]
    for other in sorted(here, key=lambda each: (not each.terminating, world.priority(each))):
        if lacking > 0 and world.priority(other) < world.priority(pod):
            victims.append(other)
            lacking -= other.request["cpu"]
    return victims if lacking <= 0 else None


CONTROLLERS = (bind, evict, finish_terminating, run_other_scheduler)
