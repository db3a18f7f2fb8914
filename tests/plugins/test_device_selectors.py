"""CEL: what a selector means, which ones are refused, and how seldom one is evaluated."""

import subprocess
import sys

import pytest

from streams.demo.device_manifests import DRIVER, device, device_class, request
from streams.plugins.dynamic_resources import limits
from streams.plugins.dynamic_resources.cel.selector import Selector, compile_selector
from tests.devices import OWN, claiming, devices_of, node_with_devices
from tests.replay.histories import write
from tests.scenario import Restarting, Scenario, decisions, deleted, node, placements, pod

MEMORY = f'device.capacity["{DRIVER}"].memory'
CARD = device("card", "80Gi", productName="NVIDIA H100 PCIe", uuid="GPU-7", index=3, rdma=True, ipv4="10.0.3.1")
CARD["attributes"] |= {"driverVersion": {"version": "550.54.15-rc.1+b2"}, "example.com/root": {"string": "pci0"}}


def numbers(count):
    return str(list(range(count)))


def decide(*expressions, offered=(CARD,)):
    events = device_class(), *node_with_devices("n1", *offered), *claiming("p", request(*expressions))
    return decisions(Scenario().at(0, *events))["p"]


@pytest.mark.parametrize(
    "expression",
    [
        f"{OWN}.productName.lowerAscii().matches('^.*h100.*$')",
        f"['a100', 'h100'].exists(model, {OWN}.productName.lowerAscii().contains(model))",
        f"{OWN}.uuid in {[f'GPU-{number}' for number in range(200)]}",
        f"!has({OWN}.serial) || {OWN}.serial != 'bad'",
        f"{OWN}['rdma'] && {OWN}.index % 2 == 1",
        f"{OWN}.ipv4.split('.')[2] == '3' && {OWN}.ipv4.substring(5, 8) == '3.1'",
        f"cel.bind(own, {OWN}, own.index == 3 && own.?serial.orValue('none') == 'none')",
        f"{OWN}.exists(name, name == 'uuid' && {OWN}[name] == 'GPU-7')",
        "device.attributes['example.com'].root == 'pci0' && device.attributes['absent.com'].size() == 0",
        "'example.com' in device.attributes && !('absent.com' in device.attributes)",
        "device.attributes[device.driver].uuid == 'GPU-7' && has(device.capacity[device.driver].memory)",
        f"{MEMORY} == quantity('81920Mi') && {MEMORY}.isGreaterThan(quantity('80G'))",
        f"{MEMORY}.sub(quantity('79Gi')).add(1).asInteger() == 1073741825 && !quantity('1m').isInteger()",
        "quantity('-1.5').sign() == -1 && quantity('1.5k').asApproximateFloat() == 1500.0 && !isQuantity('1 k')",
        f"{OWN}.driverVersion.isLessThan(semver('550.54.15')) && {OWN}.driverVersion.minor() == 54",
        "semver('v1.2', true) == semver('1.2.0') && !isSemver('v1.2')",
        "semver('1.0.0-rc.2').compareTo(semver('1.0.0-rc.10')) == -1",
        "'substring(' + 'x' == 'substring(x' // in device.attributes",
    ],
)
def test_a_selector_holds_and_its_negation_does_not(expression):
    assert decide(expression)["status"] == "Scheduled"
    assert decide(f"!({expression}\n)")["reasons"][0]["message"] == "cannot allocate all claims"


