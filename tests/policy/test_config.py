import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.policy import ConfigError, check_config, read_policy
from streams.policy.catalog import CATALOG
from tests.conformance.runner import load_cases
from tests.policy.configs import configuration, faults_of, paths, policy_of

FIT = {"name": "NodeResourcesFit"}
ALL = {"name": "*"}


def profile_with(**plugins):
    return policy_of(configuration({"plugins": plugins})).profiles[0]


def test_only_without_a_file_does_one_profile_take_every_name():
    assert read_policy(None).profile_for("anything")
    assert policy_of(configuration()).profile_for("anything") is None
    assert policy_of(configuration()).profile_for("default-scheduler")


def test_every_plugin_but_one_is_on_with_its_default_weight_and_arguments():
    (profile,) = read_policy(None).profiles
    assert profile.filters == profile.pre_filters == profile.post_filters == CATALOG.keys() - {"LowNodeLoad"}
    assert not profile.opted_in
    assert profile.weights == {
        "TaintToleration": 3,
        **dict.fromkeys(["NodeAffinity", "PodTopologySpread", "InterPodAffinity"], 2),
        **dict.fromkeys(["NodeResourcesFit", "NodeResourcesBalancedAllocation", "ImageLocality"], 1),
        **dict.fromkeys(["LoadAwareScheduling", "NetworkTopology", "DeviceShare"], 1),
    }
    assert profile.args.keys() == {name for name, listing in CATALOG.items() if listing.read_args}


@pytest.mark.parametrize(
    ("point", "multi_point", "on"),
    [
        ({"enabled": [FIT], "disabled": [ALL]}, {"disabled": [FIT]}, True),
        ({"disabled": [FIT]}, {"enabled": [FIT]}, False),
        ({"disabled": [ALL]}, {"enabled": [FIT]}, False),
        ({}, {"enabled": [FIT], "disabled": [ALL]}, True),
        ({}, {"disabled": [ALL]}, False),
        (None, None, True),
    ],
)
def test_a_point_outranks_multi_point_and_enabled_outranks_disabled(point, multi_point, on):
    assert ("NodeResourcesFit" in profile_with(filter=point, multiPoint=multi_point).filters) is on


def test_filter_and_score_are_switched_apart():
    assert "NodeResourcesFit" in profile_with(filter={"disabled": [FIT]}).weights
    profile = profile_with(score={"disabled": [FIT]})
    assert "NodeResourcesFit" in profile.filters - profile.weights.keys()


def test_an_entry_without_a_weight_means_1_and_score_outranks_multi_point():
    weights = profile_with(
        multiPoint={"enabled": [FIT | {"weight": 7}, {"name": "NodeAffinity", "weight": 9}]},
        score={"enabled": [{"name": "TaintToleration"}, {"name": "NodeAffinity", "weight": 0}]},
        filter={"enabled": [{"name": "InterPodAffinity", "weight": 50}]},
    ).weights
    wanted = {"NodeResourcesFit": 7, "NodeAffinity": 1, "TaintToleration": 1, "InterPodAffinity": 2}
    assert wanted.items() <= weights.items()


def test_capacity_scheduling_is_elastic_quota():
    assert "ElasticQuota" not in profile_with(preFilter={"disabled": [{"name": "CapacityScheduling"}]}).pre_filters
    entry = {"name": "CapacityScheduling", "args": {"kind": "CapacitySchedulingArgs", "monitorAllQuotas": True}}
    assert policy_of(configuration({"pluginConfig": [entry]})).profiles[0].args["ElasticQuota"].monitor_all_quotas


def test_a_lacking_plugin_gets_one_warning_and_its_arguments_go_unchecked():
    enabled = {"enabled": [{"name": "NodeNUMAResource"}, {"name": "PrioritySort"}]}
    profile = {
        "plugins": {"filter": enabled, "score": enabled},
        "pluginConfig": [{"name": "NodeNUMAResource", "args": 1}],
    }
    assert check_config(configuration(profile)).warnings == [
        "profiles[0].plugins.filter.enabled[0]: Moorline has no plugin NodeNUMAResource; skipped"
    ]


def test_an_older_version_and_extenders_get_warnings_and_extenders_are_not_kept():
    extender = {"tlsConfig": {"keyData": "secret"}}
    config = check_config(configuration(apiVersion="kubescheduler.config.k8s.io/v1beta3", extenders=[extender]))
    assert paths(config.warnings) == ["apiVersion", "extenders"]
    assert b"secret" not in config.json


def test_the_arguments_of_a_plugin_that_moorline_lacks_are_not_kept():
    foreign = {"name": "TargetLoadPacking", "args": {"metricProvider": {"token": "secret"}}}
    own = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
    config = check_config(configuration({"pluginConfig": [foreign, own]}))
    assert b"secret" not in config.json and b"MostAllocated" in config.json
    assert "secret" in str(foreign)


def test_the_json_does_not_depend_on_the_order_of_keys():
    document = configuration({"schedulerName": "a"})
    assert check_config(document).json == check_config(dict(reversed(document.items()))).json


def test_backoff():
    policy = policy_of(configuration(podInitialBackoffSeconds=2, podMaxBackoffSeconds=30))
    assert (policy.initial_backoff_seconds, policy.max_backoff_seconds) == (2, 30)


@pytest.mark.parametrize(
    ("document", "wrong"),
    [
        (configuration(apiVersion=None), ["apiVersion"]),
        (configuration(podInitialBackoffSeconds=0), ["podInitialBackoffSeconds"]),
        (configuration(podInitialBackoffSeconds=11), ["podMaxBackoffSeconds"]),
        (configuration(profiles={}), ["profiles"]),
        (configuration({"schedulerName": "a"}, {}), ["profiles[1].schedulerName"]),
        (configuration({"schedulerName": "a"}, {"schedulerName": "a"}), ["profiles[1].schedulerName"]),
        (configuration({"pluginConfig": [FIT, FIT]}), ["profiles[0].pluginConfig[1]"]),
        (
            configuration({"plugins": {"bind": {"enabled": [{"weight": -1}, FIT, FIT], "off": []}}}),
            [
                f"profiles[0].plugins.bind.{path}"
                for path in ("enabled[0].name", "enabled[0].weight", "enabled[2]", "off")
            ],
        ),
    ],
)
def test_faults_name_their_fields(document, wrong):
    assert paths(faults_of(document)) == wrong


def places(value):
    """Every container within a JSON value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from([case["config"] for case in load_cases() if case.get("config")]),
    st.sampled_from([None, True, -1, 1.5, 1e30, "", "x", [], [None], [[]], [{}], {}, {"x": {}}]),
    st.data(),
)
def test_any_value_anywhere_is_refused_with_faults_or_gives_a_policy(original, value, data):
    document = copy.deepcopy(original)
    container, key = data.draw(st.sampled_from(list(places(document))))
    container[key] = value
    try:
        assert policy_of(document).profiles
    except ConfigError as error:
        assert error.faults
