"""Reading a valid KubeSchedulerConfiguration."""

from tests.twins.objects import dig

DEFAULT_NAME = "default-scheduler"
DEFAULT_WEIGHTS = {"TaintToleration": 3, "NodeAffinity": 2, "PodTopologySpread": 2, "InterPodAffinity": 2}


def profiles_of(config):
    return (config or {}).get("profiles") or [{}]


def profile_for(config, pod):
    """The profile's JSON, or None if the pod is another scheduler's."""
    if config is None:
        return {}
    wanted = dig(pod, "spec", "schedulerName") or DEFAULT_NAME
    profiles = profiles_of(config)
    return next((profile for profile in profiles if profile.get("schedulerName", DEFAULT_NAME) == wanted), None)


def is_on(profile, plugin, point):
    if plugin == "DynamicResources":
        return True
    for where in (point, "multiPoint"):
        if plugin in entries(profile, where, "enabled"):
            return True
        if entries(profile, where, "disabled").keys() & {plugin, "*"}:
            return False
    return True


def weight_of(profile, plugin):
    for where in ("score", "multiPoint"):
        if entry := entries(profile, where, "enabled").get(plugin):
            return entry.get("weight") or 1
    return DEFAULT_WEIGHTS.get(plugin, 1)


def args_of(profile, plugin):
    return next((entry["args"] for entry in profile.get("pluginConfig") or [] if entry["name"] == plugin), {})


def quota_args(config):
    """A cluster has one tree, whatever its profiles."""
    enabling = [profile for profile in profiles_of(config) if is_on(profile, "ElasticQuota", "preFilter")]
    return args_of((enabling or profiles_of(config))[0], "ElasticQuota")


def fair_resource(config):
    return dig(quota_args(config), "fairShare", "resource")


def entries(profile, point, switch):
    return {entry["name"]: entry for entry in dig(profile, "plugins", point, switch, default=[])}
