import pytest

from streams.model.base.selectors.objects import NodeAffinity, NodeSelectorTerm, Requirement
from streams.model.kinds.pod.objects import SpreadConstraint
from streams.policy import check_config
from tests.policy.configs import faults_of, paths, policy_of, with_args

ARGS = "profiles[0].pluginConfig[0].args"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
BALANCED = "NodeResourcesBalancedAllocation"
ZONE = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}


def read(plugin, args):
    return policy_of(with_args(plugin, args)).profiles[0].args[plugin]


@pytest.mark.parametrize(
    ("plugin", "args", "wrong"),
    [
        ("LoadAwareScheduling", "text", [""]),
        ("LoadAwareScheduling", {"kind": "CoschedulingArgs"}, [".kind"]),
        ("LoadAwareScheduling", {"aggregated": []}, [".aggregated"]),
        ("LoadAwareScheduling", {"UsageThresholds": {"cpu": 1}}, [".UsageThresholds"]),
        (
            "LoadAwareScheduling",
            {"usageThresholds": {"a": "65", "b": 65.5, "c": True, "d": 65.0, "e": None}},
            [".usageThresholds.a", ".usageThresholds.b", ".usageThresholds.c"],
        ),
        ("LoadAwareScheduling", {"prodUsageIncludeSys": 1}, [".prodUsageIncludeSys"]),
        ("LoadAwareScheduling", {"nodeMetricExpirationSeconds": 2**63}, [".nodeMetricExpirationSeconds"]),
        ("LoadAwareScheduling", {"resourceWeights": {"gpu": 1}}, [".estimatedScalingFactors.gpu"]),
        ("LoadAwareScheduling", {"supportedResources": ["a", 1]}, [".supportedResources[1]"]),
        ("NodeResourcesFit", {"scoringStrategy": {}}, [".scoringStrategy.type"]),
        (
            "NodeResourcesFit",
            {"scoringStrategy": {"type": "RequestedToCapacityRatio"}},
            [".scoringStrategy.requestedToCapacityRatio.shape"],
        ),
        (
            BALANCED,
            {"resources": [{"name": "cpu", "weight": 2}, {"name": "cpu"}, {}, "cpu"]},
            [".resources[0].weight", ".resources[1].name", ".resources[2].name", ".resources[3]"],
        ),
        ("NodeAffinity", {"addedAffinity": {REQUIRED: {}}}, [f".addedAffinity.{REQUIRED}.nodeSelectorTerms"]),
        (
            "NodeAffinity",
            {"addedAffinity": {PREFERRED: [{"preference": {"matchExpressions": [{"key": "a", "operator": "Gt"}]}}]}},
            [
                f".addedAffinity.{PREFERRED}[0].preference.matchExpressions[0].values",
                f".addedAffinity.{PREFERRED}[0].weight",
            ],
        ),
        ("PodTopologySpread", {"defaultConstraints": [ZONE]}, [".defaultingType"]),
        ("PodTopologySpread", {"defaultingType": "List", "defaultConstraints": [ZONE] * 2}, [".defaultConstraints[1]"]),
        ("DefaultPreemption", {"minCandidateNodesAbsolute": "100"}, [".minCandidateNodesAbsolute"]),
        ("VolumeBinding", {"shape": [{"usage": 1}]}, [".shape[0].usage"]),
        ("TaintToleration", {"strict": True}, [".strict"]),
        ("ElasticQuota", {"defaultQuotaGroupMax": {"cpu": "lots"}}, [".defaultQuotaGroupMax.cpu"]),
        ("Coscheduling", {"controllerWorkers": 0, "defaultTimeout": "-1s"}, [".controllerWorkers", ".defaultTimeout"]),
        ("NetworkTopology", {"tiers": [{"nodeLabel": "a"}, {"nodeLabel": "a"}]}, [".tiers[1].nodeLabel"]),
        ("NetworkTopology", {"tiers": [{"nodeLabel": "a", "name": "b"}, {"nodeLabel": "b"}]}, [".tiers[1].name"]),
    ],
)
def test_each_wrong_argument_gets_exactly_one_fault(plugin, args, wrong):
    assert paths(faults_of(with_args(plugin, args))) == [ARGS + path for path in wrong]


@pytest.mark.parametrize("duration", [300, "300", "1d", "5 m", "", "-5m", "-1ns"])
def test_a_wrong_duration_is_a_fault(duration):
    assert paths(faults_of(with_args("ElasticQuota", {"delayEvictTime": duration}))) == [f"{ARGS}.delayEvictTime"]


@pytest.mark.parametrize(("duration", "seconds"), [("0", 0), ("-0s", 0), ("1h30m0s", 5400), ("1.5h", 5400)])
def test_durations_are_written_as_in_go(duration, seconds):
    assert read("ElasticQuota", {"delayEvictTime": duration}).delay_evict_time_us == seconds * 10**6


def test_a_misspelt_field_gets_a_suggestion():
    assert faults_of(with_args("InterPodAffinity", {"hardPodAfinityWeight": 2})) == [
        f"{ARGS}.hardPodAfinityWeight: unknown field (did you mean hardPodAffinityWeight?), got 2"
    ]


def test_load_aware_defaults():
    args = read("LoadAwareScheduling", {"usageThresholds": {}})
    assert args.usage_thresholds == {"cpu": 65, "memory": 95}
    assert args.resource_weights == {"cpu": 1, "memory": 1}
    assert args.node_metric_expiration_seconds == 180
    assert args.enable_schedule_when_node_metrics_expired


def test_scaling_factors_are_filled_up_and_thresholds_and_weights_are_not():
    given = {"usageThresholds": {"gpu": 50}, "estimatedScalingFactors": {"cpu": 9}, "dominantResourceWeight": 1}
    args = read("LoadAwareScheduling", given | {"supportedResources": ["disk"]})
    assert args.usage_thresholds == {"gpu": 50}
    assert args.resource_weights == {}
    assert args.estimated_scaling_factors == {"cpu": 9, "memory": 70}
    assert args.tracked_resources == ("cpu", "disk", "gpu", "memory")


@pytest.mark.parametrize(
    ("plugin", "args", "path"),
    [
        ("LoadAwareScheduling", {"estimator": "mine"}, "estimator"),
        ("LoadAwareScheduling", {"aggregated": {"usageThresholds": {"cpu": 1}}}, "aggregated.usageThresholds"),
        ("LoadAwareScheduling", {"aggregated": {"usageAggregationType": "avg"}}, "aggregated.usageAggregationType"),
        ("ElasticQuota", {"hookPlugins": [{"key": "a"}]}, "hookPlugins"),
    ],
)
def test_an_argument_that_cannot_work_gets_a_warning(plugin, args, path):
    assert paths(check_config(with_args(plugin, args)).warnings) == [f"{ARGS}.{path}"]


def test_added_affinity_and_default_constraints_are_compiled():
    term = {"matchExpressions": [{"key": "pool", "operator": "In", "values": ["a"]}]}
    affinity = {REQUIRED: {"nodeSelectorTerms": [term]}, PREFERRED: [{"weight": 5, "preference": term}]}
    compiled = NodeSelectorTerm(on_labels=(Requirement("pool", "In", ("a",)),))
    assert read("NodeAffinity", {"addedAffinity": affinity}).added_affinity == NodeAffinity(
        (compiled,), ((5, compiled),)
    )
    spread = read("PodTopologySpread", {"defaultingType": "List", "defaultConstraints": [ZONE]})
    assert spread.default_constraints == (SpreadConstraint("zone", 1, hard=True),)
    assert not spread.system_defaults
