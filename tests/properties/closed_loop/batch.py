"""What a batch cluster adds to a closed loop: Queues, fair share, and limits on how long pods run."""

from streams.demo.manifests import queue
from tests.properties.closed_loop.controllers import replica
from tests.properties.closed_loop.setup import GANG_LABEL, GPU, TEAMS
from tests.scenario import pod, pod_group
from tests.twins.gang.expected_start import deadline_us
from tests.twins.profile import args_of


def extend_policy(story, policy):
    (profile,) = policy["config"]["profiles"]
    quotas = args_of(profile, "ElasticQuota")
    # With both, quotas take turns for as long as they have pods waiting, and so evictions never stop.
    if not quotas.get("monitorAllQuotas"):
        quotas["fairShare"] = {"resource": story.pick("cpu", GPU), "halfLife": "30m", "period": "10m"}
    args_of(profile, "Coscheduling")["evictShortGangAfterSeconds"] = story.pick(0, 60)
    profile["pluginConfig"].append({"name": "DefaultPreemption", "args": {"minRunTime": story.pick("0s", "20s", "5m")}})
    return policy


def new_queues(story):
    for name in TEAMS:
        deserved = story.some({"cpu": story.pick("1", "2", "4", "6"), GPU: story.pick("1", "2", "4")}, 0.6)
        rare = {"priority": 1, "reclaimable": False, "guarantee": {"resource": {"cpu": "1"}}, "parent": "org"}
        yield queue(name, deserved=deserved, weight=story.pick(1, 3), **story.some(rare, 0.15))
    yield queue("org", capability={"cpu": "10"})


def give_deadline(story, template):
    template["spec"] |= story.some({"activeDeadlineSeconds": story.pick(60, 300, 900, 1800)}, 0.8)


def backfill_script(story):
    """Long pods on every node, then a job that needs whole nodes, and then pods that may or may not end in time."""
    return [[start_long_pods], [submit_large_job], *([submit_short_pod] for _ in range(story.randint(6, 12)))]


def timed_pod(story, app, *choices_seconds, **spec):
    spec |= story.some({"activeDeadlineSeconds": story.choice(choices_seconds)}, 0.9)
    return replica(story, pod(app, memory="100Mi", labels={"app": app}, **spec))


def start_long_pods(story):
    for name in story.world.nodes:
        yield timed_pod(story, "long", 600, 900, 1800, cpu=story.pick("1", "3"), nodeName=name)


def submit_large_job(story):
    size = story.pick(1, 2, 2)
    yield pod_group("large", size)
    for _ in range(size):
        member = timed_pod(story, "large", 300, cpu="4", priority=10, preemptionPolicy="Never")
        member["metadata"]["labels"] |= {GANG_LABEL: "large"} if size > 1 else {}
        yield member


def submit_short_pod(story):
    yield timed_pod(story, "short", 30, 120, 600, cpu="500m")


def end_at_deadline(story):
    for known in [each for each in story.world.pods.values() if each.node and each.bound and deadline_us(each)]:
        if known.start_us + deadline_us(known) <= story.world.now_us:
            changed = story.revised(known.json)
            changed["status"]["phase"] = "Failed"
            yield changed