@pytest.mark.parametrize(
    "expression",
    [
        f"{OWN}.serial == 'x'",
        f"{OWN}.index",
        f"1 / ({OWN}.index - 3) == 0",
        f"{OWN}.uuid.substring(9) == ''",
        f"{MEMORY}.isLessThan({OWN}.driverVersion)",
        "quantity('lots').sign() == 1",
    ],
)
def test_a_fault_names_its_selector_and_is_no_error(expression):
    decision = decide("true", expression)
    assert decision["status"] == "UnschedulableAndUnresolvable"
    assert decision["reasons"][0]["message"] == "claim default/p: selector #1: CEL runtime error"


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("device.driver ==", "Syntax error"),
        ("", "Syntax error"),
        ("url('x') == url('y')", "undeclared reference"),
        ("'text'", "it must give a bool, not string"),
        (f"'{'x' * 10240}' == ''", "it is longer than 10 KiB"),
        ("(" * 200 + "true" + ")" * 200, "recursion limit"),
        ("1 + 1 + 1 + 1 + 1 + 1 == 6", "more than 4 of the operator +"),
        ("'a'.replace('a', 'aa') == ''", "replace is not supported"),
        (f"{OWN}.map(name, name)[0] == 'uuid'", "map and filter are not supported"),
        (f"{numbers(50)}.all(a, {numbers(50)}.all(b, a != b))", "more than 10,000 steps"),
        (f"{OWN}.all(a, {OWN}.all(b, {OWN}.all(c, true)))", "more than 10,000 steps"),
        (f"{numbers(200)}.all(a, isQuantity('1'))", "more than 10,000 steps"),
        (f"{OWN}.uuid.matches('[a-f]{{900}}')", "more than 10,000 steps"),
        (f"{OWN}.uuid.matches({OWN}.productName)", "must be a string constant"),
        (f"{MEMORY} > quantity('100Gi')", "> takes no quantity or version: use compareTo"),
        (f"semver('60.0.0') <= {OWN}.driverVersion", "<= takes no quantity or version"),
        (f"{OWN}.uuid.matches('(')", "malformed or too large"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refused_selector_keeps_only_its_own_pod_waiting(expression, cause):
    events = *node_with_devices("n1", CARD), *claiming("bad", request(expression)), *claiming("good")
    records = Scenario().at(0, device_class(), *events)
    assert placements(records) == {"good": "n1"}
    message = decisions(records)["bad"]["message"]
    assert "claim default/bad: selector #0: CEL compile error: " in message and cause in message


def test_selectors_that_are_slow_only_together_are_refused_and_a_repeated_one_counts_once():
    slow = [f"{numbers(900)}.all(a, a >= -{bound})" for bound in range(5)]
    assert "together could take over 40,000 steps" in decide(*slow)["message"]
    assert decide(*slow[:1] * 5)["status"] == "Scheduled"


@pytest.mark.parametrize(
    ("expression", "chosen"),
    [
        (f"{OWN}.uuid == 'b'", "b"),
        (f"{OWN}.uuid != 'a' && !({OWN}.uuid in ['b', '????????????????'])", "cc"),
        (f"{OWN}.uuid != 'a' && {OWN}.uuid.size() == 2", "cc"),
        (f"has({OWN}.uuid) && 'b' == {OWN}.uuid", "b"),
        (f"{OWN}.?uuid.orValue('cc') == 'b'", "b"),
        (f"has({OWN}.uuid) && {OWN}.?uuid.orValue('').size() == 2", "cc"),
        (f"{OWN}.uuid in ['z', 'c' + 'c']", "cc"),
        (f"{OWN}.uuid != 'a' && {OWN}.exists(name, {OWN}[name].endsWith('c'))", "cc"),
    ],
)
def test_a_selector_tells_apart_all_the_values_that_it_could(expression, chosen):
    offered = [device(name, uuid=name) for name in ("a", "b", "cc")]
    assert devices_of(decide(expression, offered=offered)) == [chosen]


@pytest.mark.parametrize(("expression", "count"), [(f"{OWN}.index > 0", 2), (f"{OWN}.uuid == 'n9-1'", 2)])
def test_devices_that_look_alike_to_a_selector_are_evaluated_once_for_all_pods(monkeypatch, expression, count):
    rows, evaluate = [], Selector._evaluate
    monkeypatch.setattr(Selector, "_evaluate", lambda self, *row: rows.append(row) or evaluate(self, *row))
    compile_selector.cache_clear()
    events = [device_class(selectors=[]), *claiming("a", request(expression)), *claiming("b", request(expression))]
    for name in (f"n{number}" for number in range(20)):
        events += node_with_devices(name, *(device(f"d{it}", index=it, uuid=f"{name}-{it}") for it in range(2)))
    assert "a" in placements(Scenario().at(0, *events))
    compile_selector.cache_clear()
    assert len(rows) == count


def test_the_drivers_own_domain_is_an_empty_map_in_a_device_with_no_attributes():
    assert decide("!has(device.attributes[device.driver].uuid)", offered=[device("bare")])["status"] == "Scheduled"


def fleet(node_count):
    """Like a real driver's, each device has a UUID of its own."""
    return [
        event
        for name in (f"n{number}" for number in range(node_count))
        for event in node_with_devices(
            name,
            *(device(f"d{it}", uuid=f"GPU-{name}-{it}", pci=f"0000:{it}b:00.0", productName="H100") for it in range(8)),
        )
    ]


SLOW = f"{numbers(300)}.all(a, {OWN}.uuid.size() != a + 1000)"
LARGE = f"{MEMORY}.compareTo(quantity('40Gi')) >= 0"


def test_at_5000_nodes_usual_selectors_pass_and_a_slow_one_never_runs(monkeypatch):
    usual = [
        f"{OWN}.uuid == 'GPU-n7-1' && {LARGE}",
        f"has({OWN}.uuid) && 'GPU-n8-1' == {OWN}.uuid && {LARGE}",
        f"device.attributes[device.driver].?uuid.orValue('') == 'GPU-n9-1' && {LARGE}",
        f"{OWN}.pci.startsWith('0000:3b') && {OWN}.productName.lowerAscii().matches('^.*h100.*$')",
    ]
    runs, evaluate = [], Selector._evaluate
    monkeypatch.setattr(Selector, "_evaluate", lambda self, *row: runs.append(row) or evaluate(self, *row))
    compile_selector.cache_clear()
    events = [it for index, each in enumerate([*usual, SLOW]) for it in claiming(f"p{index}", request(each, "true"))]
    records = Scenario(explain=False).at(0, device_class(), *fleet(5000), *events)
    compile_selector.cache_clear()
    assert list(placements(records)) == ["p0", "p1", "p2", "p3"]
    assert "claim default/p4: selector #0 would run 40,000 times" in decisions(records)["p4"]["message"]
    assert len(runs) < 20


@pytest.mark.parametrize("make_scenario", [Scenario, Restarting])
def test_the_limit_for_all_devices_follows_the_slices_and_not_what_has_been_evaluated(monkeypatch, make_scenario):
    expression = f"{OWN}.uuid.endsWith('7')"
    monkeypatch.setattr(limits, "MOST_STEPS_FOR_ALL_DEVICES", 20 * compile_selector(expression).steps)
    scenario, (*two_nodes, third_node, third_slice) = make_scenario(), fleet(3)
    assert "a" in placements(scenario.at(0, device_class(), *two_nodes, *claiming("a", request(expression))))
    records = scenario.at(1, third_node, third_slice, *claiming("b", request(expression)), *claiming("c"))
    assert list(placements(records)) == ["c"]
    assert "claim default/b: selector #0 would run 24 times" in decisions(records)["b"]["message"]
    assert list(placements(scenario.at(2, deleted(third_slice)))) == ["b"]


def test_a_selector_counts_once_for_each_device_when_it_cannot_keep_all_its_answers(monkeypatch):
    monkeypatch.setattr(limits, "MOST_STEPS_FOR_ALL_DEVICES", 1)
    for distinct, runs in ((256, 256), (257, 600)):
        offered = [device(f"d{it}", rack=it % distinct) for it in range(600)]
        assert f"would run {runs} times" in decide(f"{OWN}.rack > 7", offered=offered)["message"]


def test_too_many_requests_and_selectors_for_the_pools_keep_only_their_own_pod_waiting():
    requests = [request(*["true"] * 62, name=f"r{index}") for index in range(64)]
    records = Scenario().at(0, device_class(), *fleet(500), *claiming("many", *requests), *claiming("one"))
    assert list(placements(records)) == ["one"]
    assert (
        "4,096 requests and selectors, too many to test on each of 500 pools" in decisions(records)["many"]["message"]
    )


def test_the_library_is_loaded_only_for_a_selector(tmp_path):
    def loads_it(*events):
        command = [sys.executable, "-X", "importtime", "-m", "streams", "replay", write(tmp_path / "events", *events)]
        return "cel_expr_python" in subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert not loads_it(node("n1"), pod("p"))
    assert loads_it(device_class(), *node_with_devices("n1"), *claiming("p"))
