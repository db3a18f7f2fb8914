"""The rules as they are shipped, `for` included, on Prometheus' own engine with a simulated clock.

test_installed.py ties them to the series that Moorline really serves.
"""

import subprocess

import pytest
import yaml

from tests.deploy.alert_cases import CASES, MINUTES, ONSET, WORKER_UP, steady
from tests.deploy.prometheus import ALERTS, alert_rules
from tests.kube.fixtures import find_binary

RULES = {rule["alert"]: rule for rule in alert_rules()}


def minutes_of_firing(firing):
    """Over the whole history and all alerts, so that any other alert fails the test."""
    samples = [{"labels": f'{{alertname="{firing.alert}"}}', "value": firing.last - firing.first + 1}] if firing else []
    query = 'sum by (alertname) (count_over_time(ALERTS{alertstate="firing"}[1d]))'
    return {"expr": query, "eval_time": f"{MINUTES - 1}m", "exp_samples": samples}


def beginning(firing):
    rule = RULES[firing.alert]
    alert = {
        "exp_labels": rule["labels"] | firing.labels,
        "exp_annotations": rule["annotations"] | {"summary": firing.summary},
    }
    return [
        {"alertname": firing.alert, "eval_time": f"{ONSET + minute}m", "exp_alerts": alerts}
        for minute, alerts in ((firing.first - 1, []), (firing.first, [alert]))
    ]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_an_alert_fires_for_just_the_minutes_that_it_should(case, tmp_path):
    series = {WORKER_UP: steady(1)} | case.series
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": " ".join(map(str, values))} for name, values in series.items()],
        "alert_rule_test": beginning(case.firing) if case.firing else [],
        "promql_expr_test": [minutes_of_firing(case.firing)],
    }
    path = tmp_path / "test.yaml"
    path.write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "evaluation_interval": "1m", "tests": [test]}))

    done = subprocess.run([find_binary("promtool"), "test", "rules", path], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_has_a_case():
    assert {case.firing.alert for case in CASES.values() if case.firing} == RULES.keys()
