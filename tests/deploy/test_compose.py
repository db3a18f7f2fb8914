"""Its Moorline commands run in test_installed.py."""

import re
from pathlib import Path

import pytest
import yaml

from tests.deploy import compose
from tests.deploy.programs import ROOT


@pytest.fixture(scope="module")
def services():
    return compose.services()


def mounted(service, target):
    return yaml.safe_load(Path(compose.mounts_of(service)[target]).read_text())


def test_ports_are_on_loopback_and_images_are_pinned(services):
    images = [service["image"] for service in services.values() if "build" not in service]
    images += re.findall(r"^FROM (\S+)", (ROOT / "deploy" / "Dockerfile").read_text(), re.MULTILINE)

    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert [image for image in images if not re.search(r":v?\d+\.\d+\.\d+", image)] == []


def test_each_service_is_told_where_the_others_listen(services):
    listeners = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"].split(",")
    prometheus = mounted(services["prometheus"], "/etc/prometheus/prometheus.yml")
    (target,) = prometheus["scrape_configs"][0]["static_configs"][0]["targets"]
    (source,) = mounted(services["grafana"], "/etc/grafana/provisioning/datasources/moorline.yaml")["datasources"]

    assert f"SERVICES://{services['worker']['environment']['MOORLINE_BROKER']}" in listeners
    assert target.replace("worker:", "--http=0.0.0.0:") in services["worker"]["command"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"


def test_the_rules_and_the_dashboard_are_mounted_where_they_are_looked_for(services):
    (rules,) = mounted(services["prometheus"], "/etc/prometheus/prometheus.yml")["rule_files"]
    (provider,) = mounted(services["grafana"], "/etc/grafana/provisioning/dashboards/moorline.yaml")["providers"]

    assert mounted(services["prometheus"], f"/etc/prometheus/{rules}")["groups"]
    assert mounted(services["grafana"], f"{provider['options']['path']}/moorline.json")["panels"]
