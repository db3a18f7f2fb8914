"""Any number of legal patterns work together."""

import re
from hashlib import sha256

import pytest

from streams.plugins.network_topology.patterns import PatternSets
from tests.model.samples import hyper_node, stored

HOSTS = [f"ip-{sha256(bytes(index)).hexdigest()[:12]}.eu-west-1.compute.internal" for index in range(5000)]


def test_each_of_5000_hosts_is_found_in_its_racks_list():
    racks = ["^(" + "|".join(map(re.escape, HOSTS[start : start + 25])) + ")$" for start in range(0, len(HOSTS), 25)]
    patterns = PatternSets(racks)
    assert [list(patterns.found_in(host)) for host in HOSTS] == [[rack] for rack in racks for _ in range(25)]


def test_patterns_that_are_each_near_the_limit_of_size():
    large = [rf"^rack{index}-(\pL{{9}}|x)$" for index in range(60)]
    legal = stored(hyper_node(*[("Node", {"regexMatch": {"pattern": pattern}}) for pattern in large]))
    patterns = PatternSets(legal.node_patterns)
    assert [list(patterns.found_in(f"rack{index}-x")) for index in range(60)] == [[pattern] for pattern in large]


@pytest.mark.parametrize("name", ["gpu-a-1", "GPU-b", "a-gpu", "gpu", "cpu-é"])
def test_a_pattern_matches_as_it_would_alone(name):
    given = ["^gpu", "gpu$", "^gpu$", "pu-", "(?i)^gpu-b", r"\bgpu\b", "x*", "^cpu-.$", "^a|1$"]
    assert sorted(PatternSets(given * 2).found_in(name)) == sorted(each for each in given if re.search(each, name))
