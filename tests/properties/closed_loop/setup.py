"""What a cluster starts with, and the workloads that come to it."""

from typing import NamedTuple

from tests.scenario import QUOTA_PREFIX, elastic_quota, node, pod, pod_group, policy, profile
from tests.twins.quota.amounts import DOWN
from tests.twins.world import CRITICAL

GPU, ZONE, HOST = "example.com/gpu", "topology.kubernetes.io/zone", "kubernetes.io/hostname"
TEAMS = ("a", "b", "c")
OTHER_SCHEDULER = "other-scheduler"
GANG_LABEL = "scheduling.x-k8s.io/pod-group"


class Workload(NamedTuple):
    template: dict
    replicas: int
    group: dict | None  # its PodGroup


def new_policy(story, *, earmarks):
    quotas = {
        "monitorAllQuotas": True,
        "enableCheckParentQuota": True,
        "disableDefaultQuotaPreemption": False,
        "delayEvictTime": "30s",
        "lendIdleAfter": story.pick("0s", "1m"),
    }
    gangs = story.some({"enablePreemption": True}, 0.7) | story.some({"gangAwareVictims": False}, 0.1)
    gangs["holdRoomAfterSeconds"] = story.pick(60, 600) if earmarks else 0
    return policy(profile(ElasticQuota=story.some(quotas, 0.2), Coscheduling=gangs))


def new_nodes(story):
    for index in range(story.randint(2, 4)):
        name = f"n{index}"
        made = node(name, cpu=story.pick("4", "4", "8"), labels={HOST: name, ZONE: story.pick("east", "west")})
        made["status"]["allocatable"][GPU] = story.pick("0", "2", "4")
        if index and story.chance(0.25):
            made["spec"]["taints"] = [{"key": story.pick("dedicated", *DOWN), "effect": "NoSchedule"}]
        yield story.revised(made)


def new_quotas(story):
    """Each team has a promise in cpu, in GPUs, in both or in neither."""
    has_parent = story.chance(0.25)
    if has_parent:
        least = {"cpu": story.pick("4", "8"), GPU: story.pick("0", "4")}
        yield elastic_quota("org", min=least, max={"cpu": story.pick("10", "40"), GPU: "16"}, is_parent=True)
    for name in TEAMS:
        least = story.some({"cpu": story.pick("1", "2", "4", "6"), GPU: story.pick("1", "2", "4")}, 0.6)
        most = {"cpu": story.pick("8", "40", "40"), GPU: story.pick("4", "16", "16")}
        made = elastic_quota(name, min=least, max=most, parent="org" if has_parent and name != "c" else None)
        made["metadata"]["labels"] |= story.some({QUOTA_PREFIX + "allow-lent-resource": "false"}, 0.08)
        yield made


def new_workload(story, name, apps, *, has_quotas):
    made = pod(name, cpu=story.pick("500m", "1", "1", "2", "3"), memory="100Mi", labels={"app": name})
    spec, labels, replicas = made["spec"], made["metadata"]["labels"], story.pick(1, 1, 2, 2, 3, 4, 5)
    spec["priority"] = story.pick(0, 0, 0, 10, 100, 1000)
    if story.chance(0.12):
        spec |= {"schedulerName": OTHER_SCHEDULER, "priority": story.pick(50, 5000, CRITICAL)}
        return Workload(made, story.pick(1, 2), None)
    spec["containers"][0]["resources"]["requests"] |= story.some({GPU: story.pick("1", "1", "2")}, 0.4)
    if has_quotas and story.chance(0.85):
        labels[QUOTA_PREFIX + "name"] = story.choice(TEAMS)
    spec |= story.some({"tolerations": [{"key": "dedicated", "operator": "Exists"}]}, 0.15)
    spec |= story.some({"nodeSelector": {ZONE: story.pick("east", "west")}}, 0.1)
    spec |= story.some({"affinity": apart_from(story, story.choice(apps))}, 0.15)
    spec |= story.some({"topologySpreadConstraints": [spread_of(story, story.pick(name, name, *apps))]}, 0.12)
    if replicas == 1 or story.chance(0.75):
        return Workload(made, replicas, None)
    labels[GANG_LABEL] = name
    return Workload(made, replicas, pod_group(name, story.pick(replicas, replicas, replicas - 1)))


def apart_from(story, app):
    term = {"topologyKey": story.pick(ZONE, ZONE, HOST), "labelSelector": {"matchLabels": {"app": app}}}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def spread_of(story, app):
    return {
        "maxSkew": 1,
        "topologyKey": story.pick(ZONE, ZONE, HOST),
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": app}},
    }
